"""The refined forest in floating point, with gradients, as it is while it learns."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numba import float32, int32, int64, uint16

from headpose_edge.kernels.constants import LANES, MEAN_WEIGHT
from headpose_edge.kernels.jit import kernel, reads, writes
from headpose_edge.kernels.lanes import add_scaled, load, store
from headpose_edge.model.features import weighted_code_planes
from headpose_edge.model.refined import flat_positions


@dataclass(frozen=True, kw_only=True)
class Layer:
    window: int
    width: int
    stride: int = 1


@dataclass(frozen=True)
class Shape:
    side: int
    reach_percent: int
    cell: int  # pixels from one cell's centre to the next
    grid: int
    trees_across: dict[int, int]  # for each block size, its trees along a cell's side
    head: tuple[Layer, ...]  # the hidden layers

    def place_trees(self) -> np.ndarray:
        """Trees spread evenly over each cell, moved inward where they would leave the patch."""
        centres = self.side / 2 + (np.arange(self.grid) - (self.grid - 1) / 2) * self.cell
        trees = []
        for plane, (size, count) in enumerate(self.trees_across.items()):
            offsets = (np.arange(count) - (count - 1) / 2) * self.cell / count
            corners = np.floor(centres + offsets[:, None] - 1.5 * size + 0.01)
            corners = corners.clip(0, self.side - 3 * size)
            trees += [
                np.stack(np.broadcast_arrays(plane, xs[None, :], ys[:, None]), axis=-1)
                for ys in corners
                for xs in corners
            ]
        return np.stack(trees, axis=2).astype(np.uint8)


@dataclass
class Network:
    side: int
    reach_percent: int
    block_sizes: np.ndarray
    trees: np.ndarray
    windows: list[tuple[int, int]]  # window and stride of each layer, the output layer last
    # leaves, cell biases, then each layer's weights (inputs, width) and biases
    parameters: list[np.ndarray]

    def __post_init__(self) -> None:
        self._positions = flat_positions(self.trees, self.side)
        self._taps = []
        grid = len(self.trees)
        for window, stride in self.windows:
            cells = np.arange(grid * grid, dtype=np.int32).reshape(grid, grid)
            taps = np.lib.stride_tricks.sliding_window_view(cells, (window, window))
            taps = taps[::stride, ::stride]
            self._taps.append(np.ascontiguousarray(taps).ravel())
            grid = len(taps)

    @classmethod
    def initialise(cls, shape: Shape, n_outputs: int, random: np.random.Generator) -> "Network":
        trees = shape.place_trees()
        per_cell = trees.shape[2]
        # Leaves start linear in their code's bits, so that like codes start alike.
        bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) * 2.0 - 1
        leaves = bits @ random.standard_normal((per_cell, 8, LANES))
        parameters = [leaves / (MEAN_WEIGHT * sqrt(8 * per_cell)), np.zeros((shape.grid**2, LANES))]
        depth = LANES
        for layer in shape.head:
            inputs, width = layer.window**2 * depth, layer.width
            weights = random.standard_normal((inputs, width)) * sqrt(2 / inputs)
            parameters += [weights, np.zeros(width)]
            depth = width
        parameters += [np.zeros((depth, n_outputs)), np.zeros(n_outputs)]
        return cls(
            shape.side,
            shape.reach_percent,
            np.array(list(shape.trees_across), np.int32),
            trees,
            [*((layer.window, layer.stride) for layer in shape.head), (1, 1)],
            [parameter.astype(np.float32) for parameter in parameters],
        )

    def forward(self, patches: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Each layer's activations as (patches, cells, width), and each layer's inputs."""
        planes = weighted_code_planes(patches, self.block_sizes)
        cells, codes = _sum_leaves(planes, self._positions, *self.parameters[:2])
        activations, inputs = [cells], [codes]
        for layer, taps in enumerate(self._taps):
            weights, biases = self.parameters[2 + 2 * layer : 4 + 2 * layer]
            inputs.append(activations[-1].take(taps, axis=1, mode="clip").reshape(-1, len(weights)))
            sums = inputs[-1] @ weights
            _add_biases(sums, biases, -np.inf if taps is self._taps[-1] else 0.0)
            activations.append(sums.reshape(len(patches), -1, len(biases)))
        return activations, inputs

    def backward(
        self, activations: list[np.ndarray], inputs: list[np.ndarray], slopes: np.ndarray
    ) -> list[np.ndarray]:
        """Each parameter's gradient, given the loss's slope at each output."""
        gradients = []
        for layer in reversed(range(len(self._taps))):
            weights = self.parameters[2 + 2 * layer]
            slopes = slopes.reshape(-1, weights.shape[1])
            gradients += [np.ones(len(slopes), np.float32) @ slopes, inputs[layer + 1].T @ slopes]
            slopes = _scatter((slopes @ weights.T).ravel(), self._taps[layer], activations[layer])
        gradients += [slopes.sum(axis=0), _leaf_gradients(inputs[0], slopes)]
        return gradients[::-1]


@kernel(reads(uint16, 2), reads(int32, 2), reads(float32, 3), reads(float32, 2))
def _sum_leaves(
    planes: np.ndarray, positions: np.ndarray, leaves: np.ndarray, biases: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cells, and each tree's codes."""
    (n_cells, n_trees), count = positions.shape, len(planes)
    cells = np.empty((count, n_cells, LANES), np.float32)
    codes = np.empty((count, n_cells, n_trees), np.uint16)
    for patch in range(count):
        for cell in range(n_cells):
            total = load(biases, cell * LANES)
            for tree in range(n_trees):
                code = planes[patch, np.uint32(positions[cell, tree])]
                codes[patch, cell, tree] = code
                leaf = load(leaves, (tree * 256 + int64(code & 255)) * LANES)
                total = add_scaled(total, leaf, float32(code >> 8))
            store(cells, (patch * n_cells + cell) * LANES, total)
        flat = cells[patch].reshape(n_cells * LANES)
        for i in range(len(flat)):
            flat[i] = max(flat[i], float32(0))
    return cells, codes


@kernel(reads(uint16, 3), reads(float32, 3))
def _leaf_gradients(codes: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    count, n_cells, n_trees = codes.shape
    gradients = np.zeros((n_trees, 256, LANES), np.float32)
    for patch in range(count):
        for cell in range(n_cells):
            slope = load(slopes, (patch * n_cells + cell) * LANES)
            for tree in range(n_trees):
                code = codes[patch, cell, tree]
                at = (tree * 256 + int64(code & 255)) * LANES
                store(gradients, at, add_scaled(load(gradients, at), slope, float32(code >> 8)))
    return gradients


@kernel(writes(float32, 2), reads(float32), float32)
def _add_biases(sums: np.ndarray, biases: np.ndarray, floor: float) -> None:
    for row in range(len(sums)):
        for i in range(len(biases)):
            sums[row, i] = max(sums[row, i] + biases[i], floor)


@kernel(reads(float32), reads(int32), reads(float32, 3))
def _scatter(window_slopes: np.ndarray, taps: np.ndarray, activations: np.ndarray) -> np.ndarray:
    """Add each window's slopes back to the cells that it read, where they were active."""
    count, n_cells, depth = activations.shape
    slopes = np.empty(activations.shape, np.float32)
    at = 0
    for patch in range(count):
        flat = slopes[patch].reshape(n_cells * depth)
        flat[:] = 0
        for tap in taps:
            for spot in range(tap * depth, (tap + 1) * depth, LANES):
                store(flat, spot, add_scaled(load(flat, spot), load(window_slopes, at), 1.0))
                at += LANES
        active = activations[patch].reshape(n_cells * depth)
        for i in range(len(flat)):
            flat[i] = flat[i] if active[i] > 0 else float32(0)
    return slopes
