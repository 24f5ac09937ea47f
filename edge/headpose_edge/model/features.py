"""Multi-block local binary patterns, as whole planes of codes.

A code compares the sums of 3×3 blocks of s×s pixels. A bit is set where the neighbour is at least
the centre, and the bits run clockwise from the top left:

    128  64  32
      1   c  16
      2   4   8

Pictures are flat, row after row, so that each loop is one long run that vectorises. The code at
`y * width + x` belongs to the blocks whose top left pixel is (x, y). Entries whose blocks would
leave the picture are meaningless, and the loader lets no tree read them.
"""

import numpy as np
from numba import int32, int64, uint8, uint16, uint32

from ..kernels.jit import helper, kernel, source
from .stage import require_number, require_range, require_table

MAX_BLOCK = 5  # eight differences of block sums must add up within 16 bits
FULL_WEIGHT = 15
MEAN_WEIGHT = 6


def require_trees_fit(
    side: int, reach_percent: int, block_sizes: np.ndarray, trees: np.ndarray
) -> None:
    """Check that one-level trees, each a plane, x and y, read only inside their patch."""
    require_number("side", side, 16, 128)
    require_number("reach_percent", reach_percent, 50, 200)
    require_table("block_sizes", block_sizes, np.int32, None)
    require_number("the count of block sizes", len(block_sizes), 1, 8)
    require_range("block_sizes", block_sizes, 1, MAX_BLOCK)
    require_range("a tree's plane", trees[..., 0], 0, len(block_sizes) - 1)
    require_range("a tree's far corner", trees[..., 1:] + 3 * block_sizes[trees[..., :1]], 0, side)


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
def _gap(a: int, b: int) -> int:
    return max(a, b) - min(a, b)


def code_planes(picture: np.ndarray, block_sizes: np.ndarray) -> np.ndarray:
    """Codes, shape (block sizes, pixels)."""
    return _code_planes(picture.ravel(), picture.shape[1], block_sizes)


def weighted_code_planes(patches: np.ndarray, block_sizes: np.ndarray) -> np.ndarray:
    """Weight × 256 + code for square patches, shape (patches, block sizes × pixels).

    The weight is the nine blocks' contrast beside the patch's mean at that block size, so that
    edges count, and the random codes of flat skin and sensor noise do not.
    """
    side = patches.shape[1]
    return _weighted_code_planes(patches.reshape(-1, side * side), side, block_sizes)


@kernel(source(uint8), int64, source(int32))
def _code_planes(pixels: np.ndarray, width: int, block_sizes: np.ndarray) -> np.ndarray:
    codes = np.zeros((len(block_sizes), len(pixels)), np.uint8)
    columns, sums = np.empty(len(pixels), np.uint16), np.empty(len(pixels), np.uint16)
    for plane, size in enumerate(block_sizes):
        count = len(pixels) - (3 * size - 1) * (width + 1)
        if count > 0:
            _sum_blocks(pixels, width, size, columns, sums)
            _compare_blocks(sums, width, size, count, codes[plane])
    return codes


@kernel(source(uint8, 2), int64, source(int32))
def _weighted_code_planes(patches: np.ndarray, side: int, block_sizes: np.ndarray) -> np.ndarray:
    area = side * side
    readings = np.zeros((len(patches), len(block_sizes) * area), np.uint16)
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
            out = readings[index, plane * area :]
            for i in range(count):
                weight = uint16(min(contrast[i], limit) * gain + 2048) >> 12
                out[i] = weight << 8 | codes[i]
    return readings
