"""The detector: a soft cascade of boosted one-level MB-LBP trees, one for all views."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import ClassVar

import numpy as np

from ..kernels.constants import GROUP
from ..kernels.loader import kernels
from .features import code_planes, require_trees_fit
from .stage import Stage, require, require_table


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
        return kernels.scan_windows(
            codes, width, self.side, self.trees, self.votes, self.floors, self._spreads, slack
        )
