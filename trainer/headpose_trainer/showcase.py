"""The demo clip, the README's animation and the test fixtures, from faces averaged per pose.

    python -m headpose_trainer.showcase MANIFEST [PROJECT_FOLDER]

Each picture is a mean over hundreds of people, so it shows nobody. Such faces are smooth and
typical: they show that the pipeline runs, and prove nothing about its accuracy.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from headpose_edge import Tracker
from headpose_edge.vision.classes import PoseClasses
from headpose_edge.vision.draw import draw_face

from .datasets import Photo, read_dataset
from .datasets.faces import for_each_picture

_FACE = 128  # pixels
_SIDE = 192
_BACKDROP = 60
_EYES = np.array([[72, 77.5], [119, 77.5]])  # where the mean frontal face has them
_YAW_STEP = 5
_YAWS = np.arange(-85, 86, _YAW_STEP)
_LEAST_PEOPLE = 100
_FRAME_RATE = 20
# Seconds and yaw: ahead, a short glance left, ahead, a long look right, ahead.
_TURNS = ((0, 0), (3, 0), (3.4, 48), (4.1, 48), (4.5, 0), (6, 0), (6.4, -48), (7, -48))
_TURNS_BACK = ((7.5, -80), (8.1, -80), (8.6, -48), (10.4, -48), (10.8, 0), (18.5, 0))
# Seconds and how far the eyes are shut: a blink, then a long closure.
_LIDS = ((1.5, 0), (1.55, 1), (1.7, 1), (1.75, 0), (13.3, 0), (13.5, 1), (16.1, 1), (16.3, 0))


def average_faces(photos: Sequence[Photo]) -> np.ndarray:
    """A mean face for each of the yaws, shape (yaws, side, side). Mirror images count too."""
    level = [photo for photo in photos if photo.pitch is not None and -12 < photo.pitch < 4]
    sums = np.zeros((len(_YAWS), 2, _SIDE, _SIDE))
    for start in range(0, len(level), 1000):
        for yaw, layers in for_each_picture(_centre, level[start : start + 1000], "averaging"):
            if abs(yaw) < _YAWS[-1] + _YAW_STEP / 2:
                sums[round((yaw - _YAWS[0]) / _YAW_STEP)] += layers
    sums += sums[::-1, :, :, ::-1]
    totals, coverage = sums[:, 0], sums[:, 1]
    people = coverage.max(axis=(1, 2), keepdims=True)
    if people.min() < _LEAST_PEOPLE:
        raise SystemExit(f"each pose needs {_LEAST_PEOPLE} people, so that none can be recognised")
    # Where few photos reach, fade into the backdrop.
    covered = (coverage > 0.2 * people).astype(np.uint8)
    depths = np.array([cv2.distanceTransform(each, cv2.DIST_L2, 5) for each in covered])
    shares = np.array([cv2.GaussianBlur(each, (0, 0), 4) for each in (depths / 10).clip(0, 1)])
    faces = totals / np.maximum(coverage, 1)
    faces = np.where(covered, faces, _BACKDROP)
    sharp = [_sharpen(face) for face in faces]
    return (_BACKDROP + shares * (np.array(sharp) - _BACKDROP)).clip(0, 255)


def average_eyes(photos: Sequence[Photo]) -> np.ndarray:
    """The mean frontal face with open eyes and with shut ones, shape (2, side, side)."""
    frontal = [p for p in photos if p.eyes and abs(p.yaw) < 15 and -15 < (p.pitch or 0) < 8]
    known = [(p, p.eyes_closed) for p in frontal if p.eyes_closed is not None]
    groups = [p for p, shut in known if shut < 0.02][:1000], [p for p, shut in known if shut > 0.9]
    if min(map(len, groups)) < _LEAST_PEOPLE:
        raise SystemExit(f"open and shut eyes each need {_LEAST_PEOPLE} people")
    return np.array(
        [
            _sharpen(np.mean(for_each_picture(_align_eyes, group, "averaging"), 0))
            for group in groups
        ]
    )


def _align_eyes(photo: Photo, picture: np.ndarray) -> np.ndarray:
    """Lids are too fine to survive an average that is aligned by the box."""
    warp, _ = cv2.estimateAffinePartial2D(np.reshape(photo.eyes or (), (2, 2)), _EYES)
    return cv2.warpAffine(picture, warp, (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE)


def _sharpen(face: np.ndarray) -> np.ndarray:
    return 1.2 * face + 1.2 * (face - cv2.GaussianBlur(face, (0, 0), 6))


def _with_eyes(faces: np.ndarray, eyes: np.ndarray, shut: float) -> np.ndarray:
    """The faces, with these eyes set into the frontal one."""
    mask = np.zeros((_SIDE, _SIDE))
    for x, y in _EYES.round().astype(int).tolist():
        cv2.ellipse(mask, (x, y), (19, 13), 0, 0, 360, (1,), cv2.FILLED)
    front, faces = len(faces) // 2, faces.copy()
    lids = (1 - shut) * eyes[0] + shut * eyes[1]
    faces[front] += cv2.GaussianBlur(mask, (0, 0), 3) * (lids.clip(0, 255) - faces[front])
    return faces


def _centre(photo: Photo, picture: np.ndarray) -> tuple[float, np.ndarray]:
    """The face and where it covers, upright in the middle of a square."""
    *centre, size = photo.square
    warp = cv2.getRotationMatrix2D(centre, 0, _FACE / size)
    warp[:, 2] += np.subtract(_SIDE / 2, centre)
    layers = [cv2.warpAffine(p, warp, (_SIDE, _SIDE)) for p in (picture, np.ones_like(picture))]
    return photo.yaw, np.array([layers[0] * layers[1], layers[1]])


def _frame(faces: np.ndarray, yaw: float, width: int, height: int, zoom: float) -> np.ndarray:
    shares = (1 - np.abs(_YAWS - yaw) / _YAW_STEP).clip(0, 1)
    face = np.tensordot(shares, faces, 1).astype(np.uint8)
    left, top = width / 2 + zoom * (0.3 * yaw - _SIDE / 2), (height - zoom * _SIDE) / 2
    warp = np.array([[zoom, 0, left], [0, zoom, top]])
    return cv2.warpAffine(face, warp, (width, height), borderValue=(_BACKDROP,))


def write_showcase(faces: np.ndarray, eyes: np.ndarray, project: Path) -> None:
    fixtures, demo = project / "tests/fixtures/faces", project / "edge/headpose_edge/commands"
    for folder in (fixtures, demo, project / "docs/images"):
        folder.mkdir(parents=True, exist_ok=True)
    for yaw in (-80, -45, 0, 45, 80):
        path = fixtures / f"{PoseClasses().name(yaw)}.png"
        cv2.imwrite(str(path), _frame(faces, yaw, 320, 240, 1))

    times, yaws = np.array(_TURNS + _TURNS_BACK).T
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    video = cv2.VideoWriter(str(demo / "demo.mp4"), codec, _FRAME_RATE, (640, 480))
    tracker, animation = Tracker(), []
    for seconds in np.arange(0, times[-1], 1 / _FRAME_RATE):
        shown = _with_eyes(faces, eyes, float(np.interp(seconds, *np.transpose(_LIDS))))
        grey = _frame(shown, float(np.interp(seconds, times, yaws)), 640, 480, 1.8)
        frame = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
        video.write(frame)
        for face in tracker.update(frame, seconds):
            draw_face(frame, face)
        small = cv2.resize(frame[50:430], (320, 190), interpolation=cv2.INTER_AREA)
        animation.append(
            Image.fromarray(small[:, :, ::-1]).quantize(96, Image.Quantize.MAXCOVERAGE)
        )
    video.release()
    first, *others = animation[::3]
    path = project / "docs/images/demo.gif"
    first.save(path, save_all=True, append_images=others, duration=3000 // _FRAME_RATE, loop=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("project", type=Path, nargs="?", default=Path())
    arguments = parser.parse_args()
    photos = [photo for photo in read_dataset(arguments.manifest) if photo.split == "train"]
    write_showcase(average_faces(photos), average_eyes(photos), arguments.project)


if __name__ == "__main__":
    main()
