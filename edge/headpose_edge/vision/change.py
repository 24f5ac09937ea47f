"""Noticing that a scene or a face has not changed, at a small share of the cost of reading it."""

from math import inf

import numpy as np

from ..kernels.loader import kernels
from .reading import Reading
from .sampling import Raster, cut_patches, shrink

_BLOCKS_ACROSS_A_FACE = 4
_NOISE = 4  # grey levels, in a block's mean
_LEAST_CHANGE = 2  # blocks
_LONGEST_REST = 1.0  # seconds; a search may miss a face that then keeps still

_THUMBNAIL = 16  # pixels across a face
_LEAST_MOVE = 0.025 * _THUMBNAIL  # as a turn of about three degrees makes
_LONGEST_UNREAD = 0.15  # seconds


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


class Thumbnail:
    """A face as it looked when it was last read."""

    def __init__(self, raster: Raster, reading: Reading, now: float) -> None:
        self.reading, self._place = reading, np.array([reading])
        self._pixels, self._taken_at = self._cut(raster), now

    def needs_reading(self, raster: Raster, now: float) -> bool:
        """If so, later frames are compared with this one. Grain and flicker count as change."""
        pixels = self._cut(raster)
        if now - self._taken_at < _LONGEST_UNREAD:
            change, detail = kernels.measure_change(self._pixels, pixels).tolist()
            if change < _LEAST_MOVE * detail:
                return False
        self._pixels, self._taken_at = pixels, now
        return True

    def _cut(self, raster: Raster) -> np.ndarray:
        return cut_patches(raster, self._place, 1.0, _THUMBNAIL)[0]
