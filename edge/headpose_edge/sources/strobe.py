"""Leaving out the unlit frames of a camera whose lamp flashes, as many infrared ones do."""

from collections import deque
from itertools import pairwise

import numpy as np

WINDOW = 12  # frames
_SAMPLES_ACROSS = 20
_FLASHES = 3  # in the window; a single shadow or a cut in a clip makes one
_UNLIT = 0.8  # of a lit frame's brightness
_LONGEST_DARK = 3  # frames


def sample_of(pixels: np.ndarray) -> bytes:
    """A sparse grid of grey or green. Few rows are read: a new frame is in no cache."""
    step = max(pixels.shape[1] // _SAMPLES_ACROSS, 1)
    grid = pixels[step // 2 :: step, step // 2 :: step]
    return (grid if grid.ndim == 2 else grid[:, :, 1]).tobytes()


class Strobe:
    def __init__(self) -> None:
        self._levels: deque[float] = deque(maxlen=WINDOW)

    def is_unlit(self, sample: bytes) -> bool:
        """Call it with each frame's sample in turn."""
        level = sum(sample) / max(len(sample), 1) + 8  # noise in the dark is no flash
        self._levels.append(level)
        if level >= _UNLIT * max(self._levels):
            return False
        levels = list(self._levels)
        flashes = sum(before < _UNLIT * after for before, after in pairwise(levels))
        return flashes >= _FLASHES and level < _UNLIT * max(levels[-1 - _LONGEST_DARK :])
