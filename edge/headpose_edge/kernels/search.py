"""The cascade's scan of one picture, and from its windows to places in the frame."""

from math import exp

import numpy as np
from numba import float64, int8, int32, int64, uint8, uint32

from .constants import GROUP, MARGIN, STRIDE
from .jit import export, reads

_HANDICAP = 12  # votes taken back for each unit of slack, when levels are compared
_VOTES_PER_FOLD = 130  # these many more make a window e times as likely
_HITS_PER_PLACE = 15


@export(
    reads(uint8, 2),
    int64,
    int64,
    reads(uint8, 2),
    reads(int8, 2),
    reads(int32),
    reads(int64),
    int64,
)
def scan_windows(
    planes: np.ndarray,
    width: int,
    side: int,
    trees: np.ndarray,
    votes: np.ndarray,
    floors: np.ndarray,
    spreads: np.ndarray,
    slack: int,
) -> np.ndarray:
    """All live windows meet each group of trees together, so no branch depends on a code."""
    rows = max((planes.shape[1] // width - side) // STRIDE + 1, 0)
    columns = max((width - side) // STRIDE + 1, 0)
    alive = rows * columns
    corners, scores = np.empty(alive, np.uint32), np.zeros(alive, np.int32)
    for row in range(rows):
        for column in range(columns):
            corners[row * columns + column] = (row * width + column) * STRIDE
    for group in range(len(floors)):
        if alive == 0:
            break
        t, floor = group * GROUP, floors[group] - slack * spreads[group]
        a = planes[trees[t, 0], int64(trees[t, 2]) * width + int64(trees[t, 1]) :]
        b = planes[trees[t + 1, 0], int64(trees[t + 1, 2]) * width + int64(trees[t + 1, 1]) :]
        c = planes[trees[t + 2, 0], int64(trees[t + 2, 2]) * width + int64(trees[t + 2, 1]) :]
        d = planes[trees[t + 3, 0], int64(trees[t + 3, 2]) * width + int64(trees[t + 3, 1]) :]
        a_votes, b_votes, c_votes, d_votes = votes[t], votes[t + 1], votes[t + 2], votes[t + 3]
        kept = 0
        for i in range(alive):
            at = corners[i]
            score = scores[i] + a_votes[a[at]] + b_votes[b[at]] + c_votes[c[at]] + d_votes[d[at]]
            corners[uint32(kept)], scores[uint32(kept)] = at, score
            kept += score >= floor
        alive = kept
    hits = np.empty((alive, 3), np.int32)
    for i in range(alive):
        hits[i, 0], hits[i, 1] = corners[i] % width, corners[i] // width
        hits[i, 2] = scores[i] - floors[-1] + slack * spreads[-1]
    return hits


@export(reads(int32, 2), float64, int64, float64, int64)
def place_windows(
    windows: np.ndarray, step: float, side: int, face_pixels: float, slack: int
) -> np.ndarray:
    """Centre x, centre y, size and weight."""
    hits = np.empty((len(windows), 4))
    for i in range(len(windows)):
        hits[i, 0] = (windows[i, 0] + side / 2 - MARGIN) * step
        hits[i, 1] = (windows[i, 1] + side / 2 - MARGIN) * step
        hits[i, 2] = face_pixels * step
        hits[i, 3] = exp(min(max((windows[i, 2] - _HANDICAP * slack) / _VOTES_PER_FOLD, -30), 30))
    return hits


@export(reads(float64, 2), int64)
def merge_hits(hits: np.ndarray, limit: int) -> np.ndarray:
    """Average each strong hit with its weaker neighbours, and keep the best supported."""
    order = np.argsort(-hits[:, 3], kind="mergesort")[: limit * _HITS_PER_PLACE]
    leaders = np.empty(min(len(order), limit), np.int64)
    sums = np.zeros((len(leaders), 4))
    count = 0
    for hit in order:
        cluster = 0
        while cluster < count:
            leader = leaders[cluster]
            distance = max(abs(hits[hit, 0] - hits[leader, 0]), abs(hits[hit, 1] - hits[leader, 1]))
            if distance < 0.22 * hits[leader, 2] and 0.7 < hits[hit, 2] / hits[leader, 2] < 1.4:
                break
            cluster += 1
        if cluster == len(leaders):
            continue
        if cluster == count:
            leaders[cluster] = hit
            count += 1
        for i in range(3):
            sums[cluster, i] += hits[hit, i] * hits[hit, 3]
        sums[cluster, 3] += hits[hit, 3]
    places = np.zeros((count, 4))
    for rank, cluster in enumerate(np.argsort(-sums[:count, 3], kind="mergesort")):
        for i in range(3):
            places[rank, i] = sums[cluster, i] / sums[cluster, 3]
    return places
