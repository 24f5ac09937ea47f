"""Turning what a camera delivers into an upright, unmirrored picture."""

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
