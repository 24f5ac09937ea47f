"""The binary-pattern run-length forest: trees that compare run statistics at two pixels.

Every tree reads many windows of the face, and the confident leaves vote. The eight neighbours of a
pixel are numbered clockwise from the top left, and neighbour 0 gives the most significant bit.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numba import int16, uint8, uint64

from ..kernels.jit import helper, kernel, source
from .stage import require_number, require_table
from .trees import CERTAIN, RING, TreeStage

OPERATORS = ("LBP", "CBP", "LDP")
STATISTICS = ("long-run emphasis", "short-run emphasis")
LDP_STRONGEST = 3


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
        return run_planes(pattern_planes(patch), self.run_tables)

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


@helper
def _mark_strongest(responses: np.ndarray, codes: np.ndarray) -> None:
    """Set the bit of each response that is at least the third strongest, as the paper does."""
    stronger = np.empty(len(codes), np.uint8)
    for own in responses:
        stronger[:] = 0
        for other in responses:
            for i in range(len(codes)):
                stronger[i] += other[i] > own[i]
        for i in range(len(codes)):
            codes[i] = 2 * codes[i] + (stronger[i] < LDP_STRONGEST)


@kernel(source(uint8, 2))
def pattern_planes(face: np.ndarray) -> np.ndarray:
    """LBP, CBP and LDP codes of the inner pixels, shape (operators, (side - 2)²)."""
    span = len(face) - 2
    count = span * span
    centres, ring = np.empty(count, np.int16), np.empty((8, count), np.int16)
    totals = np.zeros(count, np.int16)
    for row in range(span):
        for i in range(span):
            centres[uint64(row * span + i)] = face[row + 1, uint64(i + 1)]
        for n, (down, across) in enumerate(RING):
            pixels, line = face[row + down, across:], ring[n, row * span :]
            for i in range(span):
                line[i] = pixels[i]
    codes = np.zeros((len(OPERATORS), count), np.uint8)
    lbp, cbp = codes[0], codes[1]
    for n in range(8):
        for i in range(count):
            totals[i] += ring[n, i]
            lbp[i] = 2 * lbp[i] + (ring[n, i] >= centres[i])
    for i in range(count):
        cbp[i] = 8 * centres[i] >= totals[i]  # the centre against the mean of all nine
    for n in range(4):
        for i in range(count):
            cbp[i] = 2 * cbp[i] + (ring[n, i] >= ring[n + 4, i])
    responses = np.empty((8, count), np.int16)
    for n in range(8):
        before, here, after = ring[(n + 7) % 8], ring[n], ring[(n + 1) % 8]
        for i in range(count):
            # A Kirsch mask weighs three neighbours by 5 and the other five by -3.
            responses[n, i] = abs(int16(8 * (before[i] + here[i] + after[i]) - 3 * totals[i]))
    _mark_strongest(responses, codes[2])
    return codes


@kernel(source(uint8, 2), source(uint8, 3))
def run_planes(codes: np.ndarray, run_tables: np.ndarray) -> np.ndarray:
    """Each code's statistics, flat, in the order statistic, operator, pixel."""
    values = np.empty(len(run_tables) * codes.size, np.uint8)
    for statistic in range(len(run_tables)):
        for operator in range(len(codes)):
            plane = values[(statistic * len(codes) + operator) * codes.shape[1] :]
            for i in range(codes.shape[1]):
                plane[i] = run_tables[statistic, operator, codes[operator, i]]
    return values
