"""The MB-LBP forest: trees that bound uniform MB-LBP codes on a Gaussian pyramid.

The bits are those of `features`.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..kernels.constants import LEVELS
from ..kernels.loader import kernels
from .stage import require, require_number, require_range, require_table
from .trees import CERTAIN, TreeStage

MAX_PLANES = 32
_VOTE = 2**15


@dataclass(frozen=True, eq=False)
class MblbpForest(TreeStage):
    """Its values are a zero, then each plane's uniform codes, row after row."""

    kind: ClassVar[str] = "mblbp"

    planes: np.ndarray  # int32 (n_planes, 2): pyramid level and block size

    def __post_init__(self) -> None:
        require_number("side", self.side, 12, 256)
        require_table("planes", self.planes, np.int32, None, 2)
        require(len(self.planes) <= MAX_PLANES, f"more than {MAX_PLANES} planes")
        require_range("a pyramid level", self.planes[:, 0], 0, LEVELS - 1)
        require_range("a block size", self.planes[:, 1], 1, self.side)
        spans = plane_spans(self.side, self.planes)
        require((spans > 0).all(), "a plane's blocks do not fit its level")
        self.check_trees(n_values=1 + int((spans**2).sum()))

    def read_values(self, patch: np.ndarray) -> np.ndarray:
        return kernels.uniform_planes(patch, self.planes)

    def weigh_leaves(self) -> np.ndarray:
        """One vote for the leaf's best class. Its shares, under a vote in all, settle ties."""
        n_trees = max(len(self.yaw_roots), len(self.pitch_roots))
        votes = self.leaves.astype(np.int64) * ((_VOTE - 1) // n_trees) // CERTAIN
        votes[np.arange(len(votes)), self.leaves.argmax(axis=1)] += _VOTE
        return votes.astype(np.uint16)

    def describe(self) -> str:
        sizes = ", ".join(map(str, np.unique(self.planes[:, 1])))
        return f"{super().describe()}; block sizes {sizes}"


def plane_spans(side: int, planes: np.ndarray) -> np.ndarray:
    """How many positions each plane has along a side."""
    return (side >> planes[:, 0]) - 3 * planes[:, 1] + 1
