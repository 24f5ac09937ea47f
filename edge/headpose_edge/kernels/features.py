"""Planes of MB-LBP codes. `model/features.py` describes them."""

import numpy as np
from numba import int16, int32, int64, uint8, uint16, uint32

from .constants import FULL_WEIGHT, MEAN_WEIGHT
from .jit import export, helper, reads


@helper
def _sum_runs(values: np.ndarray, pitch: int, size: int, sums: np.ndarray) -> None:
    """Sums of `size` values, `pitch` apart. Two are added in each pass where they can be."""
    second, third = values[pitch:], values[2 * pitch :]
    if size % 2:
        for i in range(len(sums)):
            sums[i] = values[i] + second[i] + third[i]
    else:
        for i in range(len(sums)):
            sums[i] = values[i] + second[i]
    for done in range(2 + size % 2, size, 2):
        one, other = values[done * pitch :], values[(done + 1) * pitch :]
        for i in range(len(sums)):
            sums[i] += one[i] + other[i]


@helper
def _sum_blocks(
    pixels: np.ndarray, width: int, size: int, columns: np.ndarray, sums: np.ndarray
) -> None:
    if size == 1:
        for i in range(len(pixels)):
            sums[i] = pixels[i]
    else:
        _sum_runs(pixels, width, size, columns[: len(pixels) - (size - 1) * width])
        _sum_runs(columns, 1, size, sums[: len(pixels) - (size - 1) * (width + 1)])


@helper
def _compare_blocks(
    sums: np.ndarray,
    width: int,
    size: int,
    count: int,
    codes: np.ndarray,
    contrast: np.ndarray,
    with_contrast: bool,
) -> None:
    down = size * width
    n, ne = sums[size:], sums[2 * size :]
    w, centres, e = sums[down:], sums[down + size :], sums[down + 2 * size :]
    sw, s, se = sums[2 * down :], sums[2 * down + size :], sums[2 * down + 2 * size :]
    for i in range(count):
        c, ring = centres[i], (sums[i], n[i], ne[i], e[i], se[i], s[i], sw[i], w[i])
        codes[i] = (
            (128 if ring[0] >= c else 0)
            | (64 if ring[1] >= c else 0)
            | (32 if ring[2] >= c else 0)
            | (16 if ring[3] >= c else 0)
            | (8 if ring[4] >= c else 0)
            | (4 if ring[5] >= c else 0)
            | (2 if ring[6] >= c else 0)
            | (1 if ring[7] >= c else 0)
        )
        if with_contrast:
            first = _gap(ring[0], c) + _gap(ring[1], c) + _gap(ring[2], c) + _gap(ring[3], c)
            last = _gap(ring[4], c) + _gap(ring[5], c) + _gap(ring[6], c) + _gap(ring[7], c)
            contrast[i] = first + last


@helper
def _gap(a: int, b: int) -> np.int16:
    """In 16 bits, which both NEON and AVX2 do in two instructions."""
    return abs(int16(a - b))


@export(reads(uint8), int64, reads(int32))
def code_planes(pixels: np.ndarray, width: int, block_sizes: np.ndarray) -> np.ndarray:
    codes = np.zeros((len(block_sizes), len(pixels)), np.uint8)
    columns, sums = np.empty(len(pixels), np.uint16), np.empty(len(pixels), np.uint16)
    for plane, size in enumerate(block_sizes):
        count = len(pixels) - (3 * size - 1) * (width + 1)
        if count > 0:
            _sum_blocks(pixels, width, size, columns, sums)
            _compare_blocks(sums, width, size, count, codes[plane], columns, False)
    return codes


@export(reads(uint8, 2), int64, reads(int32))
def weighted_code_planes(patches: np.ndarray, side: int, block_sizes: np.ndarray) -> np.ndarray:
    area = side * side
    weighted = np.zeros((len(patches), len(block_sizes) * area), np.uint16)
    columns, sums = np.empty(area, np.uint16), np.empty(area, np.uint16)
    codes, contrast = np.empty(area, np.uint8), np.empty(area, np.uint16)
    for index in range(len(patches)):
        for plane, size in enumerate(block_sizes):
            span = side - 3 * size + 1
            count = (span - 1) * (side + 1) + 1
            _sum_blocks(patches[index], side, size, columns, sums)
            _compare_blocks(sums, side, size, count, codes, contrast, True)
            for row in range(span - 1):
                contrast[row * side + span : (row + 1) * side] = 0
            total = uint32(0)
            for i in range(count):
                total = uint32(total + contrast[i])
            mean = int64(total) // (span * span) + 4 * size * size
            gain = uint16((MEAN_WEIGHT << 12) // mean)
            limit = uint16(min((FULL_WEIGHT << 12) // max(int64(gain), 1), 65535))
            out = weighted[index, plane * area :]
            for i in range(count):
                weight = uint16(min(contrast[i], limit) * gain + 2048) >> 12
                out[i] = weight << 8 | codes[i]
    return weighted
