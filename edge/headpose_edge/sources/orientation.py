"""Turning what a camera delivers into an upright, unmirrored picture."""

from math import atan, degrees, radians, tan

import cv2
import numpy as np

from .settings import CameraSettings

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def upright(pixels: np.ndarray, settings: CameraSettings) -> np.ndarray:
    # Not left to the sensor: libcamera answers a quarter turn with a flip, which swaps left and
    # right without a word.
    if settings.rotation:
        pixels = cv2.rotate(pixels, _TURNS[settings.rotation])
    return cv2.flip(pixels, 1) if settings.mirror else pixels


def upright_fov(fov: float, shape: tuple[int, ...], settings: CameraSettings) -> float:
    """A quarter turn puts the camera's vertical view across. `shape` is the upright picture's."""
    return cropped_fov(fov, shape[1] / shape[0]) if settings.rotation % 180 else fov


def cropped_fov(fov: float, share: float) -> float:
    """The degrees seen across `share` of the width of a picture that sees `fov`."""
    return 2 * degrees(atan(share * tan(radians(fov / 2))))
