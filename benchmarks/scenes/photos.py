"""The labelled photos, and pasting them into a lit scene."""

import csv
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

# What each light multiplies the picture by, and the sensor's noise under it.
LIGHTS = {"day": (1.0, 1.5), "dusk": (0.5, 3.0), "night": (0.25, 3.0), "glare": (0.6, 2.0)}
_HEAD = (1.7, 2.1)  # the cut-out's width and height, in face sizes
_MOST_SPREAD = 20  # degrees; past it, heads that point at the ceiling are labelled as level


class Photo(NamedTuple):
    path: Path
    yaw: float
    pitch: float
    roll: float
    centre: tuple[float, float]
    size: float
    eyes_closed: float | None
    eyes: tuple[tuple[float, float], ...]  # their centres, where they can be seen

    @property
    def is_awake(self) -> bool:
        return (
            self.eyes_closed or 0
        ) < 0.2  # a higher label is doubtful, and some such eyes are shut


class Library:
    """`split` is "test", or "train" for tuning. All labels are model-labelled."""

    def __init__(self, data: Path, split: str) -> None:
        self.backgrounds = sorted((data / "backgrounds" / split).iterdir())
        clutter = "test-clutter" if split == "test" else "train"
        self.clutter = sorted((data / "backgrounds" / clutter).iterdir())
        heads = [p for row, p in _read(data / "heads", split) if row["other_faces"] == "0"]
        level = [p for p in heads if abs(p.pitch) < 20 and abs(p.yaw) < 35]
        self.strangers = [p for p in level if p.is_awake]
        self.sleepers = [p for p in level if (p.eyes_closed or 0) >= 0.97 and p.eyes]
        self.turners = _grouped(  # one person on one day, in 93 poses
            (Path(row["file"]).name[:9], p) for row, p in _read(data / "pointing04", split)
        )
        self.sitters = _grouped((row["subject"], p) for row, p in _read(data / "london", split))


def _read(folder: Path, split: str):
    with (folder / "model-labels.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if row["split"] == split and row["yaw"] and float(row["spread"]) < _MOST_SPREAD:
                x, y, size, *angles = (
                    float(row[k]) for k in ("x", "y", "w", "yaw", "pitch", "roll")
                )
                closed = float(row["eyes_closed"]) if row["eyes_closed"] else None
                can_see = row["eye1_x"] and closed is not None and row["eyes_hidden"] != "1"
                eyes = tuple(
                    (float(row[f"eye{n}_x"]), float(row[f"eye{n}_y"])) for n in (1, 2) if can_see
                )
                centre = (x + size / 2, y + size / 2)
                yield row, Photo(folder / row["file"], *angles, centre, size, closed, eyes)


def _grouped(pairs) -> list[list[Photo]]:
    groups = defaultdict(list)
    for key, photo in pairs:
        groups[key].append(photo)
    return list(groups.values())


def read_grey(path: Path, size: tuple[int, int] | None = None) -> np.ndarray:
    pixels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    return cv2.resize(pixels, size) if size else pixels


def _with_eyes_of(pixels: np.ndarray, photo: Photo, sleeper: Photo) -> np.ndarray:
    """Nobody here was photographed both awake and asleep, so another's shut eyes are blended in."""
    donor = read_grey(sleeper.path)
    onto, _ = cv2.estimateAffinePartial2D(np.float32(sleeper.eyes), np.float32(photo.eyes))
    lids = cv2.warpAffine(donor, onto, pixels.shape[::-1]).astype(np.float32)
    result, s = pixels.astype(np.float32), photo.size
    for x, y in photo.eyes:
        mask = np.zeros(pixels.shape, np.float32)
        cv2.ellipse(mask, ((x, y), (0.26 * s, 0.17 * s), 0), 1, cv2.FILLED)
        cheek = np.s_[int(y + 0.08 * s) : int(y + 0.16 * s), int(x - 0.06 * s) : int(x + 0.06 * s)]
        gain = np.median(result[cheek]) / max(np.median(lids[cheek]), 1)
        result += cv2.GaussianBlur(mask, None, 0.015 * s) * (lids * gain - result)
    return result.clip(0, 255).astype(np.uint8)


@lru_cache(512)
def _scaled(photo: Photo, size: int, sleeper: Photo | None) -> tuple[np.ndarray, float]:
    pixels = read_grey(photo.path)
    if sleeper and photo.eyes:
        pixels = _with_eyes_of(pixels, photo, sleeper)
    scale = size / photo.size
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=how), scale


@cache
def _outline(size: int) -> np.ndarray:
    width, height = (round(size * side) for side in _HEAD)
    mask = np.zeros((height, width), np.uint8)
    return cv2.ellipse(mask, ((width / 2, height / 2), (width, height), 0), 1, cv2.FILLED)


def paste_head(picture, photo: Photo, x, y, size, lean=0.0, sleeper: Photo | None = None) -> None:
    """With its face centred on (x, y), and turned by `lean` degrees."""
    size = round(size)
    (pixels, scale), mask = _scaled(photo, size, sleeper), _outline(size)
    left, top = int(x - mask.shape[1] / 2), int(y - mask.shape[0] / 2)
    centre = np.multiply(photo.centre, scale)
    onto = cv2.getRotationMatrix2D(centre, lean, 1)
    onto[:, 2] += (x - left, y - top) - centre
    head = cv2.warpAffine(pixels, onto, mask.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    paste(picture, head, mask, left, top)


def paste_thing(picture, thing: np.ndarray, x, y, size) -> None:
    mask = _outline(round(size))
    height, width = mask.shape
    paste(
        picture, cv2.resize(thing, (width, height)), mask, int(x - width / 2), int(y - height / 2)
    )


def paste(picture, patch, mask, left: int, top: int) -> None:
    target = picture[
        max(top, 0) : max(top + len(patch), 0), max(left, 0) : max(left + patch.shape[1], 0)
    ]
    if target.size:
        part = np.s_[max(-top, 0) :, max(-left, 0) :]
        fit = np.s_[: target.shape[0], : target.shape[1]]
        cv2.copyTo(patch[part][fit], mask[part][fit], target)


@lru_cache(8)
def _noise(shape: tuple[int, int], deviation: float) -> np.ndarray:
    grain = np.random.default_rng(0).normal(32, deviation, (shape[0] + 97, shape[1]))
    return grain.round().astype(np.uint8)


def expose(picture: np.ndarray, light: str, seconds: float, frame: int) -> np.ndarray:
    """Street lamps and shade come and go, and glare lifts the blacks."""
    gain, deviation = LIGHTS[light]
    gain *= 1 + 0.25 * np.sin(seconds * 1.3) * np.sin(seconds * 0.23)
    start = frame * 37 % 97
    noise = _noise(picture.shape, deviation)[start : start + len(picture)]
    return cv2.addWeighted(picture, gain, noise, 1, 48 if light == "glare" else -32)
