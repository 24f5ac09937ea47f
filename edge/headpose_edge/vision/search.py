"""Proposing places where a face may be, with the cascade over a pyramid of the frame.

A place is centre x, centre y, size and lean, in the frame's pixels and degrees.
"""

from collections.abc import Sequence
from math import ceil, exp, log
from typing import NamedTuple

import numpy as np
from numba import float64, int32, int64

from ..kernels.jit import kernel, source
from ..model.cascade import Cascade
from .sampling import Raster, as_raster, shrink
from .settings import VisionSettings

_LEVELS_IN_AN_OCTAVE = 3
_LEVEL_RATIO = 2 ** (1 / _LEVELS_IN_AN_OCTAVE)
MARGIN = 4  # window pixels beyond the frame's edge, for faces partly outside it

# A level of large faces has few windows, each likelier to hold a face and cheap to doubt, so its
# floors are lowered. This is what finds masked, dark and turned faces.
_STRICT_PIXELS = 11_000  # a level of this area has the cascade's own floors
_SLACK_GAIN = 11
_LEAST_SLACK, _MOST_SLACK = -9, 30
_HANDICAP = 12  # votes taken back for each unit of slack, when levels are compared
_VOTES_PER_FOLD = 130  # these many more make a window e times as likely

# The aligner's work for one search is bounded, in step with the count of windows.
_PIXELS_PER_MISS = 6000
_MISSES_PER_LEVEL = 1
_HITS_PER_PLACE = 15
_NO_HITS = np.empty((0, 4))


class Proposals(NamedTuple):
    places: np.ndarray  # likeliest first
    patience: int  # after so many in a row that hold no face, the rest are not worth a look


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
        factor = max(int(steps[0]), 1)
        base = as_raster(shrink(*raster, factor, 0))
        hits = [_NO_HITS]
        levels: list[np.ndarray] = []
        for index, step in enumerate(steps):
            if index >= _LEVELS_IN_AN_OCTAVE:
                level = shrink(*_inside(levels[index - _LEVELS_IN_AN_OCTAVE]), 2, MARGIN)
            else:
                level = shrink(*base, step / factor, MARGIN)
            slack = round(_SLACK_GAIN * log(_STRICT_PIXELS / level.size))
            slack = min(max(slack, _LEAST_SLACK), _MOST_SLACK)
            if len(windows := cascade.scan(level, slack)):
                hits.append(_to_places(windows, step, cascade.side, cascade.face_pixels, slack))
            levels.append(level)
        pixels = sum(level.size for level in levels)
        patience = ceil(pixels / _PIXELS_PER_MISS + len(steps) * _MISSES_PER_LEVEL)
        return Proposals(_merge(np.concatenate(hits), 4 * patience), patience)


def _inside(level: np.ndarray) -> Raster:
    """A level without its margin, or with a little of it where nothing else is left."""
    height, width = level.shape
    inner = level.ravel()[MARGIN * (width + 1) :]
    return Raster(inner, max(width - 2 * MARGIN, 1), max(height - 2 * MARGIN, 1), width, 1)


@kernel(source(int32, 2), float64, int64, float64, int64)
def _to_places(
    windows: np.ndarray, step: float, side: int, face_pixels: float, slack: int
) -> np.ndarray:
    """Centre x, centre y, size and weight."""
    hits = np.empty((len(windows), 4))
    for i in range(len(windows)):
        hits[i, 0] = (windows[i, 0] + side / 2 - MARGIN) * step
        hits[i, 1] = (windows[i, 1] + side / 2 - MARGIN) * step
        hits[i, 2] = face_pixels * step
        hits[i, 3] = exp(min(max((windows[i, 2] - _HANDICAP * slack) / _VOTES_PER_FOLD, -30), 30))
    return hits


@kernel(source(float64, 2), int64)
def _merge(hits: np.ndarray, limit: int) -> np.ndarray:
    """Average each strong hit with its weaker neighbours, and keep the best supported."""
    order = np.argsort(-hits[:, 3], kind="mergesort")[: limit * _HITS_PER_PLACE]
    leaders = np.empty(min(len(order), limit), np.int64)
    sums = np.zeros((len(leaders), 4))
    count = 0
    for hit in order:
        cluster = 0
        while cluster < count:
            leader = leaders[cluster]
            distance = max(abs(hits[hit, 0] - hits[leader, 0]), abs(hits[hit, 1] - hits[leader, 1]))
            if distance < 0.22 * hits[leader, 2] and 0.7 < hits[hit, 2] / hits[leader, 2] < 1.4:
                break
            cluster += 1
        if cluster == len(leaders):
            continue
        if cluster == count:
            leaders[cluster] = hit
            count += 1
        for i in range(3):
            sums[cluster, i] += hits[hit, i] * hits[hit, 3]
        sums[cluster, 3] += hits[hit, 3]
    places = np.zeros((count, 4))
    for rank, cluster in enumerate(np.argsort(-sums[:count, 3], kind="mergesort")):
        for i in range(3):
            places[rank, i] = sums[cluster, i] / sums[cluster, 3]
    return places
