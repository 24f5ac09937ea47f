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

from ..kernels.loader import kernels
from .stage import require_number, require_range, require_table

MAX_BLOCK = 5  # eight differences of block sums must add up within 16 bits


def require_trees_fit(
    side: int, reach_percent: int, block_sizes: np.ndarray, trees: np.ndarray
) -> None:
    """Check that one-level trees, each a plane, x and y, read only inside their patch."""
    require_number("side", side, 16, 128)
    require_number("reach_percent", reach_percent, 20, 200)
    require_table("block_sizes", block_sizes, np.int32, None)
    require_number("the count of block sizes", len(block_sizes), 1, 8)
    require_range("block_sizes", block_sizes, 1, MAX_BLOCK)
    require_range("a tree's plane", trees[..., 0], 0, len(block_sizes) - 1)
    require_range("a tree's far corner", trees[..., 1:] + 3 * block_sizes[trees[..., :1]], 0, side)


def code_planes(picture: np.ndarray, block_sizes: np.ndarray) -> np.ndarray:
    """Codes, shape (block sizes, pixels)."""
    return kernels.code_planes(picture.ravel(), picture.shape[1], block_sizes)


def weighted_code_planes(patches: np.ndarray, block_sizes: np.ndarray) -> np.ndarray:
    """Weight × 256 + code for square patches, shape (patches, block sizes × pixels).

    The weight is the nine blocks' contrast beside the patch's mean at that block size, so that
    edges count, and the random codes of flat skin and sensor noise do not.
    """
    side = patches.shape[1]
    return kernels.weighted_code_planes(patches.reshape(-1, side * side), side, block_sizes)
