"""The MB-LBP forest's uniform codes on a Gaussian pyramid.

The 16-bit sums of `features` cannot hold this method's 36×36 blocks, so the sums here come from an
integral image.
"""

import numpy as np
from numba import int32, uint8, uint32, uint64

from .constants import LEVELS, RING, UNIFORM_CODES
from .jit import export, helper, reads

# σ = 1, in 4096ths. The outermost pair of the 11 taps rounds to zero.
GAUSSIAN = (1, 18, 221, 991, 1634, 991, 221, 18, 1)
# The nearest uniform code by Hamming distance; a tie changes the less significant bits.
NEAREST_UNIFORM = np.array(
    [
        code ^ min(((code ^ UNIFORM_CODES).tolist()), key=lambda flips: (flips.bit_count(), flips))
        for code in range(256)
    ],
    np.uint8,
)


@helper
def _halve(picture: np.ndarray) -> np.ndarray:
    """The next level of the pyramid. The picture's edge repeats outward."""
    side, reach = len(picture), len(GAUSSIAN) // 2
    half = np.empty((side // 2, side // 2), np.uint8)
    line = np.empty(side + 2 * reach, np.uint32)
    inner = line[reach:]
    for row in range(len(half)):
        line[:] = 0
        for tap, weight in enumerate(GAUSSIAN):
            pixels = picture[min(max(2 * row + tap - reach, 0), side - 1)]
            for i in range(side):
                inner[i] += uint32(weight * pixels[i])
        line[:reach] = inner[0]
        inner[side:] = inner[side - 1]
        for i in range(len(half)):
            total = 1 << 23
            for tap in range(len(GAUSSIAN)):
                total += GAUSSIAN[tap] * line[uint64(2 * i + tap)]
            half[row, i] = total >> 24
    return half


@helper
def _integrate(picture: np.ndarray) -> np.ndarray:
    """Flat sums of all that is above and left of each corner, in rows one longer than the side."""
    width = len(picture) + 1
    integral = np.zeros(width * width, np.int32)
    for row in range(len(picture)):
        above, here = integral[row * width + 1 :], integral[(row + 1) * width + 1 :]
        running = 0
        for i in range(len(picture)):
            running += picture[row, i]
            here[i] = above[i] + running
    return integral


@helper
def _fill_plane(integral: np.ndarray, width: int, size: int, span: int, out: np.ndarray) -> None:
    count = (span - 1) * width + span
    sums = np.empty(count + 2 * size * (width + 1), np.int32)
    right, below, far = integral[size:], integral[size * width :], integral[size * (width + 1) :]
    for i in range(len(sums)):
        sums[i] = far[i] - right[i] - below[i] + integral[i]
    centres = sums[size * (width + 1) :]
    codes = np.zeros(count, np.uint8)
    for down, across in RING:
        neighbours = sums[size * (down * width + across) :]
        for i in range(count):
            codes[i] = 2 * codes[i] + (neighbours[i] >= centres[i])
    for row in range(span):
        raw, uniform = codes[row * width :], out[row * span :]
        for i in range(span):
            uniform[i] = NEAREST_UNIFORM[raw[i]]


@export(reads(uint8, 2), reads(int32, 2))
def uniform_planes(patch: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """A zero, then each plane's uniform codes, placed by the top left pixel of their blocks."""
    starts = np.ones(len(planes) + 1, np.int64)
    for plane in range(len(planes)):
        span = (len(patch) >> planes[plane, 0]) - 3 * planes[plane, 1] + 1
        starts[plane + 1] = starts[plane] + span * span
    values = np.zeros(starts[-1], np.uint8)
    picture = patch.copy()
    for level in range(LEVELS):
        if level:
            picture = _halve(picture)
        integral = _integrate(picture)
        for plane in range(len(planes)):
            if planes[plane, 0] == level:
                size = planes[plane, 1]
                span = len(picture) - 3 * size + 1
                _fill_plane(integral, len(picture) + 1, size, span, values[starts[plane] :])
    return values
