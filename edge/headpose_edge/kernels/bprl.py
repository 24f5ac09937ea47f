"""The run-length forest's patterns and statistics. `model/bprl.py` describes them."""

import numpy as np
from numba import int16, uint8, uint64

from .constants import OPERATORS, RING
from .jit import export, helper, reads

LDP_STRONGEST = 3


@helper
def _mark_strongest(responses: np.ndarray, codes: np.ndarray) -> None:
    """Set the bit of each response that is at least the third strongest, as the paper does."""
    stronger = np.empty(len(codes), np.uint8)
    for own in responses:
        stronger[:] = 0
        for other in responses:
            for i in range(len(codes)):
                stronger[i] += other[i] > own[i]
        for i in range(len(codes)):
            codes[i] = 2 * codes[i] + (stronger[i] < LDP_STRONGEST)


@export(reads(uint8, 2))
def pattern_planes(face: np.ndarray) -> np.ndarray:
    """LBP, CBP and LDP codes of the inner pixels, shape (operators, (side - 2)²)."""
    span = len(face) - 2
    count = span * span
    centres, ring = np.empty(count, np.int16), np.empty((8, count), np.int16)
    totals = np.zeros(count, np.int16)
    for row in range(span):
        for i in range(span):
            centres[uint64(row * span + i)] = face[row + 1, uint64(i + 1)]
        for n, (down, across) in enumerate(RING):
            pixels, line = face[row + down, across:], ring[n, row * span :]
            for i in range(span):
                line[i] = pixels[i]
    codes = np.zeros((len(OPERATORS), count), np.uint8)
    lbp, cbp = codes[0], codes[1]
    for n in range(8):
        for i in range(count):
            totals[i] += ring[n, i]
            lbp[i] = 2 * lbp[i] + (ring[n, i] >= centres[i])
    for i in range(count):
        cbp[i] = 8 * centres[i] >= totals[i]  # the centre against the mean of all nine
    for n in range(4):
        for i in range(count):
            cbp[i] = 2 * cbp[i] + (ring[n, i] >= ring[n + 4, i])
    responses = np.empty((8, count), np.int16)
    for n in range(8):
        before, here, after = ring[(n + 7) % 8], ring[n], ring[(n + 1) % 8]
        for i in range(count):
            # A Kirsch mask weighs three neighbours by 5 and the other five by -3.
            responses[n, i] = abs(int16(8 * (before[i] + here[i] + after[i]) - 3 * totals[i]))
    _mark_strongest(responses, codes[2])
    return codes


@export(reads(uint8, 2), reads(uint8, 3))
def run_planes(codes: np.ndarray, run_tables: np.ndarray) -> np.ndarray:
    """Each code's statistics, flat, in the order statistic, operator, pixel."""
    values = np.empty(len(run_tables) * codes.size, np.uint8)
    for statistic in range(len(run_tables)):
        for operator in range(len(codes)):
            plane = values[(statistic * len(codes) + operator) * codes.shape[1] :]
            for i in range(codes.shape[1]):
                plane[i] = run_tables[statistic, operator, codes[operator, i]]
    return values
