"""Planes of MB-LBP codes. `model/features.py` describes them."""

import numpy as np
from numba import int16, int32, int64, uint8, uint16, uint32

from .constants import FULL_WEIGHT, MEAN_WEIGHT
from .jit import export, helper, reads


@helper
def _sum_blocks(
    pixels: np.ndarray, width: int, size: int, columns: np.ndarray, sums: np.ndarray
) -> None:
    count = len(pixels) - (size - 1) * (width + 1)
    tall = count + size - 1
    for i in range(tall):
        columns[i] = pixels[i]
    for row in range(1, size):
        below = pixels[row * width :]
        for i in range(tall):
            columns[i] += below[i]
    for i in range(count):
        sums[i] = columns[i]
    for column in range(1, size):
        beside = columns[column:]
        for i in range(count):
            sums[i] += beside[i]


@helper
def _compare_blocks(sums: np.ndarray, width: int, size: int, count: int, codes: np.ndarray) -> None:
    down = size * width
    n, ne = sums[size:], sums[2 * size :]
    w, centres, e = sums[down:], sums[down + size :], sums[down + 2 * size :]
    sw, s, se = sums[2 * down :], sums[2 * down + size :], sums[2 * down + 2 * size :]
    for i in range(count):
        centre = centres[i]
        codes[i] = (
            (128 if sums[i] >= centre else 0)
            | (64 if n[i] >= centre else 0)
            | (32 if ne[i] >= centre else 0)
            | (16 if e[i] >= centre else 0)
            | (8 if se[i] >= centre else 0)
            | (4 if s[i] >= centre else 0)
            | (2 if sw[i] >= centre else 0)
            | (1 if w[i] >= centre else 0)
        )


@helper
def _measure_contrast(
    sums: np.ndarray, width: int, size: int, count: int, contrast: np.ndarray
) -> None:
    down = size * width
    n, ne = sums[size:], sums[2 * size :]
    w, centres, e = sums[down:], sums[down + size :], sums[down + 2 * size :]
    sw, s, se = sums[2 * down :], sums[2 * down + size :], sums[2 * down + 2 * size :]
    for i in range(count):
        c = centres[i]
        top = _gap(sums[i], c) + _gap(n[i], c) + _gap(ne[i], c)
        bottom = _gap(sw[i], c) + _gap(s[i], c) + _gap(se[i], c)
        contrast[i] = top + _gap(w[i], c) + _gap(e[i], c) + bottom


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
            _compare_blocks(sums, width, size, count, codes[plane])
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
            _compare_blocks(sums, side, size, count, codes)
            _measure_contrast(sums, side, size, count, contrast)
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
