"""The refined forest's leaves and head. `model/refined.py` describes them."""

import numpy as np
from numba import int8, int16, int32, int64, uint8, uint16

from .constants import LANES
from .jit import export, helper, reads
from .lanes import add_scaled, load, store, store_clamped
from .products import UNITS, add_products, load_sums

_BATCH = 4  # patches that go through the head together


@helper
def _sum_leaves(
    codes: np.ndarray, positions: np.ndarray, leaves: np.ndarray, cell_biases: np.ndarray
) -> np.ndarray:
    cells = np.empty(len(codes) * cell_biases.size, np.int16)
    for patch in range(len(codes)):
        for cell in range(len(positions)):
            total = load(cell_biases, cell * LANES)
            for tree in range(positions.shape[1]):
                code = int64(codes[patch, np.uint32(positions[cell, tree])])
                leaf = load(leaves, (tree * 256 + (code & 255)) * LANES)
                total = add_scaled(total, leaf, code >> 8)
            store(cells, (patch * len(positions) + cell) * LANES, total)
    return cells


@helper
def _rescale(sums: np.ndarray, gains: np.ndarray, shift: int, like: np.ndarray) -> np.ndarray:
    """A layer's inputs, in the type of `like`, from the sums before it."""
    inputs = np.empty(len(sums), like.dtype)
    for start in range(0, len(sums), len(gains)):
        for unit in range(0, len(gains), LANES):
            store_clamped(inputs, start + unit, load(sums, start + unit), load(gains, unit), shift)
    return inputs


@helper
def _apply_layer(
    inputs: np.ndarray,
    patches: int,
    grid: int,
    layer: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
) -> np.ndarray:
    """The layer's sums. Four cells, of any patches, share each weight that is fetched."""
    window, stride, width = int64(layer[0]), int64(layer[1]), int64(layer[2])
    depth, smaller = len(inputs) // (patches * grid * grid), (grid - window) // stride + 1
    count, group = patches * smaller * smaller, 4 // weights.itemsize
    corners, sums = np.empty(count, np.int64), np.empty(count * width, np.int32)
    for patch in range(patches):
        for y in range(smaller):
            for x in range(smaller):
                corner = (patch * grid + y * stride) * grid + x * stride
                corners[(patch * smaller + y) * smaller + x] = corner * depth
    for unit in range(0, width, UNITS):
        first_row = (unit - unit % LANES) * window * window * depth + unit % LANES * group
        for cell in range(0, count - 3, 4):
            p, q, r, s = corners[cell], corners[cell + 1], corners[cell + 2], corners[cell + 3]
            a = b = c = d = load_sums(biases, unit)
            row = first_row
            for line in range(window):
                for i in range(line * grid * depth, (line * grid + window) * depth, group):
                    a = add_products(a, weights, row, inputs, p + i)
                    b = add_products(b, weights, row, inputs, q + i)
                    c = add_products(c, weights, row, inputs, r + i)
                    d = add_products(d, weights, row, inputs, s + i)
                    row += LANES * group
            store(sums, cell * width + unit, a)
            store(sums, (cell + 1) * width + unit, b)
            store(sums, (cell + 2) * width + unit, c)
            store(sums, (cell + 3) * width + unit, d)
        for cell in range(count - count % 4, count):
            a, p, row = load_sums(biases, unit), corners[cell], first_row
            for line in range(window):
                for i in range(line * grid * depth, (line * grid + window) * depth, group):
                    a = add_products(a, weights, row, inputs, p + i)
                    row += LANES * group
            store(sums, cell * width + unit, a)
    return sums


@helper
def _run_head(
    cells: np.ndarray,
    grid: int,
    cell_shift: int,
    layers: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    gains: np.ndarray,
    scores: np.ndarray,
) -> None:
    inputs = _rescale(cells, gains[:LANES], cell_shift, weights)
    depth, first_weight, first_unit = LANES, 0, 0
    for layer in layers:
        window, stride, width, shift = int64(layer[0]), int64(layer[1]), int64(layer[2]), layer[3]
        own_weights, own_biases = weights[first_weight:], biases[first_unit:]
        sums = _apply_layer(inputs, len(scores), grid, layer, own_weights, own_biases)
        own_gains = gains[LANES + first_unit : LANES + first_unit + width]
        inputs = _rescale(sums, own_gains, shift, weights)
        first_weight += window * window * depth * width
        first_unit += width
        grid, depth = (grid - window) // stride + 1, width
    for patch in range(len(scores)):
        for i in range(scores.shape[1]):
            scores[patch, i] = int32(sums[patch * depth + i] * own_gains[i]) >> shift


@export(
    reads(uint16, 2),
    reads(int32, 2),
    reads(int8, 3),
    reads(int16, 3),
    int64,
    reads(int32, 2),
    reads(uint8),
    int64,
    reads(int32),
    reads(int32),
    int64,
)
def run_forest(
    codes: np.ndarray,
    positions: np.ndarray,
    leaves: np.ndarray,
    cell_biases: np.ndarray,
    cell_shift: int,
    layers: np.ndarray,
    weight_bytes: np.ndarray,
    weight_size: int,
    biases: np.ndarray,
    gains: np.ndarray,
    n_outputs: int,
) -> np.ndarray:
    """The first `n_outputs` of the last layer, for each patch's weighted codes."""
    scores, grid = np.empty((len(codes), n_outputs), np.int32), len(cell_biases)
    narrow, wide = np.frombuffer(weight_bytes, np.int8), np.frombuffer(weight_bytes, np.int16)
    for first in range(0, len(codes), _BATCH):
        cells = _sum_leaves(codes[first : first + _BATCH], positions, leaves, cell_biases)
        batch = scores[first : first + _BATCH]
        if weight_size == 1:
            _run_head(cells, grid, cell_shift, layers, narrow, biases, gains, batch)
        else:
            _run_head(cells, grid, cell_shift, layers, wide, biases, gains, batch)
    return scores
