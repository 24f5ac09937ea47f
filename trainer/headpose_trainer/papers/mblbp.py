"""Learning the MB-LBP forest (method A, doi:10.1371/journal.pone.0180792)."""

from collections.abc import Sequence

import numpy as np

from headpose_edge.kernels.constants import LEVELS, UNIFORM_CODES
from headpose_edge.kernels.loader import kernels
from headpose_edge.model.mblbp import MblbpForest, plane_spans

from ..classes import Classes
from ..datasets import Photo
from .augment import plan_crops
from .mblbp_splitting import find_intervals, store_ranks
from .options import MblbpOptions
from .trees import Level, Tree, grow_forest, grow_tree

SIDE = 108
POOL_DRAWS = 16_384
MAX_MATRIX_BYTES = 2**30


class MblbpLearner:
    """Reads the photos' features once; `fit` then learns from any subset of the photos."""

    def __init__(
        self, photos: Sequence[Photo], classes: Classes, options: MblbpOptions, seed: int
    ) -> None:
        self.classes, self.options, self.seed = classes, options, seed
        rng = np.random.default_rng(seed)
        self.crops = plan_crops(photos, classes, options, rng)
        self.planes = _list_planes(options)
        draws = _draw_features(self.planes, options.variant != "ol", rng)
        # `features` are indices into the planes' values; `pool` draws from them with repeats.
        self.features, self.pool = _limit_pool(draws, MAX_MATRIX_BYTES // len(self.crops))
        self.ranks = np.empty((len(self.features), len(self.crops)), np.uint8)
        self.crops.cut(SIDE, self._take)

    def fit(self, chosen: np.ndarray) -> MblbpForest:
        """`chosen` is a mask of the photos."""
        tables = grow_forest(
            self._grow, self.crops, chosen, self.classes, self.options.trees, self.seed
        )
        return MblbpForest(side=SIDE, planes=self.planes, **tables)

    def _take(self, rows: slice, patches: list[np.ndarray]) -> None:
        codes = np.array(
            [kernels.uniform_planes(patch, self.planes).take(self.features) for patch in patches]
        )
        store_ranks(codes, rows.start, self.ranks)

    def _grow(
        self, labels: np.ndarray, rows: np.ndarray, n_classes: int, rng: np.random.Generator
    ) -> Tree:
        weights = np.bincount(rng.choice(rows, len(rows)), minlength=len(labels)).astype(np.int32)
        counts = np.arange(len(rows) + 1)
        count_logs = counts * np.log2(np.maximum(counts, 1))
        lows, ends = _list_bounds(self.options)

        def split(level: Level) -> tuple[np.ndarray, np.ndarray]:
            shape = (len(level.bounds) - 1, self.options.candidates)
            best, inside = find_intervals(
                self.ranks,
                level.samples,
                level.bounds,
                labels[level.samples],
                weights[level.samples],
                n_classes,
                rng.choice(self.pool, shape),
                lows,
                ends,
                count_logs,
            )
            feature, low, end = best.T
            tests = [self.features[feature], 0 * low, UNIFORM_CODES[low], UNIFORM_CODES[end - 1]]
            return np.column_stack(tests), inside

        options = self.options
        return grow_tree(split, labels, weights, n_classes, options.depth, options.min_samples)


def _list_planes(options: MblbpOptions) -> np.ndarray:
    sizes = (1,) if options.variant == "conventional-lbp" else options.block_sizes
    planes = np.array([(level, size) for level in range(LEVELS) for size in sizes], np.int32)
    return planes[plane_spans(SIDE, planes) > 0]


def _draw_features(planes: np.ndarray, on_grid: bool, rng: np.random.Generator) -> np.ndarray:
    """A plane first and then a position in it, or large blocks would hardly ever be tried."""
    spans = plane_spans(SIDE, planes)
    starts = 1 + np.cumsum(spans**2) - spans**2
    plane = rng.integers(len(planes), size=POOL_DRAWS)
    step = planes[plane, 1] if on_grid else 1
    y, x = step * rng.integers((spans[plane] - 1) // step + 1, size=(2, POOL_DRAWS))
    return starts[plane] + y * spans[plane] + x


def _limit_pool(draws: np.ndarray, max_features: int) -> tuple[np.ndarray, np.ndarray]:
    first_seen = np.sort(np.unique(draws, return_index=True)[1])
    if len(first_seen) > max_features:
        draws = draws[: first_seen[max_features]]
    features, pool = np.unique(draws, return_inverse=True)
    return features, pool.astype(np.int32)


def _list_bounds(options: MblbpOptions) -> tuple[np.ndarray, np.ndarray]:
    """The ranks at which an interval may begin, and those that it may end before."""
    lows = ends = np.arange(len(UNIFORM_CODES) + 1)
    if options.whole_tau:
        powers = 2 ** np.arange(9)
        lows = np.searchsorted(UNIFORM_CODES, powers, side="right")
        ends = np.searchsorted(UNIFORM_CODES, powers, side="left")
    if options.variant.startswith("conventional"):
        lows = np.array([0])
    return lows.astype(np.int64), ends.astype(np.int64)
