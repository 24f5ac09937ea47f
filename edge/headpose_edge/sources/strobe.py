"""Leaving out the unlit frames of a camera whose lamp flashes, as many infrared ones do."""

from collections import deque
from itertools import pairwise

import numpy as np

WINDOW = 12  # frames
_FLASHES = 3  # in the window; a single shadow or a cut in a clip makes one
_UNLIT = 0.8  # of a lit frame's brightness
_LONGEST_DARK = 3  # frames


class Strobe:
    def __init__(self) -> None:
        self._levels: deque[float] = deque(maxlen=WINDOW)

    def is_unlit(self, pixels: np.ndarray) -> bool:
        """Call it with each frame in turn."""
        sample = pixels[8::16, 8::16] if pixels.ndim == 2 else pixels[8::16, 8::16, 1]
        level = int(sample.sum()) / max(sample.size, 1) + 8  # noise in the dark is no flash
        self._levels.append(level)
        if level >= _UNLIT * max(self._levels):
            return False
        levels = list(self._levels)
        flashes = sum(before < _UNLIT * after for before, after in pairwise(levels))
        return flashes >= _FLASHES and level < _UNLIT * max(levels[-1 - _LONGEST_DARK :])
