"""Proposing places where a face may be, with the cascade over a pyramid of the frame.

A place is centre x, centre y, size and lean, in the frame's pixels and degrees.
"""

from collections.abc import Sequence
from math import ceil, log
from typing import NamedTuple

import numpy as np

from ..kernels.constants import MARGIN
from ..kernels.loader import kernels
from ..model.cascade import Cascade
from .sampling import Raster, reduce, shrink
from .settings import VisionSettings

_LEVELS_IN_AN_OCTAVE = 3
_LEVEL_RATIO = 2 ** (1 / _LEVELS_IN_AN_OCTAVE)

# A level of large faces has few windows, each likelier to hold a face and cheap to doubt, so its
# floors are lowered. This is what finds masked, dark and turned faces.
_STRICT_PIXELS = 7000  # a level of this area has the cascade's own floors
_SLACK_GAIN = 11
_LEAST_SLACK, _MOST_SLACK = -9, 30

# The aligner's work for one search is bounded, in step with the count of windows.
_PIXELS_PER_MISS = 6000
_MISSES_PER_LEVEL = 1
_NO_HITS = np.empty((0, 4))


class Proposals(NamedTuple):
    places: np.ndarray  # likeliest first
    patience: int  # after so many in a row that hold no face, the rest are not worth a look
    coarse: Raster | None = None  # the frame, reduced as far as the smallest face allows


NO_PROPOSALS = Proposals(_NO_HITS, 0)


class CascadeSearch:
    def __init__(self, cascade: Cascade, settings: VisionSettings) -> None:
        self._cascade = cascade
        self._settings = settings

    def plan(self, raster: Raster) -> list[list[float]]:
        """The face sizes to look for, smallest first, in parts of about equal cost."""
        short_side = min(raster.width, raster.height)
        smallest = max(self._settings.min_face * short_side, 0.8 * self._cascade.face_pixels)
        count = ceil(log(self._settings.max_face * short_side / smallest, _LEVEL_RATIO) + 1e-9)
        sizes = [smallest * _LEVEL_RATIO ** (level + 0.4) for level in range(count)]
        return [part for part in (sizes[:2], sizes[2:]) if part]

    def propose(self, raster: Raster, parts: Sequence[list[float]]) -> Proposals:
        """Places for faces of these sizes. The parts must be neighbours in the plan."""
        if not parts:  # the frame is smaller than any face
            return NO_PROPOSALS
        cascade = self._cascade
        steps = [size / cascade.face_pixels for part in parts for size in part]
        base = reduce(raster, max(int(steps[0]), 1))
        hits = [_NO_HITS]
        levels: list[np.ndarray] = []
        for index, step in enumerate(steps):
            if index >= _LEVELS_IN_AN_OCTAVE:
                level = shrink(_inside(levels[index - _LEVELS_IN_AN_OCTAVE]), 2, MARGIN)
            else:
                level = shrink(base, step, MARGIN)
            slack = round(_SLACK_GAIN * log(_STRICT_PIXELS / level.size))
            slack = min(max(slack, _LEAST_SLACK), _MOST_SLACK)
            if len(windows := cascade.scan(level, slack)):
                hits.append(
                    kernels.place_windows(windows, step, cascade.side, cascade.face_pixels, slack)
                )
            levels.append(level)
        pixels = sum(level.size for level in levels)
        patience = ceil(pixels / _PIXELS_PER_MISS + len(steps) * _MISSES_PER_LEVEL)
        return Proposals(kernels.merge_hits(np.concatenate(hits), 4 * patience), patience, base)


def _inside(level: np.ndarray) -> Raster:
    """A level without its margin, or with a little of it where nothing else is left."""
    height, width = level.shape
    inner = level.ravel()[MARGIN * (width + 1) :]
    return Raster(inner, max(width - 2 * MARGIN, 1), max(height - 2 * MARGIN, 1), width, 1)
