"""The binary-pattern run-length forest: trees that compare run statistics at two pixels.

Every tree reads many windows of the face, and the confident leaves vote. The eight neighbours of a
pixel are numbered clockwise from the top left, and neighbour 0 gives the most significant bit.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..kernels.constants import OPERATORS
from ..kernels.loader import kernels
from .stage import require_number, require_table
from .trees import CERTAIN, TreeStage

STATISTICS = ("long-run emphasis", "short-run emphasis")


@dataclass(frozen=True, eq=False)
class BprlForest(TreeStage):
    """Its values are a plane for each statistic and operator, without the face's outer pixels."""

    kind: ClassVar[str] = "bprl"

    window: int  # the side of the square that a tree reads
    stride: int  # pixels between windows
    min_share: int  # of CERTAIN; a leaf whose best class has less does not vote (Pmax)
    run_tables: np.ndarray  # uint8 (statistics, operators, 256): each code's statistic

    def __post_init__(self) -> None:
        require_number("side", self.side, 4, 64)
        require_number("window", self.window, 4, self.side)
        require_number("stride", self.stride, 1, self.side)
        require_number("min_share", self.min_share, 0, CERTAIN)
        require_table("run_tables", self.run_tables, np.uint8, len(STATISTICS), len(OPERATORS), 256)
        self.check_trees(n_values=len(STATISTICS) * len(OPERATORS) * (self.side - 2) ** 2)

    def read_values(self, patch: np.ndarray) -> np.ndarray:
        return kernels.run_planes(kernels.pattern_planes(patch), self.run_tables)

    def weigh_leaves(self) -> np.ndarray:
        return self.leaves * (self.leaves.max(axis=1, keepdims=True) >= self.min_share)

    def list_windows(self) -> np.ndarray:
        room = self.side - self.window
        steps = np.arange(room % self.stride // 2, room + 1, self.stride, dtype=np.int32)
        return (steps[:, None] * (self.side - 2) + steps).ravel()

    def describe(self) -> str:
        return (
            f"{super().describe()}; {self.window}×{self.window} windows every {self.stride} pixels;"
            f" Pmax {self.min_share / CERTAIN:g}"
        )
