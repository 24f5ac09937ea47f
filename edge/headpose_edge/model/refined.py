"""The refined forest: one-level MB-LBP trees with vector leaves, and an integer head.

Each tree reads one code and adds that leaf, weighted by the blocks' contrast, to its cell of a grid
over the patch. Each layer of the head then reads windows of the grid before it. The last grid is
a single cell, whose first lanes are the outputs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numba import int8, int16, int32, int64, uint16

from ..kernels.jit import helper, kernel, source
from ..kernels.lanes import LANES, add_pairs, add_scaled, load, store
from .features import require_trees_fit, weighted_code_planes
from .stage import Stage, require, require_number, require_table

# The outputs, and what 4096 means in each. docs/model-format.md explains them.
FACING_X, FACING_Y, LEAN, SHIFT_X, SHIFT_Y, GROWTH, FACE, TRUST = range(8)
OUTPUT_UNITS = np.array([40.0, 40.0, 20.0, 0.125, 0.125, 0.125, 4.0, 2.0])
OUTPUT_ONE = 4096
N_OUTPUTS = 8

_MAX_PRODUCTS = 1 << 26


@dataclass(frozen=True, eq=False)
class RefinedForest(Stage):
    kind: ClassVar[str] = "refined"

    side: int  # of the patch, in pixels
    reach_percent: int  # the patch's side over the face box's
    block_sizes: np.ndarray  # (planes,)
    trees: np.ndarray  # (grid, grid, trees of a cell, 3): plane, x, y
    leaves: np.ndarray  # (trees of a cell, 256, 32); the cells share them
    cell_biases: np.ndarray  # (grid, grid, 32)
    layers: np.ndarray  # (layers, 4): window, stride, width, right shift
    weights: np.ndarray  # for each layer (width / 32, inputs / 2, 32, 2), end to end
    biases: np.ndarray  # for each layer (width,), end to end

    def __post_init__(self) -> None:
        require_table("trees", self.trees, np.uint8, None, None, None, 3)
        grid, _, per_cell, _ = self.trees.shape
        require_number("the grid", grid, 1, 64)
        require_number("the count of trees in a cell", per_cell, 1, 256)
        require_table("trees", self.trees, np.uint8, grid, grid, per_cell, 3)
        require_trees_fit(self.side, self.reach_percent, self.block_sizes, self.trees)
        require_table("leaves", self.leaves, np.int8, per_cell, 256, LANES)
        require_table("cell_biases", self.cell_biases, np.int16, grid, grid, LANES)
        self._check_head(grid)

    def _check_head(self, grid: int) -> None:
        require_table("layers", self.layers, np.int32, None, 4)
        require_number("the count of layers", len(self.layers), 1, 16)
        depth, n_weights, n_biases, n_products = LANES, 0, 0, 0
        for window, stride, width, shift in self.layers.tolist():
            require_number("a layer's window", window, 1, grid)
            require_number("a layer's stride", stride, 1, window)
            require(width in range(LANES, 1025, LANES), "a layer's width must be 32, 64 ... 1024")
            require_number("a layer's shift", shift, 0, 30)
            grid = (grid - window) // stride + 1
            n_weights += window * window * depth * width
            n_products += grid * grid * window * window * depth * width
            n_biases += width
            depth = width
        require(grid == 1, "the last layer must leave a single cell")
        require(n_products <= _MAX_PRODUCTS, "the head is too large")
        require_table("weights", self.weights, np.int16, n_weights)
        require_table("biases", self.biases, np.int32, n_biases)

    @property
    def reach(self) -> float:
        return self.reach_percent / 100

    @cached_property
    def _positions(self) -> np.ndarray:
        return flat_positions(self.trees, self.side)

    def describe(self) -> str:
        grid, _, per_cell, _ = self.trees.shape
        return (
            f"{grid * grid * per_cell:,} trees in {grid}×{grid} cells on a {self.side} px patch, "
            f"block sizes {self.block_sizes.tolist()}, head widths {self.layers[:, 2].tolist()}"
        )

    def scores(self, patches: np.ndarray) -> np.ndarray:
        """Fixed-point outputs, shape (patches, 8), for uint8 patches of (patches, side, side)."""
        if patches.shape[1:] != (self.side, self.side):
            raise ValueError(f"patches must be {self.side}×{self.side}, not {patches.shape[1:]}")
        return _run_forest(
            weighted_code_planes(patches, self.block_sizes),
            self._positions,
            self.leaves,
            self.cell_biases,
            self.layers,
            self.weights,
            self.biases,
        )


def flat_positions(trees: np.ndarray, side: int) -> np.ndarray:
    """Where each tree's code lies in a patch's planes, shape (cells, trees of a cell)."""
    plane, x, y = trees.reshape(-1, trees.shape[2], 3).astype(np.int32).transpose(2, 0, 1)
    return np.ascontiguousarray((plane * side + y) * side + x)


@helper
def _sum_leaves(
    readings: np.ndarray,
    positions: np.ndarray,
    leaves: np.ndarray,
    cell_biases: np.ndarray,
    cells: np.ndarray,
) -> None:
    for cell in range(len(positions)):
        total = load(cell_biases, cell * LANES)
        for tree in range(positions.shape[1]):
            reading = int64(readings[np.uint32(positions[cell, tree])])
            leaf = load(leaves, (tree * 256 + (reading & 255)) * LANES)
            total = add_scaled(total, leaf, reading >> 8)
        store(cells, cell * LANES, total)
    for i in range(len(cells)):
        cells[i] = max(cells[i], 0)


@helper
def _apply_layer(
    cells: np.ndarray,
    shape: tuple[int, int],
    layer: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
) -> tuple[np.ndarray, int]:
    """The layer's sums, and the side of their grid. `shape` is the input's grid and depth."""
    grid, depth = shape
    window, stride, width = int64(layer[0]), int64(layer[1]), int64(layer[2])
    smaller = (grid - window) // stride + 1
    count = smaller * smaller
    sums = np.empty(count * width, np.int32)
    for unit in range(0, width, LANES):
        # Two cells at a time share each load of weights, and neither waits for its own last sum.
        for one in range(0, count, 2):
            other = min(one + 1, count - 1)
            start = (one // smaller * grid + one % smaller) * stride * depth
            gap = (other // smaller * grid + other % smaller) * stride * depth - start
            first = second = load(biases, unit)
            at = unit * window * window * depth
            for row in range(start, start + window * grid * depth, grid * depth):
                for pair in range(window * depth // 2):
                    first = add_pairs(first, weights, at, cells, row + 2 * pair)
                    second = add_pairs(second, weights, at, cells, row + 2 * pair + gap)
                    at += 2 * LANES
            store(sums, one * width + unit, first)
            store(sums, other * width + unit, second)
    return sums, smaller


@kernel(
    source(uint16, 2),
    source(int32, 2),
    source(int8, 3),
    source(int16, 3),
    source(int32, 2),
    source(int16),
    source(int32),
)
def _run_forest(
    readings: np.ndarray,
    positions: np.ndarray,
    leaves: np.ndarray,
    cell_biases: np.ndarray,
    layers: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
) -> np.ndarray:
    scores = np.empty((len(readings), N_OUTPUTS), np.int32)
    for patch in range(len(readings)):
        cells = np.empty(cell_biases.size, np.int16)
        _sum_leaves(readings[patch], positions, leaves, cell_biases, cells)
        grid, depth, first_weight, first_bias = len(cell_biases), LANES, 0, 0
        for layer in layers:
            sums, grid = _apply_layer(
                cells, (grid, depth), layer, weights[first_weight:], biases[first_bias:]
            )
            window, width, shift = int64(layer[0]), int64(layer[2]), layer[3] & 31
            first_weight += window * window * depth * width
            first_bias += width
            depth = width
            cells = np.empty(len(sums), np.int16)
            for i in range(len(sums)):
                cells[i] = min(max(int32(sums[i] >> shift), int32(0)), int32(32767))
        for i in range(N_OUTPUTS):
            scores[patch, i] = sums[i] >> shift
    return scores
