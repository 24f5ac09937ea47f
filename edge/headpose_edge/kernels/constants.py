"""What the kernels and their callers both need to know. It imports no numba.

A build is keyed on this folder's source, so a kernel takes constants from nowhere else.
"""

from enum import IntEnum

import numpy as np


class Output(IntEnum):
    """What an aligner or a pose stage gives for a patch. docs/model-format.md explains each."""

    FACING_X = 0
    FACING_Y = 1
    LEAN = 2
    SHIFT_X = 3
    SHIFT_Y = 4
    GROWTH = 5
    FACE = 6
    TRUST = 7


# The refined forest and the cascade.
LANES = 32  # numbers in a leaf, and in a vector
FULL_WEIGHT = 15  # of a code
MEAN_WEIGHT = 6
GROUP = 4  # trees of the cascade that vote between two checks of a window's score
STRIDE = 2  # pixels from one window to the next
MARGIN = 4  # window pixels beyond the frame's edge, for faces partly outside it

# The papers' forests.
FIRST, SECOND, LOW, HIGH, INSIDE, OUTSIDE = range(6)  # the columns of a node
# The row and column of each neighbour in a 3×3 pattern, from the most significant bit down.
RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
OPERATORS = ("LBP", "CBP", "LDP")
LEVELS = 3  # of the MB-LBP forest's pyramid
UNIFORM_CODES = np.array(
    [code for code in range(256) if (code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2],
    np.uint8,
)
