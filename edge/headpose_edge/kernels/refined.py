"""The refined forest's leaves and head. `model/refined.py` describes them."""

import numpy as np
from numba import int8, int16, int32, int64, uint16

from .constants import LANES
from .jit import export, helper, reads
from .lanes import add_pairs, add_scaled, load, store


@helper
def _sum_leaves(
    codes: np.ndarray,
    positions: np.ndarray,
    leaves: np.ndarray,
    cell_biases: np.ndarray,
    cells: np.ndarray,
) -> None:
    for cell in range(len(positions)):
        total = load(cell_biases, cell * LANES)
        for tree in range(positions.shape[1]):
            code = int64(codes[np.uint32(positions[cell, tree])])
            leaf = load(leaves, (tree * 256 + (code & 255)) * LANES)
            total = add_scaled(total, leaf, code >> 8)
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


@export(
    reads(uint16, 2),
    reads(int32, 2),
    reads(int8, 3),
    reads(int16, 3),
    reads(int32, 2),
    reads(int16),
    reads(int32),
    int64,
)
def run_forest(
    codes: np.ndarray,
    positions: np.ndarray,
    leaves: np.ndarray,
    cell_biases: np.ndarray,
    layers: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    n_outputs: int,
) -> np.ndarray:
    """The first `n_outputs` of the last layer, for each patch's weighted codes."""
    scores = np.empty((len(codes), n_outputs), np.int32)
    for patch in range(len(codes)):
        cells = np.empty(cell_biases.size, np.int16)
        _sum_leaves(codes[patch], positions, leaves, cell_biases, cells)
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
        for i in range(n_outputs):
            scores[patch, i] = sums[i] >> shift
    return scores
