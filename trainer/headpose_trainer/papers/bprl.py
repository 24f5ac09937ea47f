"""Learning the binary-pattern run-length forest (method B).

The paper's patches are called windows here, and the 32×32 crop is the face.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from headpose_edge.kernels.constants import OPERATORS
from headpose_edge.kernels.loader import kernels
from headpose_edge.model.bprl import STATISTICS, BprlForest
from headpose_edge.model.trees import CERTAIN

from ..classes import Classes
from ..datasets import Photo
from .augment import plan_crops
from .bprl_splitting import N_THRESHOLDS, find_differences
from .options import BprlOptions
from .trees import Level, Tree, grow_forest, grow_tree

SIDE = 32
WINDOW = 16
FACES_A_TREE = 3_000
WINDOWS_A_FACE = 10

_SPAN = SIDE - 2
_AREA = _SPAN * _SPAN
_THRESHOLD_SETS = 8  # for each operator at each depth; a test takes one of them


class BprlLearner:
    """Reads the photos' run statistics once; `fit` then learns from any subset of the photos."""

    def __init__(
        self, photos: Sequence[Photo], classes: Classes, options: BprlOptions, seed: int
    ) -> None:
        self.classes, self.options, self.seed = classes, options, seed
        self.crops = plan_crops(photos, classes, options, np.random.default_rng(seed))
        self.run_tables = make_run_tables(options.runs)
        self.values = np.empty(
            (len(self.crops), len(STATISTICS) * len(OPERATORS) * _AREA), np.uint8
        )
        self.crops.cut(SIDE, self._take)

    def fit(self, chosen: np.ndarray) -> BprlForest:
        """`chosen` is a mask of the photos."""
        options = self.options
        return BprlForest(
            side=SIDE,
            window=WINDOW,
            stride=options.stride,
            min_share=round(options.pmax * CERTAIN),
            run_tables=self.run_tables,
            **grow_forest(self._grow, self.crops, chosen, self.classes, options.trees, self.seed),
        )

    def _take(self, rows: slice, faces: list[np.ndarray]) -> None:
        self.values[rows] = [
            kernels.run_planes(kernels.pattern_planes(face), self.run_tables) for face in faces
        ]

    def _grow(
        self, labels: np.ndarray, rows: np.ndarray, n_classes: int, rng: np.random.Generator
    ) -> Tree:
        options, drawn = self.options, rng.choice(rows, FACES_A_TREE)
        values = self.values[drawn].ravel()  # a copy that fits the processor's cache
        faces = np.arange(FACES_A_TREE).repeat(WINDOWS_A_FACE)
        corners = faces * self.values.shape[1] + _draw_pixels(SIDE - WINDOW + 1, faces.shape, rng)
        labels = labels[drawn][faces]

        def split(level: Level) -> tuple[np.ndarray, np.ndarray]:
            statistic = int(level.depth >= options.depth / 2)
            n_tests = -(-options.candidates * min(level.depth + 1, options.depth) // options.depth)
            shape = (len(level.bounds) - 1, n_tests)
            planes = _AREA * (statistic * len(OPERATORS) + np.arange(len(OPERATORS)))
            set_planes = planes.repeat(_THRESHOLD_SETS)
            # Thresholds are differences met in the data, since the statistics are far from even.
            pairs = _draw_pixels(WINDOW - 2, (2, len(set_planes), N_THRESHOLDS), rng)
            first, second = values[
                rng.choice(corners, pairs.shape[1:]) + set_planes[:, None] + pairs
            ]
            thresholds = np.sort(first.astype(np.int64) - second)
            sets = rng.integers(len(set_planes), size=shape)
            pixels = set_planes[sets] + _draw_pixels(WINDOW - 2, (2, *shape), rng)
            return find_differences(
                values,
                corners[level.samples],
                level.bounds,
                labels[level.samples],
                np.stack([*pixels, sets], axis=2).astype(np.uint32),
                thresholds,
                options.gain == "printed",
                options.min_child,
            )

        weights = np.ones(len(faces), np.int32)
        return grow_tree(split, labels, weights, n_classes, options.depth, options.min_samples)


def make_run_tables(layout: str) -> np.ndarray:
    """Each code's long-run and short-run emphasis, scaled so that the largest is 255."""
    tables = np.zeros((len(STATISTICS), len(OPERATORS), 256))
    for operator, n_bits in enumerate((8, 5, 8)):
        for code in range(2**n_bits):
            rows = _lay_out(f"{code:0{n_bits}b}", layout)
            runs = np.array([len(list(run)) for row in rows for _, run in groupby(row)], float)
            tables[:, operator, code] = np.mean(runs**2), np.mean(runs**-2)
    return np.rint(255 * tables / tables.max(axis=2, keepdims=True)).astype(np.uint8)


def _lay_out(bits: str, layout: str) -> list[str]:
    if layout == "string":
        return [bits]
    if len(bits) == 5:
        # CBP: each opposite pair has a bit, which one end holds and the other end negates.
        centre, bits = bits[0], bits[1:] + bits[1:].translate(str.maketrans("01", "10"))
    else:
        centre = "1"  # the centre is at least itself
    return [bits[:3], bits[7] + centre + bits[3], bits[6:3:-1]]


def _draw_pixels(span: int, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Offsets into a plane, within the square of `span` at its top left."""
    offsets = (np.arange(span)[:, None] * _SPAN + np.arange(span)).ravel()
    return rng.choice(offsets, shape)
