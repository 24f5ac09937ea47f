"""How often faces are reported in turned and zoomed views of pictures that hold none.

    python benchmarks/false_faces.py PICTURE... [--views 100000] [--model M]

It uses the public API alone, so it also measures an earlier release.
"""

import argparse
import random

import cv2
import numpy as np

from headpose_edge import Estimator, Tracker

WIDTH, HEIGHT = 320, 240
PAN_FRAMES, PAN_RATE = 50, 25


def view(picture, draw, margin=0):
    height, width = picture.shape
    centre = (draw.uniform(0.3, 0.7) * width, draw.uniform(0.3, 0.7) * height)
    turn = draw.uniform(-20, 20) if draw.random() < 0.5 else draw.uniform(-180, 180)
    warp = cv2.getRotationMatrix2D(centre, turn, HEIGHT / min(height, width) * 2.5 ** draw.random())
    size = (WIDTH + margin, HEIGHT + margin)
    warp[:, 2] += np.divide(size, 2) - centre
    return cv2.warpAffine(picture, warp, size, borderMode=cv2.BORDER_REFLECT)


def pan(picture, draw):
    """Two seconds, moving by up to a pixel a frame each way."""
    wide = view(picture, draw, 2 * PAN_FRAMES)
    across, down = draw.uniform(-1, 1), draw.uniform(-1, 1)
    for number in range(PAN_FRAMES):
        left, top = (PAN_FRAMES + round(number * step) for step in (across, down))
        yield wide[top : top + HEIGHT, left : left + WIDTH]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="+")
    parser.add_argument("--views", type=int, default=100_000)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    pictures = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in arguments.pictures]
    estimator, draw, views = Estimator(arguments.model), random.Random(0), arguments.views
    false = sum(bool(estimator.estimate(view(draw.choice(pictures), draw))) for _ in range(views))
    print(f"pictures: a false face in {false:,} of {views:,}", flush=True)
    counts = []
    for _ in range(views // PAN_FRAMES):
        tracker, frames = Tracker(estimator.model), enumerate(pan(draw.choice(pictures), draw))
        counts.append(sum(bool(tracker.update(frame, n / PAN_RATE)) for n, frame in frames))
    print(
        f"pans: a false face in {np.count_nonzero(counts):,} of {len(counts):,}, "
        f"and in {sum(counts):,} of their {len(counts) * PAN_FRAMES:,} frames"
    )


if __name__ == "__main__":
    main()
