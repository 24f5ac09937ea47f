"""The MB-LBP forest: trees that bound uniform MB-LBP codes on a Gaussian pyramid.

The bits are those of `features`. That module's 16-bit sums cannot hold this method's 36×36 blocks,
so the sums here come from an integral image.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numba import int32, uint8, uint32, uint64

from ..kernels.jit import helper, kernel, source
from .stage import require, require_number, require_range, require_table
from .trees import CERTAIN, RING, TreeStage

LEVELS = 3
MAX_PLANES = 32
# σ = 1, in 4096ths. The outermost pair of the 11 taps rounds to zero.
GAUSSIAN = (1, 18, 221, 991, 1634, 991, 221, 18, 1)

UNIFORM_CODES = np.array(
    [code for code in range(256) if (code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2],
    np.uint8,
)
# The nearest uniform code by Hamming distance; a tie changes the less significant bits.
NEAREST_UNIFORM = np.array(
    [
        code ^ min(((code ^ UNIFORM_CODES).tolist()), key=lambda flips: (flips.bit_count(), flips))
        for code in range(256)
    ],
    np.uint8,
)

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
        return uniform_planes(patch, self.planes)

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


@helper
def _halve(picture: np.ndarray) -> np.ndarray:
    """The next level of the pyramid. The picture's edge repeats outward."""
    side, reach = len(picture), len(GAUSSIAN) // 2
    half = np.empty((side // 2, side // 2), np.uint8)
    line = np.empty(side + 2 * reach, np.uint32)
    inner = line[reach:]
    for row in range(len(half)):
        line[:] = 0
        for tap, weight in enumerate(GAUSSIAN):
            pixels = picture[min(max(2 * row + tap - reach, 0), side - 1)]
            for i in range(side):
                inner[i] += uint32(weight * pixels[i])
        line[:reach] = inner[0]
        inner[side:] = inner[side - 1]
        for i in range(len(half)):
            total = 1 << 23
            for tap in range(len(GAUSSIAN)):
                total += GAUSSIAN[tap] * line[uint64(2 * i + tap)]
            half[row, i] = total >> 24
    return half


@helper
def _integrate(picture: np.ndarray) -> np.ndarray:
    """Flat sums of all that is above and left of each corner, in rows one longer than the side."""
    width = len(picture) + 1
    integral = np.zeros(width * width, np.int32)
    for row in range(len(picture)):
        above, here = integral[row * width + 1 :], integral[(row + 1) * width + 1 :]
        running = 0
        for i in range(len(picture)):
            running += picture[row, i]
            here[i] = above[i] + running
    return integral


@helper
def _fill_plane(integral: np.ndarray, width: int, size: int, span: int, out: np.ndarray) -> None:
    count = (span - 1) * width + span
    sums = np.empty(count + 2 * size * (width + 1), np.int32)
    right, below, far = integral[size:], integral[size * width :], integral[size * (width + 1) :]
    for i in range(len(sums)):
        sums[i] = far[i] - right[i] - below[i] + integral[i]
    centres = sums[size * (width + 1) :]
    codes = np.zeros(count, np.uint8)
    for down, across in RING:
        neighbours = sums[size * (down * width + across) :]
        for i in range(count):
            codes[i] = 2 * codes[i] + (neighbours[i] >= centres[i])
    for row in range(span):
        raw, uniform = codes[row * width :], out[row * span :]
        for i in range(span):
            uniform[i] = NEAREST_UNIFORM[raw[i]]


@kernel(source(uint8, 2), source(int32, 2))
def uniform_planes(patch: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """A zero, then each plane's uniform codes, placed by the top left pixel of their blocks."""
    starts = np.ones(len(planes) + 1, np.int64)
    for plane in range(len(planes)):
        span = (len(patch) >> planes[plane, 0]) - 3 * planes[plane, 1] + 1
        starts[plane + 1] = starts[plane] + span * span
    values = np.zeros(starts[-1], np.uint8)
    picture = patch.copy()
    for level in range(LEVELS):
        if level:
            picture = _halve(picture)
        integral = _integrate(picture)
        for plane in range(len(planes)):
            if planes[plane, 0] == level:
                size = planes[plane, 1]
                span = len(picture) - 3 * size + 1
                _fill_plane(integral, len(picture) + 1, size, span, values[starts[plane] :])
    return values
