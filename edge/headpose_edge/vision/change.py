"""Noticing that an empty scene has not changed, at a small share of the cost of searching it."""

from math import inf

import numpy as np

from ..kernels.loader import kernels
from .sampling import Raster, shrink

_BLOCKS_ACROSS_A_FACE = 4
_NOISE = 4  # grey levels, in a block's mean
_LEAST_CHANGE = 2  # blocks
_LONGEST_REST = 1.0  # seconds; a search may miss a face that then keeps still


class Watch:
    """Compares the means of a frame's blocks with those of the frame that was last searched."""

    def __init__(self, smallest_face: float) -> None:
        self._block = max(1, int(smallest_face / _BLOCKS_ACROSS_A_FACE))
        self._means = np.empty((0, 0), np.uint8)
        self._searched_at = -inf

    def needs_search(self, raster: Raster, now: float) -> bool:
        """If so, later frames are compared with this one, and a slow change therefore adds up."""
        means = shrink(raster, self._block)
        if (
            now - self._searched_at < _LONGEST_REST
            and len(kernels.find_changes(self._means, means, _NOISE)) < _LEAST_CHANGE
        ):
            return False
        self._means, self._searched_at = means, now
        return True
