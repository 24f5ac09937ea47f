"""Patches and reduced pictures from a frame. `vision/sampling.py` describes them."""

from math import cos, radians, sin

import numpy as np
from numba import float64, int32, int64, uint8, uint16, uint32, uint64

from .jit import export, helper, reads
from .lanes import load_two

_STRIP_VALUES = 6000  # rows are reduced several at a time, as many as stay in the first cache
_CONTRAST_OVER_TOLERANCE = 12


@helper
def _reduce(
    data: np.ndarray,
    stride: int,
    channels: int,
    left: int,
    top: int,
    factor: int,
    out: np.ndarray,
) -> None:
    """Fill `out` with grey means of factor×factor blocks, each read at 4×4 points.

    The sums run over interleaved channels at every offset. That is thrice the needed work, but
    contiguous, and so faster than picking pixels out.
    """
    rows, columns = out.shape
    if factor == 1 and channels == 1:
        for row in range(rows):
            line, pixels = out[row], data[(top + row) * stride + left :]
            for i in range(columns):
                line[i] = pixels[i]
        return
    first, second = factor // 8, 3 * factor // 8
    third, fourth = factor - 1 - second, factor - 1 - first
    length = columns * factor * channels
    strip = max(_STRIP_VALUES // length, 1)
    tall, grey = np.empty(strip * length, np.uint16), np.empty(strip * length, np.uint16)
    flat, pitch = np.frombuffer(out, np.uint8), uint64(factor * channels)
    for start in range(0, rows, strip):
        count = min(strip, rows - start)
        for row in range(count):
            corner = (top + (start + row) * factor) * stride + left * channels
            a, b = uint64(corner + first * stride), uint64(corner + second * stride)
            c, d = uint64(corner + third * stride), uint64(corner + fourth * stride)
            at = uint64(row * length)
            for i in range(uint64(length)):
                tall[at + i] = data[a + i] + data[b + i] + data[c + i] + data[d + i]
        total = count * length
        if channels == 1:
            for i in range(total):
                grey[i] = 16 * tall[i]
        else:
            green, red = tall[1:], tall[2:]
            for i in range(total - 2):
                grey[i] = 2 * tall[i] + 9 * green[i] + 5 * red[i]
        e, f = grey[first * channels :], grey[second * channels :]
        g, h = grey[third * channels :], grey[fourth * channels :]
        for i in range(total - factor * channels + 1):
            tall[i] = e[i] + f[i] + g[i] + h[i] + 128
        means = flat[start * columns :]
        for i in range(count * columns):
            means[i] = tall[uint64(i) * pitch] >> 8


@helper
def _blocks(low: float, high: float, factor: int, limit: int) -> tuple[int, int]:
    """The first and the count of the blocks inside the frame that cover low..high."""
    last = limit // factor - 1
    first = min(max(int(low / factor) - 1, 0), last)
    return first, min(max(int(high / factor) + 1, first), last) - first + 1


@helper
def _blend(
    data: np.ndarray,
    width: int,
    height: int,
    start: tuple[float, float],
    step: tuple[float, float],
    out: np.ndarray,
) -> None:
    """Bilinear samples on a turned grid; the picture's edge repeats outward.

    `data` has a spare row and a spare byte after the picture, read with weight 0. The three loops
    are apart so that the first and the last vectorise.
    """
    side = len(out)
    x0, y0 = int(start[0] * 4096), int(start[1] * 4096)
    dx, dy = int(step[0] * 4096), int(step[1] * 4096)
    right, bottom = int32((width - 1) * 4096), int32((height - 1) * 4096)
    count = side * side
    xs, ys = np.empty(count, np.int32), np.empty(count, np.int32)
    for row in range(side):
        row_xs, row_ys = xs[row * side :], ys[row * side :]
        x, y = int32(x0 - row * dy), int32(y0 + row * dx)
        for i in range(side):
            row_xs[i], row_ys[i] = min(max(x, int32(0)), right), min(max(y, int32(0)), bottom)
            x, y = int32(x + dx), int32(y + dy)  # NEON cannot multiply in 64 bits
    quads = np.empty(count, np.uint32)
    for i in range(count):
        quads[i] = (ys[i] >> 12) * width + (xs[i] >> 12)
    for i in range(count):
        at = int64(quads[i])
        quads[i] = load_two(data, at) | load_two(data, at + width) << 16
    flat = np.frombuffer(out, np.uint8)
    for i in range(count):
        quad, across, down = int64(quads[i]), xs[i] >> 5 & 127, ys[i] >> 5 & 127
        upper = uint16((quad & 255) * (128 - across) + (quad >> 8 & 255) * across)
        lower = uint16((quad >> 16 & 255) * (128 - across) + (quad >> 24) * across)
        flat[i] = uint32(upper * (128 - down) + lower * down + 8192) >> 14


@helper
def _spread(count: int, margin: int, ratio: float, blocks: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel along one side: the block before it, and the 128ths that it lies beyond."""
    firsts, weights = np.empty(count, np.uint32), np.empty(count, np.uint16)
    for i in range(count):
        at = int(128 * min(max((i - margin + 0.5) * ratio - 0.5, 0), blocks - 1))
        firsts[i], weights[i] = at >> 7, at & 127
    return firsts, weights


_RASTER = (reads(uint8), int64, int64, int64, int64)


@export(*_RASTER, int64, reads(float64, 2), float64, int64)
def cut_patches(
    data: np.ndarray,
    width: int,
    height: int,
    stride: int,
    channels: int,
    reduction: int,
    places: np.ndarray,
    reach: float,
    side: int,
) -> np.ndarray:
    patches = np.empty((len(places), side, side), np.uint8)
    for index in range(len(places)):
        x, y = places[index, 0] / reduction, places[index, 1] / reduction
        step, lean = places[index, 2] / reduction * reach / side, radians(places[index, 3])
        factor = max(1, min(int(step), width, height))
        dx, dy = step * cos(lean), step * sin(lean)
        radius = (abs(dx) + abs(dy)) * side / 2
        left, columns = _blocks(x - radius, x + radius, factor, width)
        top, rows = _blocks(y - radius, y + radius, factor, height)
        blocks = np.zeros((rows + 2, columns), np.uint8)
        _reduce(data, stride, channels, left * factor, top * factor, factor, blocks[:rows])
        near = np.frombuffer(blocks, np.uint8)
        half = (side - 1) / 2
        start = (
            (x - half * (dx - dy)) / factor - left - 0.5,
            (y - half * (dx + dy)) / factor - top - 0.5,
        )
        _blend(near, columns, rows, start, (dx / factor, dy / factor), patches[index])
    return patches


@export(*_RASTER, float64, int64)
def shrink(
    data: np.ndarray, width: int, height: int, stride: int, channels: int, step: float, margin: int
) -> np.ndarray:
    factor = max(1, min(int(step), width, height))
    rows, columns = height // factor, width // factor
    blocks = np.empty((rows, columns), np.uint8)
    _reduce(data, stride, channels, 0, 0, factor, blocks)
    if step == factor and margin == 0:
        return blocks
    out = np.empty((int(height / step) + 2 * margin, int(width / step) + 2 * margin), np.uint8)
    tops, downs = _spread(out.shape[0], margin, step / factor, rows)
    lefts, weights = _spread(out.shape[1], margin, step / factor, columns)
    mixed = np.zeros(columns + 1, np.uint16)
    pairs = np.empty(out.shape[1], np.uint32)
    for row in range(out.shape[0]):
        upper, lower = blocks[tops[row]], blocks[min(int64(tops[row]) + 1, rows - 1)]
        for i in range(columns):
            mixed[i] = upper[i] * 128 + (int64(lower[i]) - int64(upper[i])) * int64(downs[row])
        for i in range(len(pairs)):
            pairs[i] = load_two(mixed, int64(lefts[i]))
        line = out[row]
        for i in range(len(line)):
            pair, across = int64(pairs[i]), int64(weights[i])
            line[i] = uint32((pair & 65535) * (128 - across) + (pair >> 16) * across + 8192) >> 14
    return out


@export(reads(uint8, 2), reads(uint8, 2), int64)
def find_changes(before: np.ndarray, after: np.ndarray, tolerance: int) -> np.ndarray:
    """The flat indices at which two pictures of one shape differ by more than `tolerance`.

    A dim picture is allowed less, so that its changes are not missed.
    """
    old, new = np.frombuffer(before, np.uint8), np.frombuffer(after, np.uint8)
    darkest, brightest = uint8(255), uint8(0)
    for i in range(len(old)):
        darkest, brightest = min(darkest, old[i]), max(brightest, old[i])
    limit = min(tolerance, int64(brightest - darkest) // _CONTRAST_OVER_TOLERANCE)
    changes, count = np.empty(len(old), np.int32), 0
    for i in range(len(old)):
        changes[uint64(count)] = i
        count += abs(int64(old[i]) - int64(new[i])) > limit
    return changes[:count]


@export(reads(uint8, 2), reads(uint8, 2))
def measure_change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How much two pictures differ, and how much the first would if it moved by a pixel.

    Each is a sum of absolute differences; the second is the mean of a move across and one down.
    """
    change, detail = 0, 0
    for row in range(len(before) - 1):
        line, below, later = before[row], before[row + 1], after[row]
        for i in range(len(line) - 1):
            change += abs(int32(line[i]) - int32(later[i]))
            detail += abs(int32(line[i]) - int32(line[i + 1]))
            detail += abs(int32(line[i]) - int32(below[i]))
    sums = np.empty(2, np.int64)
    sums[0], sums[1] = change, detail // 2
    return sums
