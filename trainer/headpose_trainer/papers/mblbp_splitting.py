"""Choosing a node's feature and interval by information gain.

A feature's value is its rank among the 58 uniform codes. Once each rank's classes are counted,
any interval's gain takes two rows of running totals. There are 1,711 intervals, though, so each
candidate gets a quick search that moves one bound at a time, and the winner gets the full one.
"""

import numpy as np
from numba import float64, int32, int64, uint8, uint32, uint64

from headpose_edge.kernels.constants import UNIFORM_CODES
from headpose_edge.kernels.jit import helper, kernel, reads, writes

N_RANKS = len(UNIFORM_CODES)
_RANKS = np.searchsorted(UNIFORM_CODES, np.arange(256)).astype(np.uint8)
_WIDTH = 16  # a row of counts: one for each class, and last, their sum
_SUM = _WIDTH - 1


@kernel(reads(uint8, 2), int64, writes(uint8, 2))
def store_ranks(codes: np.ndarray, start: int, ranks: np.ndarray) -> None:
    """Codes (samples, features) become columns of `ranks`, where each feature is one row."""
    for feature in range(codes.shape[1]):
        row = ranks[feature, start:]
        for sample in range(len(codes)):
            row[sample] = _RANKS[codes[sample, feature]]


@helper
def _count_below(
    ranks: np.ndarray,
    samples: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    below: np.ndarray,
) -> None:
    """Row r of `below` gets the weight of each class among the ranks under r."""
    flat = below.reshape(below.size)
    flat[:] = 0
    counts = flat[_WIDTH:]
    for i in range(len(samples)):
        at = uint64(ranks[samples[i]]) * uint64(_WIDTH)
        counts[at + uint64(labels[i])] += weights[i]
    for rank in range(N_RANKS):
        total = int32(0)
        for label in range(_WIDTH):
            total = int32(total + below[rank + 1, label])
        below[rank + 1, _SUM] = total
    for i in range(len(counts)):
        counts[i] += flat[i]


@helper
def _entropy(
    below: np.ndarray, low: int, end: int, n_classes: int, count_logs: np.ndarray
) -> float:
    """The children's entropies, each times its size. count_logs[n] is n log n."""
    first, last = np.uint64(low), np.uint64(end)
    inside = below[last, _SUM] - below[first, _SUM]
    entropy = count_logs[uint32(inside)] + count_logs[uint32(below[N_RANKS, _SUM] - inside)]
    for label in range(n_classes):
        inside = below[last, label] - below[first, label]
        entropy -= count_logs[uint32(inside)] + count_logs[uint32(below[N_RANKS, label] - inside)]
    return entropy


@helper
def _move_bound(
    below: np.ndarray,
    fixed: int,
    choices: np.ndarray,
    direction: int,
    n_classes: int,
    count_logs: np.ndarray,
) -> tuple[float, int]:
    """The best of the choices above (direction 1) or under (-1) the fixed bound."""
    best, best_bound, last_count = np.inf, fixed, -1
    for bound in choices:
        count = int(below[np.uint64(bound), _SUM])
        if (bound - fixed) * direction > 0 and count != last_count:
            last_count = count
            entropy = _entropy(below, min(fixed, bound), max(fixed, bound), n_classes, count_logs)
            if entropy < best:
                best, best_bound = entropy, bound
    return best, best_bound


@kernel(
    reads(uint8, 2),
    reads(uint32),
    reads(int64),
    reads(uint8),
    reads(int32),
    int64,
    reads(int32, 2),
    reads(int64),
    reads(int64),
    reads(float64),
)
def find_intervals(
    ranks: np.ndarray,
    samples: np.ndarray,
    bounds: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    candidates: np.ndarray,
    lows: np.ndarray,
    ends: np.ndarray,
    count_logs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's (feature, low, end), and whether low <= rank < end for each sample."""
    best = np.zeros((len(candidates), 3), np.int64)
    inside = np.zeros(len(samples), np.bool_)
    below = np.empty((N_RANKS + 1, _WIDTH), np.int32)
    for node in range(len(candidates)):
        own = slice(bounds[node], bounds[node + 1])
        own_samples, own_labels, own_weights = samples[own], labels[own], weights[own]
        least, winner = np.inf, candidates[node, 0]
        for feature in candidates[node]:
            _count_below(ranks[feature], own_samples, own_labels, own_weights, below)
            entropy, cut = _move_bound(below, lows[0], ends, 1, n_classes, count_logs)
            if len(lows) > 1:
                under, _ = _move_bound(below, cut, lows, -1, n_classes, count_logs)
                start = lows[min(int(np.searchsorted(lows, cut)), len(lows) - 1)]
                above, _ = _move_bound(below, start, ends, 1, n_classes, count_logs)
                entropy = min(under, above)
            if entropy < least:
                least, winner = entropy, feature

        _count_below(ranks[winner], own_samples, own_labels, own_weights, below)
        least = np.inf
        for low in lows:
            entropy, end = _move_bound(below, low, ends, 1, n_classes, count_logs)
            if entropy < least:
                least = entropy
                best[node, 0], best[node, 1], best[node, 2] = winner, low, end
        for i in range(bounds[node], bounds[node + 1]):
            inside[i] = best[node, 1] <= ranks[winner, samples[i]] < best[node, 2]
    return best, inside
