"""The refined forest: one-level MB-LBP trees with vector leaves, and an integer head.

Each tree reads one code and adds that leaf, weighted by the blocks' contrast, to its cell of a grid
over the patch. Each layer of the head then reads windows of the grid before it. The last grid is
a single cell, whose first lanes are the outputs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..kernels.constants import LANES, Output
from ..kernels.loader import kernels
from .features import require_trees_fit, weighted_code_planes
from .stage import Stage, require, require_number, require_table

OUTPUT_ONE = 4096
FACE_OUTPUTS = tuple(output.name.lower() for output in Output)
OUTPUT_UNITS = np.array([40.0, 40.0, 20.0, 0.125, 0.125, 0.125, 4.0, 2.0])  # of OUTPUT_ONE in each
EYE_OUTPUTS = ("closed", "hidden")
EYE_UNIT = 4.0  # log odds, in both

MAX_LAYERS, MAX_WIDTH = 16, 1024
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
    cell_shift: int  # to the right
    layers: np.ndarray  # (layers, 4): window, stride, width, right shift
    weights: np.ndarray  # for each layer (width / 32, inputs / n, 32, n); n of them fill 4 bytes
    biases: np.ndarray  # for each layer (width,), end to end
    gains: np.ndarray  # of each sum before its shift: the cells' 32, then one for each bias
    outputs: tuple[str, ...] = FACE_OUTPUTS  # the names of the last cell's first lanes

    def __post_init__(self) -> None:
        require(self.outputs in (FACE_OUTPUTS, EYE_OUTPUTS), "its outputs are unknown")
        require_table("trees", self.trees, np.uint8, None, None, None, 3)
        grid, _, per_cell, _ = self.trees.shape
        require_number("the grid", grid, 1, 64)
        require_number("the count of trees in a cell", per_cell, 1, 256)
        require_table("trees", self.trees, np.uint8, grid, grid, per_cell, 3)
        require_trees_fit(self.side, self.reach_percent, self.block_sizes, self.trees)
        require_table("leaves", self.leaves, np.int8, per_cell, 256, LANES)
        require_table("cell_biases", self.cell_biases, np.int16, grid, grid, LANES)
        require_number("cell_shift", self.cell_shift, 0, 30)
        self._check_head(grid)

    def _check_head(self, grid: int) -> None:
        require_table("layers", self.layers, np.int32, None, 4)
        require_number("the count of layers", len(self.layers), 1, MAX_LAYERS)
        depth, n_weights, n_biases, n_products = LANES, 0, 0, 0
        for window, stride, width, shift in self.layers.tolist():
            require_number("a layer's window", window, 1, grid)
            require_number("a layer's stride", stride, 1, window)
            is_allowed = width in range(LANES, MAX_WIDTH + 1, LANES)
            require(is_allowed, f"a layer's width must be 32, 64 ... {MAX_WIDTH}")
            require_number("a layer's shift", shift, 0, 30)
            grid = (grid - window) // stride + 1
            n_weights += window * window * depth * width
            n_products += grid * grid * window * window * depth * width
            n_biases += width
            depth = width
        require(grid == 1, "the last layer must leave a single cell")
        require(n_products <= _MAX_PRODUCTS, "the head is too large")
        is_wide = getattr(self.weights, "dtype", None) == np.int16
        require_table("weights", self.weights, np.int16 if is_wide else np.int8, n_weights)
        require_table("gains", self.gains, np.int32, LANES + n_biases)
        require_table("biases", self.biases, np.int32, n_biases)

    @property
    def reach(self) -> float:
        return self.reach_percent / 100

    @cached_property
    def _tables(self) -> tuple[object, ...]:
        """As the kernel takes them."""
        cells = flat_positions(self.trees, self.side), self.leaves, self.cell_biases
        head = self.layers, self.weights.view(np.uint8), self.weights.itemsize, self.biases
        return *cells, self.cell_shift, *head, self.gains, len(self.outputs)

    def describe(self) -> str:
        grid, _, per_cell, _ = self.trees.shape
        return (
            f"{grid * grid * per_cell:,} trees in {grid}×{grid} cells on a {self.side} px patch, "
            f"block sizes {self.block_sizes.tolist()}, head widths {self.layers[:, 2].tolist()}"
        )

    def scores(self, patches: np.ndarray) -> np.ndarray:
        """Fixed-point outputs, (patches, outputs), for uint8 patches of (patches, side, side)."""
        if patches.shape[1:] != (self.side, self.side):
            raise ValueError(f"patches must be {self.side}×{self.side}, not {patches.shape[1:]}")
        return kernels.run_forest(weighted_code_planes(patches, self.block_sizes), *self._tables)


def flat_positions(trees: np.ndarray, side: int) -> np.ndarray:
    """Where each tree's code lies in a patch's planes, shape (cells, trees of a cell)."""
    plane, x, y = trees.reshape(-1, trees.shape[2], 3).astype(np.int32).transpose(2, 0, 1)
    return np.ascontiguousarray((plane * side + y) * side + x)
