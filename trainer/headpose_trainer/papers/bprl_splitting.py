"""Choosing a node's two pixels and threshold by the variance of the class index."""

import numpy as np
from numba import boolean, float64, int64, uint8, uint32, uint64

from headpose_edge.kernels.jit import helper, kernel, reads

N_THRESHOLDS = 20

# A bin's count, sum of labels and sum of squared labels share one integer, so a window costs one
# addition. 30,000 windows with labels up to 8 fit these fields.
_FIELD = 20
_MASK = (1 << _FIELD) - 1
_BLOCK = 32  # windows that meet every test while they are in the processor's cache


@helper
def _fill_bins(
    values: np.ndarray,
    corners: np.ndarray,
    tallies: np.ndarray,
    pool: np.ndarray,
    n_exceeded: np.ndarray,
    bins: np.ndarray,
) -> None:
    for test in range(len(pool)):
        first, second, row = pool[test, 0], pool[test, 1], pool[test, 2]
        for i in range(len(corners)):
            difference = (
                int64(values[uint64(corners[i] + first)]) - values[uint64(corners[i] + second)]
            )
            bins[test, n_exceeded[row, uint64(difference + 255)]] += tallies[i]


@helper
def _gain(inside: int, total: int, as_printed: bool) -> float:
    """The spread between the children's means, less the spread within the children."""
    count = total & _MASK
    mean = (total >> _FIELD & _MASK) / count
    gain = 0.0
    for child in (inside, total - inside):
        size, label_sum, square_sum = child & _MASK, child >> _FIELD & _MASK, child >> 2 * _FIELD
        child_mean = label_sum / size
        squares = square_sum - label_sum * child_mean
        gain += (child_mean - mean) ** 2 - (squares * size if as_printed else squares) / count
    return gain


@kernel(
    reads(uint8),
    reads(int64),
    reads(int64),
    reads(uint8),
    reads(uint32, 3),
    reads(int64, 2),
    boolean,
    float64,
)
def find_differences(
    values: np.ndarray,
    corners: np.ndarray,
    bounds: np.ndarray,
    labels: np.ndarray,
    candidates: np.ndarray,
    thresholds: np.ndarray,
    as_printed: bool,
    min_child: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's test, and whether each window passes it.

    A candidate is two offsets from a window's corner, and a row of the rising `thresholds`. Each
    child must get the share `min_child`, since this gain is highest for a few extreme windows.
    """
    n_exceeded = np.zeros((len(thresholds), 512), np.uint8)
    for row in range(len(thresholds)):
        for threshold in thresholds[row]:
            n_exceeded[row, threshold + 256 :] += uint8(1)
    indices = labels.astype(np.int64)
    tallies = 1 | indices << _FIELD | indices * indices << 2 * _FIELD
    tests = np.zeros((len(candidates), 4), np.int64)
    inside = np.zeros(len(corners), np.bool_)
    bins = np.empty((candidates.shape[1], N_THRESHOLDS + 1), np.int64)
    for node in range(len(candidates)):
        pool = candidates[node]
        bins[:] = 0
        for start in range(bounds[node], bounds[node + 1], _BLOCK):
            block = slice(start, min(start + _BLOCK, bounds[node + 1]))
            _fill_bins(values, corners[block], tallies[block], pool, n_exceeded, bins)

        total, best = bins[0].sum(), -np.inf
        count = total & _MASK
        least = max(int(count * min_child), 1)
        for test in range(len(pool)):
            above = 0
            for step in range(N_THRESHOLDS, 0, -1):
                above += bins[test, step]
                if bins[test, step] and least <= above & _MASK <= count - least:
                    gain = _gain(above, total, as_printed)
                    if gain > best:
                        best = gain
                        tests[node, 0], tests[node, 1] = pool[test, 0], pool[test, 1]
                        tests[node, 2], tests[node, 3] = (
                            thresholds[pool[test, 2], step - 1] + 1,
                            255,
                        )
        for i in range(bounds[node], bounds[node + 1]):
            window = values[corners[i] :]
            difference = int64(window[tests[node, 0]]) - int64(window[tests[node, 1]])
            inside[i] = difference >= tests[node, 2]
    return tests, inside
