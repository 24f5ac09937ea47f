"""The node table and traversal that both papers' forests share.

A forest turns a patch into flat planes of byte values. A node then takes one of two branches:

    inside   if low <= values[first] - values[second] <= high
    outside  otherwise

A branch that is negative, ~n, ends at leaf n. A test of one value alone sets `second` to an entry
that is always zero.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..kernels.constants import INSIDE, LOW
from ..kernels.loader import kernels
from .stage import ClassStage, Verdict, require, require_range, require_table

CERTAIN = 10_000  # a leaf's share of 100%
MAX_CLASSES = 16
MAX_DEPTH = 24
MAX_TREES = 1000


@dataclass(frozen=True, eq=False)
class TreeStage(ClassStage):
    """Trees for yaw classes, and others for pitch classes if those were learned."""

    pitch_centres: np.ndarray  # int16 tenths of a degree, rising; empty if not learned
    yaw_roots: np.ndarray  # int32, a branch for each tree
    pitch_roots: np.ndarray
    nodes: np.ndarray  # int32 (n_nodes, 6)
    leaves: np.ndarray  # uint16 (n_leaves, most classes): each class's share of CERTAIN

    def read_values(self, patch: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def weigh_leaves(self) -> np.ndarray:
        """What each leaf adds to the scores: uint16, shaped as `leaves`."""
        raise NotImplementedError

    def list_windows(self) -> np.ndarray:
        """The offsets into the values at which every tree is run."""
        return np.zeros(1, np.int32)

    def scores(self, patch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Integer scores of the yaw classes and of the pitch classes."""
        if patch.shape != (self.side, self.side) or patch.dtype != np.uint8:
            raise InputError(f"the patch must be uint8 grey, {self.side}×{self.side}")
        values = self.read_values(np.ascontiguousarray(patch))
        yaw, pitch = (
            kernels.sum_leaves(values, self._windows, roots, self.nodes, self._votes)
            for roots in (self.yaw_roots, self.pitch_roots)
        )
        return yaw[: len(self.yaw_centres)], pitch[: len(self.pitch_centres)]

    def classify(self, patch: np.ndarray) -> Verdict:
        yaw, pitch = (scores.tolist() for scores in self.scores(patch))
        return Verdict(
            _winner(yaw, self.yaw_centres),
            _winner(pitch, self.pitch_centres),
            max(yaw) / max(sum(yaw), 1),
        )

    def describe(self) -> str:
        parts = [
            f"{len(roots)} trees for {angle} {' '.join(f'{centre / 10:g}' for centre in centres)}"
            for angle, roots, centres in self._angles()
            if len(roots)
        ]
        return f"{'; '.join(parts)}; {len(self.nodes):,} nodes; {self.side}×{self.side} face"

    def check_trees(self, n_values: int) -> None:
        require_table("nodes", self.nodes, np.int32, None, 6)
        for angle, roots, centres in self._angles():
            require_table(f"{angle}_roots", roots, np.int32, None)
            require_table(f"{angle}_centres", centres, np.int16, None)
            require_range(f"{angle}_centres", centres, -1800, 1800)
            require((np.diff(centres) > 0).all(), f"{angle}_centres must rise")
            require(
                (2 <= len(centres) <= MAX_CLASSES and 1 <= len(roots) <= MAX_TREES)
                or (angle == "pitch" and len(centres) == len(roots) == 0),
                f"{angle} needs 2 to {MAX_CLASSES} classes and 1 to {MAX_TREES} trees",
            )
        n_classes = max(len(self.yaw_centres), len(self.pitch_centres))
        require_table("leaves", self.leaves, np.uint16, None, n_classes)
        require_range("leaves", self.leaves, 0, CERTAIN)
        last_value = n_values - 1 - int(self._windows.max())
        require_range("a node's position", self.nodes[:, :LOW], 0, last_value)
        require_range("a node's bound", self.nodes[:, LOW:INSIDE], -255, 255)
        reached = np.concatenate([self.yaw_roots, self.pitch_roots])
        for branches in (reached, self.nodes[:, INSIDE:]):
            require_range("a branch", branches, -len(self.leaves), len(self.nodes) - 1)
        # Every walk ends within MAX_DEPTH steps, which also rules out loops.
        for _ in range(MAX_DEPTH):
            level = np.zeros(len(self.nodes), bool)
            level[reached[reached >= 0]] = True
            reached = self.nodes[level, INSIDE:]
        require((reached < 0).all(), f"a tree loops, or is deeper than {MAX_DEPTH}")

    def _angles(self) -> list[tuple[str, np.ndarray, np.ndarray]]:
        return [
            ("yaw", self.yaw_roots, self.yaw_centres),
            ("pitch", self.pitch_roots, self.pitch_centres),
        ]

    @cached_property
    def _votes(self) -> np.ndarray:
        return self.weigh_leaves()

    @cached_property
    def _windows(self) -> np.ndarray:
        return self.list_windows()


def _winner(scores: list[int], centres: np.ndarray) -> float | None:
    return int(centres[scores.index(max(scores))]) / 10 if any(scores) else None
