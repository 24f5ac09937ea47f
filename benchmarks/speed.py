"""CPU time for a frame on one core, beside MediaPipe Face Mesh, in one run.

    python benchmarks/speed.py DATA [--all] [--peer PYTHON]

MediaPipe gets an environment of its own, made on first use. Both read the same BGR frames and take
turns, so that a busy machine slows both. `--all` adds other sizes, crowds and the paper's forest.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from peer import add_peer_option, peer_python

HERE = Path(__file__).parent
ROUNDS = 3
NOISE = 2  # grey levels, as a sensor adds


def fit(picture, size):
    """Scaled to fit, with its edge repeated around it."""
    scale = min(size[0] / picture.shape[1], size[1] / picture.shape[0])
    scaled = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    spare_x, spare_y = size[0] - scaled.shape[1], size[1] - scaled.shape[0]
    margins = (spare_y // 2, spare_y - spare_y // 2, spare_x // 2, spare_x - spare_x // 2)
    return cv2.copyMakeBorder(scaled, *margins, cv2.BORDER_REPLICATE)


def cases(data, everything):
    """Name, whether it is a stream, the most faces, our model, and a maker of frames."""

    def clip(name, size=(640, 480), count=200):
        video = cv2.VideoCapture(str(data / "clips" / name))
        frames = (video.read()[1] for _ in range(count))
        return [fit(frame, size) for frame in frames if frame is not None]

    def photos(pattern, size=(640, 480), count=100):
        paths = sorted(data.glob(pattern))
        return [fit(cv2.imread(str(path)), size) for path in paths[:: len(paths) // count][:count]]

    def crowd(count):
        heads = [cv2.resize(p[50:350, 92:292], (160, 240)) for p in photos(fronts, (384, 384), 8)]
        return [np.vstack([np.hstack(heads[:4]), np.hstack(heads[4:])])] * count

    def noisy(frames):
        """A camera never gives the same picture twice."""
        noise = np.random.default_rng(0).normal(0, NOISE, (8, *frames[0].shape[:2], 1))
        return [np.uint8((frame + noise[i % 8]).clip(0, 255)) for i, frame in enumerate(frames)]

    def pans():
        """Across rooms, at 120 pixels a second."""
        rooms = photos("backgrounds/test/*", (840, 630), count=5)
        return [room[75:555, left : left + 640] for room in rooms for left in range(0, 200, 4)]

    def head_before_pans():
        frames = [frame.copy() for frame in pans()]
        for frame, head in zip(frames, clip("look-around.mp4", count=250), strict=False):
            frame[40:, 160:480] = head[40:, 160:480]
        return frames

    def rooms():
        return [room for room in photos("backgrounds/test/*", count=4) for _ in range(75)]

    streams = {
        "Tracking, a head turning": lambda: clip("look-around.mp4"),
        "Tracking, the same on a moving background": head_before_pans,
        "Tracking, a head at rest": lambda: clip("still.mp4"),
        "Tracking, a small face in a room": lambda: clip("standing.mkv"),
        "Empty stream, still": rooms,
        "Empty stream, moving": pans,
    }
    for name, make in streams.items():
        yield name, True, 1, "default", lambda make=make: noisy(make())
    fronts, people = "london/neutral_front/*", "pointing04/Person1[1-5]/*.jpg"
    yield "Single picture, one face", False, 1, "default", lambda: photos(people)
    yield "Single picture, no face", False, 1, "default", lambda: photos("backgrounds/test/*")
    if not everything:
        return
    yield "Single picture, 8 faces", False, 8, "default", lambda: crowd(20)
    yield "Tracking, 8 faces", True, 8, "default", lambda: crowd(60)
    yield "Tracking, `mblbp`", True, 1, "mblbp", lambda: clip("look-around.mp4")
    for size in ((320, 240), (1280, 720), (1920, 1080)):
        name = "Tracking, {}×{}".format(*size)
        yield name, True, 1, "default", lambda size=size: clip("look-around.mp4", size, 100)
    big = (4000, 3000)
    yield "Single picture, 12 megapixels", False, 1, "default", lambda: photos(fronts, big, 8)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--all", action="store_true")
    add_peer_option(parser)
    arguments = parser.parse_args()
    peer = peer_python(arguments)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Case | Ours, ms | 99th percentile | MediaPipe, ms | 99th percentile | Ratio | Found |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "frames.npy")
        for name, stream, faces, model, make in cases(arguments.data, arguments.all):
            np.save(path, make())
            options = [HERE / "speed_worker.py", path, "stream" if stream else "still", str(faces)]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            workers = [
                subprocess.Popen([sys.executable, *options, model], **pipes),
                subprocess.Popen([peer, *options, "mediapipe"], stderr=subprocess.DEVNULL, **pipes),
            ]
            runs = [[], []]
            for _ in range(ROUNDS):
                for worker, results in zip(workers, runs, strict=True):
                    print(file=worker.stdin, flush=True)
                    results += worker.stdout.readline().split()
            for worker in workers:
                worker.communicate()
            ours, theirs = (np.array(results, float).reshape(-1, 2).T for results in runs)
            cells = [
                f"{x:.3f}" for t, _ in (ours, theirs) for x in (t.mean(), np.quantile(t, 0.99))
            ]
            ratio = f"{theirs[0].mean() / ours[0].mean():.1f}×"
            found = f"{ours[1].mean():.2f} / {theirs[1].mean():.2f}"
            print("|", " | ".join([name, *cells, ratio, found]), "|", flush=True)


if __name__ == "__main__":
    main()
