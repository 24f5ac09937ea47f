"""Turning what a camera delivers into an upright, unmirrored picture."""

from __future__ import annotations

from math import atan, degrees, radians, tan
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


def upright(pixels: np.ndarray, rotation: int, mirror: bool = False) -> np.ndarray:
    """Turn clockwise by `rotation` degrees, then flip left and right."""
    # Not left to the sensor: libcamera answers a quarter turn with a flip, which swaps left and
    # right without a word.
    if not (rotation or mirror):
        return pixels
    transpose = rotation in (90, 270)
    flip_rows = rotation in (180, 270)
    flip_columns = (rotation in (90, 180)) != mirror
    if pixels.ndim == 2:
        turned = pixels.T if transpose else pixels
        return turned[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1].copy()
    import cv2  # numpy is slow to move pixels of three bytes, and those came from OpenCV anyway

    pixels = cv2.transpose(pixels) if transpose else pixels
    if flip_rows and flip_columns:
        return cv2.flip(pixels, -1)
    return cv2.flip(pixels, int(flip_columns)) if flip_rows or flip_columns else pixels


def cropped_fov(fov: float, share: float) -> float:
    """The degrees seen across `share` of the width of a picture that sees `fov`."""
    return 2 * degrees(atan(share * tan(radians(fov / 2))))
