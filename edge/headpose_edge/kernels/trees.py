"""The walk through the node table that `model/trees.py` describes."""

import numpy as np
from numba import int32, uint8, uint16, uint32

from .constants import FIRST, HIGH, INSIDE, LOW, SECOND
from .jit import export, reads


@export(reads(uint8), reads(int32), reads(int32), reads(int32, 2), reads(uint16, 2))
def sum_leaves(
    values: np.ndarray, windows: np.ndarray, roots: np.ndarray, nodes: np.ndarray, votes: np.ndarray
) -> np.ndarray:
    """Add up the votes of the leaves that each window reaches in each tree."""
    scores = np.zeros(votes.shape[1], np.int64)
    branches = np.empty(len(windows), np.int32)
    for root in roots:
        branches[:] = root
        walking = root >= 0
        # All windows step together, so that their chains of dependent loads overlap.
        while walking:
            walking = False
            for i in range(len(windows)):
                if branches[i] >= 0:
                    at = uint32(branches[i])
                    first = int32(values[uint32(windows[i] + nodes[at, FIRST])])
                    second = int32(values[uint32(windows[i] + nodes[at, SECOND])])
                    outside = (first - second < nodes[at, LOW]) | (first - second > nodes[at, HIGH])
                    branches[i] = nodes[at, uint32(INSIDE + outside)]
                    walking = True
        for branch in branches:
            for label in range(len(scores)):
                scores[label] += votes[uint32(~branch), label]
    return scores
