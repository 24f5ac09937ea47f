"""The refined forest's leaves and head. `model/refined.py` describes them."""

import numpy as np
from numba import int8, int16, int32, int64, uint16, uint64

from .constants import LANES
from .jit import export, helper, reads
from .lanes import add_rows, add_scaled, load, store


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
def _list_inputs(
    cells: np.ndarray, depth: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The inputs that are not zero, which is about half: values, rows, and each cell's first.

    A row is the input's index times `width`. A zero fills each cell up to an even count.
    """
    values, rows = np.empty(len(cells) + 1, np.int16), np.empty(len(cells) + 1, np.uint32)
    firsts = np.zeros(len(cells) // depth + 1, np.int64)
    count = uint64(0)
    for cell in range(len(firsts) - 1):
        for start in range(cell * depth, (cell + 1) * depth, LANES):
            for lane in range(LANES):
                value = cells[uint64(start + lane)]
                values[count], rows[count] = value, (start + lane) * width
                count += uint64(value != 0)
        values[count], rows[count] = 0, cell * depth * width
        count += count & uint64(1)
        firsts[cell + 1] = count
    return values, rows, firsts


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
    values, rows, firsts = _list_inputs(cells, depth, width)
    sums = np.empty(smaller * smaller * width, np.int32)
    for cell in range(smaller * smaller):
        for unit in range(0, width, LANES):
            store(sums, cell * width + unit, load(biases, unit))
    # One line of the window and 64 units at a time, so that their weights stay in the first cache.
    for unit in range(0, width, 2 * LANES):
        for line in range(window):
            for y in range(smaller):
                for x in range(smaller):
                    cell = (y * stride + line) * grid + x * stride
                    origin = (line * window - cell) * depth * width + unit
                    start, end = firsts[uint64(cell)], firsts[uint64(cell + window)]
                    at = (y * smaller + x) * width + unit
                    low = load(sums, at)
                    if unit + LANES == width:
                        for i in range(start, end, 2):
                            a, b = origin + rows[uint64(i)], origin + rows[uint64(i + 1)]
                            low = add_rows(low, load(weights, a), load(weights, b), values, i)
                    else:
                        high = load(sums, at + LANES)
                        for i in range(start, end, 2):
                            a, b = origin + rows[uint64(i)], origin + rows[uint64(i + 1)]
                            low = add_rows(low, load(weights, a), load(weights, b), values, i)
                            a, b = a + LANES, b + LANES
                            high = add_rows(high, load(weights, a), load(weights, b), values, i)
                        store(sums, at + LANES, high)
                    store(sums, at, low)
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
