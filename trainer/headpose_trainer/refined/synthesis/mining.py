"""Finding what the stages mistake for faces, and keeping the hardest of it."""

from dataclasses import replace
from functools import partial
from itertools import groupby
from math import ceil

import numpy as np
from scipy.special import expit

from headpose_edge.model.cascade import Cascade
from headpose_edge.model.refined import RefinedForest
from headpose_edge.vision.pipeline import is_apart
from headpose_edge.vision.reading import Place, Reading, read
from headpose_edge.vision.sampling import as_raster, cut_patches
from headpose_edge.vision.search import CascadeSearch
from headpose_edge.vision.settings import VisionSettings

from ...workers import run_all
from .sampler import Jitter, Sampler
from .scenes import Scene, Scenes
from .tiles import TileSet

_CONTEXT = 1.2  # a tile's side over a patch's
_DETAIL = 1.4  # a tile's pixels for one of a patch, as a face's tile has
_MOST_FROM_A_SCENE = 20
_JITTER = Jitter(shift=0.015, growth=0.025, lean=3)
_CHUNK = 100  # scenes or tiles
_LUCK = 1.5  # log odds; it keeps the easier mistakes from being forgotten

# A row for each false face: its place and its score, its scene's number, and the way that the
# stage thought it faced.
_PLACE, _SCORE, _SCENE, _FACING, _COLUMNS = slice(4), 4, 5, slice(6, 8), 8


class FalseFaces:
    """The hardest false faces so far, for one stage. `rows` is all that a checkpoint needs."""

    def __init__(self, scenes: Scenes, faces: Sampler, capacity: int, seed: int) -> None:
        self._scenes, self._faces, self._seed = scenes, faces, seed
        side = ceil(faces.side * _CONTEXT * _DETAIL)
        self._size = side / (faces.reach * _CONTEXT)
        self._pixels = np.empty((capacity, side, side), np.uint8)
        self._ceilings = np.empty(capacity)
        self.rows = np.empty((0, _COLUMNS))

    def restore(self, rows: np.ndarray) -> None:
        self.rows = rows
        self._cut(np.arange(len(rows)))

    def mine(
        self, detector: Cascade, aligner: RefinedForest, pose: RefinedForest | None, numbers: range
    ) -> None:
        """Search these scenes for the last given stage's mistakes, which displace easier ones."""
        search = CascadeSearch(detector, VisionSettings(min_face=0.05))
        chunks = [numbers[start : start + _CHUNK] for start in range(0, len(numbers), _CHUNK)]
        find = partial(self._find, search, aligner, pose)
        found = run_all(lambda chunk: np.concatenate([find(n) for n in chunk]), chunks, "mining")
        self._rescore(pose or aligner)
        scores = self.rows[:, _SCORE]
        scores[scores > self._ceilings[: len(scores)]] = -np.inf
        rows, old = np.concatenate([self.rows, *found]), len(self.rows)
        luck = np.random.default_rng([self._seed, numbers.start]).gumbel(0, _LUCK, len(rows))
        luck[old:] += _LUCK  # the old ones have been learned from
        kept = np.argsort(-rows[:, _SCORE] - luck, kind="stable")[: len(self._pixels)]
        free = np.setdiff1d(np.arange(len(kept)), kept[kept < old])
        order = np.arange(len(kept))
        order[free] = np.sort(kept[kept >= old])
        self.rows = rows[order]
        self._cut(free)

    def sampler(self) -> Sampler:
        """They are dressed as faces are, so that a drawn mask is no sign of a face."""
        count, side = len(self.rows), self._pixels.shape[1]
        tiles = TileSet(
            self._pixels.ravel(),
            np.column_stack([np.arange(count) * side * side, np.full((count, 2), side)]),
            np.tile((side / 2, side / 2, self._size), (count, 1)),
            np.column_stack([self.rows[:, _FACING], np.zeros(count)]),
            np.ones(count),
        )
        chances = expit(self.rows[:, _SCORE] / 2 + 0.5) + 0.02 * np.isfinite(self.rows[:, _SCORE])
        return replace(self._faces, tiles=tiles, chances=chances, jitter=_JITTER, augmentation=0.6)

    def _scene(self, number: int) -> Scene:
        return self._scenes.draw(np.random.default_rng([self._seed, self._faces.side, number]))

    def _find(
        self, search: CascadeSearch, aligner: RefinedForest, pose: RefinedForest | None, number: int
    ) -> np.ndarray:
        """The places that the stage is given in this scene, before and after it moves them."""
        scene, stage = self._scene(number), pose or aligner
        raster = as_raster(scene.pixels)
        proposed = search.propose(raster, search.plan(raster)).places
        places = proposed[scene.is_faceless(proposed)][:_MOST_FROM_A_SCENE]
        if pose:
            places = _likely(read(aligner, raster, places), -4)
            places = _likely(read(aligner, raster, places), -4)
        found, real = [], []
        for _ in range(2):
            readings = read(stage, raster, places)
            named, numbers = Reading(*readings.T), np.full(len(places), number)
            columns = [places[:, _PLACE], named.face, numbers, named.facing_x, named.facing_y]
            # A place that the stage carries onto the real face is no mistake.
            found.append(
                np.column_stack(columns)[scene.is_faceless(places) & scene.is_faceless(readings)]
            )
            places = _likely(readings, -2)
            real += [Reading(*row) for row in _likely(readings, scene.ceiling).tolist()]
        rows = np.concatenate(found)
        return rows[[is_apart(Place(*row[_PLACE]), real) for row in rows]] if real else rows

    def _cut(self, slots: np.ndarray) -> None:
        numbers = self.rows[:, _SCENE].astype(int)
        reach, side = self._faces.reach * _CONTEXT, self._pixels.shape[1]
        for number, group in groupby(sorted(slots, key=numbers.item), numbers.item):
            own, scene = list(group), self._scene(number)
            self._pixels[own] = cut_patches(as_raster(scene.pixels), self.rows[own], reach, side)
            self._ceilings[own] = scene.ceiling

    def _rescore(self, stage: RefinedForest) -> None:
        side = self._pixels.shape[1]
        column = np.array([Place(side / 2, (i + 0.5) * side, self._size, 0) for i in range(_CHUNK)])
        for start in range(0, len(self.rows), _CHUNK):
            rows = self.rows[start : start + _CHUNK]
            raster = as_raster(self._pixels[start : start + _CHUNK].reshape(-1, side))
            rows[:, _SCORE] = Reading(*read(stage, raster, column[: len(rows)]).T).face


def _likely(readings: np.ndarray, floor: float) -> np.ndarray:
    return readings[Reading(*readings.T).face > floor]
