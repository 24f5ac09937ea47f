"""The detector: a soft cascade of boosted one-level MB-LBP trees, one for all views."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import ClassVar

import numpy as np
from numba import int8, int32, int64, uint8, uint32

from ..kernels.jit import kernel, source
from .features import code_planes, require_trees_fit
from .stage import Stage, require, require_table

GROUP = 4  # trees that vote between two checks of a window's score
STRIDE = 2  # pixels from one window to the next


@dataclass(frozen=True, eq=False)
class Cascade(Stage):
    kind: ClassVar[str] = "cascade"

    side: int  # of the window, in pixels
    reach_percent: int  # the window's side over the face box's
    block_sizes: np.ndarray  # (planes,)
    trees: np.ndarray  # (trees, 3): plane, x, y
    votes: np.ndarray  # (trees, 256)
    floors: np.ndarray  # (trees / 4,): a window whose score falls below one is dropped

    def __post_init__(self) -> None:
        require_table("trees", self.trees, np.uint8, None, 3)
        require_trees_fit(self.side, self.reach_percent, self.block_sizes, self.trees)
        require(len(self.trees) in range(GROUP, 4097, GROUP), "the trees must be 4, 8 ... 4096")
        require_table("votes", self.votes, np.int8, len(self.trees), 256)
        require_table("floors", self.floors, np.int32, len(self.trees) // GROUP)

    @property
    def face_pixels(self) -> float:
        return self.side * 100 / self.reach_percent

    def describe(self) -> str:
        return (
            f"{len(self.trees)} trees on a {self.side} px window, "
            f"block sizes {self.block_sizes.tolist()}"
        )

    @cached_property
    def _spreads(self) -> np.ndarray:
        return np.array([isqrt(count) for count in range(GROUP, len(self.trees) + 1, GROUP)])

    def scan(self, picture: np.ndarray, slack: int = 0) -> np.ndarray:
        """The windows that pass, shape (n, 3): left, top, and score above the last floor.

        Each floor is lowered by `slack` times the root of the count of trees before it.
        """
        codes, width = code_planes(picture, self.block_sizes), picture.shape[1]
        return _scan(
            codes, width, self.side, self.trees, self.votes, self.floors, self._spreads, slack
        )


@kernel(
    source(uint8, 2),
    int64,
    int64,
    source(uint8, 2),
    source(int8, 2),
    source(int32),
    source(int64),
    int64,
)
def _scan(
    planes: np.ndarray,
    width: int,
    side: int,
    trees: np.ndarray,
    votes: np.ndarray,
    floors: np.ndarray,
    spreads: np.ndarray,
    slack: int,
) -> np.ndarray:
    """All live windows meet each group of trees together, so no branch depends on a code."""
    rows = max((planes.shape[1] // width - side) // STRIDE + 1, 0)
    columns = max((width - side) // STRIDE + 1, 0)
    alive = rows * columns
    corners, scores = np.empty(alive, np.uint32), np.zeros(alive, np.int32)
    for row in range(rows):
        for column in range(columns):
            corners[row * columns + column] = (row * width + column) * STRIDE
    for group in range(len(floors)):
        if alive == 0:
            break
        t, floor = group * GROUP, floors[group] - slack * spreads[group]
        a = planes[trees[t, 0], int64(trees[t, 2]) * width + int64(trees[t, 1]) :]
        b = planes[trees[t + 1, 0], int64(trees[t + 1, 2]) * width + int64(trees[t + 1, 1]) :]
        c = planes[trees[t + 2, 0], int64(trees[t + 2, 2]) * width + int64(trees[t + 2, 1]) :]
        d = planes[trees[t + 3, 0], int64(trees[t + 3, 2]) * width + int64(trees[t + 3, 1]) :]
        a_votes, b_votes, c_votes, d_votes = votes[t], votes[t + 1], votes[t + 2], votes[t + 3]
        kept = 0
        for i in range(alive):
            at = corners[i]
            score = scores[i] + a_votes[a[at]] + b_votes[b[at]] + c_votes[c[at]] + d_votes[d[at]]
            corners[uint32(kept)], scores[uint32(kept)] = at, score
            kept += score >= floor
        alive = kept
    hits = np.empty((alive, 3), np.int32)
    for i in range(alive):
        hits[i, 0], hits[i, 1] = corners[i] % width, corners[i] // width
        hits[i, 2] = scores[i] - floors[-1] + slack * spreads[-1]
    return hits
