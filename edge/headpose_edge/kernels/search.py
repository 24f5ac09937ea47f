"""The cascade's scan of one picture, and from its windows to places in the frame."""

from math import exp

import numpy as np
from numba import float64, int8, int32, int64, uint8, uint32

from .constants import GROUP, LANES, MARGIN, STRIDE
from .jit import export, helper, reads
from .lanes import at_least, first_lane, load, store
from .votes import GROUPS_IN_RUNS, add_votes

_HANDICAP = 12  # votes taken back for each unit of slack, when levels are compared
_VOTES_PER_FOLD = 130  # these many more make a window e times as likely
_HITS_PER_PLACE = 15


@helper
def _scan_runs(
    planes: np.ndarray,
    width: int,
    rows: int,
    columns: int,
    offsets: np.ndarray,
    votes: np.ndarray,
    floors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The corners and scores of the windows that pass. A run is a vector of neighbours in a row."""
    count = rows * -(-columns // LANES)
    starts, lanes = np.empty(count, np.int64), np.empty(count, np.int64)  # a bit for each live one
    totals, alive = np.zeros(count * LANES, np.int16), 0
    for row in range(rows):
        for column in range(0, columns, LANES):
            starts[alive] = (row * width + column) * STRIDE
            lanes[alive] = (1 << min(columns - column, LANES)) - 1
            alive += 1
    for group in range(len(floors)):
        t, floor, kept = group * GROUP, min(max(floors[group], -32768), 32767), 0
        a, b, c, d = offsets[t], offsets[t + 1], offsets[t + 2], offsets[t + 3]
        for run in range(alive):
            at, total = starts[run], load(totals, run * LANES)
            total = add_votes(total, votes, t * 256, planes, at + a)
            total = add_votes(total, votes, t * 256 + 256, planes, at + b)
            total = add_votes(total, votes, t * 256 + 512, planes, at + c)
            total = add_votes(total, votes, t * 256 + 768, planes, at + d)
            live = lanes[run] & at_least(total, floor)
            starts[uint32(kept)], lanes[uint32(kept)] = at, live
            store(totals, kept * LANES, total)
            kept += live != 0
        alive = kept
    corners, scores = np.empty(alive * LANES, np.uint32), np.empty(alive * LANES, np.int32)
    count = 0
    for run in range(alive):
        live = lanes[run]
        while live:
            lane = first_lane(live)
            corners[uint32(count)] = starts[run] + lane * STRIDE
            scores[uint32(count)] = totals[uint32(run * LANES + lane)]
            live, count = live & (live - 1), count + 1
    return corners[:count], scores[:count]


@helper
def _scan_survivors(
    planes: np.ndarray,
    offsets: np.ndarray,
    votes: np.ndarray,
    floors: np.ndarray,
    first: int,
    corners: np.ndarray,
    scores: np.ndarray,
) -> int:
    """All live windows meet each group of trees together, so no branch depends on a code."""
    codes, tables = np.frombuffer(planes, np.uint8), np.frombuffer(votes, np.int8)
    alive = len(corners)
    for group in range(first, len(floors)):
        if alive == 0:
            break
        t, floor, kept = group * GROUP, floors[group], 0
        a, b = codes[offsets[t] :], codes[offsets[t + 1] :]
        c, d = codes[offsets[t + 2] :], codes[offsets[t + 3] :]
        table = tables[t * 256 :]
        for i in range(alive):
            at = corners[i]
            score = scores[i] + table[a[at]] + table[256 + b[at]]
            score += table[512 + c[at]] + table[768 + d[at]]
            corners[uint32(kept)], scores[uint32(kept)] = at, score
            kept += score >= floor
        alive = kept
    return alive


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
    """Left, top and the score above the last floor, for each window that passes."""
    rows = max((planes.shape[1] // width - side) // STRIDE + 1, 0)
    columns = max((width - side) // STRIDE + 1, 0)
    offsets, limits = np.empty(len(trees), np.int64), np.empty(len(floors), np.int64)
    for t in range(len(trees)):
        offsets[t] = trees[t, 0] * planes.shape[1] + trees[t, 2] * width + trees[t, 1]
    for group in range(len(floors)):
        limits[group] = floors[group] - slack * spreads[group]
    # A run reads past its last window, into the two rows of a plane that hold no codes.
    done = min(GROUPS_IN_RUNS, len(limits)) if 2 * width >= LANES * STRIDE else 0
    corners, scores = _scan_runs(planes, width, rows, columns, offsets, votes, limits[:done])
    alive = _scan_survivors(planes, offsets, votes, limits, done, corners, scores)
    hits = np.empty((alive, 3), np.int32)
    for i in range(alive):
        hits[i, 0], hits[i, 1] = corners[i] % width, corners[i] // width
        hits[i, 2] = scores[i] - limits[-1]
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
