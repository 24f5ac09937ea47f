"""The papers' features and tree walk in plain loops, to check the kernels against."""

import numpy as np

CLOCKWISE = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
UNIFORM = [
    code
    for code in range(256)
    if sum((code >> bit & 1) != (code >> (bit + 1) % 8 & 1) for bit in range(8)) <= 2
]


def from_bits(bits):
    return int("".join(str(int(bit)) for bit in bits), 2)


def nearest_uniform(code):
    return min(UNIFORM, key=lambda other: (bin(code ^ other).count("1"), code ^ other))


def halve(picture):
    bell = np.exp(-(np.arange(-5, 6) ** 2) / 2)
    taps = np.rint(4096 * bell / bell.sum()).astype(np.int64)
    padded, side = np.pad(picture, 5, mode="edge"), len(picture) // 2
    half = np.empty((side, side), np.uint8)
    for y, x in np.ndindex(side, side):
        half[y, x] = (taps @ padded[2 * y : 2 * y + 11, 2 * x : 2 * x + 11] @ taps + 2**23) >> 24
    return half


def mblbp_values(patch, planes):
    pyramid = [patch, halve(patch), halve(halve(patch))]
    nearest = [nearest_uniform(code) for code in range(256)]
    values = [0]
    for level, size in planes:
        span = len(pyramid[level]) - 3 * size + 1
        for y, x in np.ndindex(span, span):
            blocks = pyramid[level][y : y + 3 * size, x : x + 3 * size]
            sums = blocks.reshape(3, size, 3, size).sum(axis=(1, 3))
            code = from_bits(sums[1 + dy, 1 + dx] >= sums[1, 1] for dy, dx in CLOCKWISE)
            values.append(nearest[code])
    return values


def patterns(face, y, x):
    """LBP, CBP and LDP at one pixel."""
    centre, ring = int(face[y, x]), [int(face[y + dy, x + dx]) for dy, dx in CLOCKWISE]
    pairs = [ring[n] >= ring[n + 4] for n in range(4)]
    kirsch = [abs(np.roll([5, 5, -3, -3, -3, -3, -3, 5], n) @ ring) for n in range(8)]
    return [
        from_bits(neighbour >= centre for neighbour in ring),
        from_bits([centre >= (sum(ring) + centre) / 9, *pairs]),
        from_bits(response >= sorted(kirsch)[-3] for response in kirsch),
    ]


def find_leaf(values, nodes, branch, window=0):
    while branch >= 0:
        first, second, low, high, inside, outside = nodes[branch]
        difference = int(values[window + first]) - int(values[window + second])
        branch = inside if low <= difference <= high else outside
    return ~branch
