"""Finding what the stages mistake for faces."""

from math import ceil

import numpy as np

from headpose_edge.model.cascade import Cascade
from headpose_edge.model.refined import RefinedForest
from headpose_edge.vision.reading import Place, Reading, read
from headpose_edge.vision.sampling import as_raster, crop
from headpose_edge.vision.search import CascadeSearch
from headpose_edge.vision.settings import VisionSettings

from .scenes import Scenes
from .tiles import Tile

_CONTEXT = 1.6  # face sizes across a false face's tile
_LARGEST_FACE = 64
_MOST_FROM_A_SCENE = 20


def mine_false_faces(
    detector: Cascade,
    aligner: RefinedForest,
    pose: RefinedForest | None,
    scenes: Scenes,
    *,
    scene_count: int,
    keep: int,
    seed: tuple[int, ...],
) -> list[Tile]:
    """The `keep` places that the last given stage likes best, before or after it moves them."""
    search = CascadeSearch(detector, VisionSettings(min_face=0.05))
    found = [np.empty((0, 6))]
    for number in range(scene_count):
        scene = scenes.draw(np.random.default_rng([*seed, number]))
        raster = as_raster(scene.pixels)
        proposed = search.propose(raster, search.plan(raster)).places[:_MOST_FROM_A_SCENE]
        if pose:
            proposed = read(aligner, raster, _likely(read(aligner, raster, proposed), -4))
        proposed = proposed[scene.is_faceless(proposed)]
        first = read(pose or aligner, raster, proposed)
        likely = _likely(first, -2)
        for places, readings in (
            (proposed, first),
            (likely, read(pose or aligner, raster, likely)),
        ):
            # A place that the stage carries onto the real face is no mistake.
            rows = np.column_stack(
                [places[:, :4], Reading(*readings.T).face, np.full(len(places), number)]
            )
            found.append(rows[scene.is_faceless(places) & scene.is_faceless(readings)])
    rows = np.concatenate(found)
    # Some luck in the choice keeps the easier mistakes from being forgotten.
    luck = np.random.default_rng(seed).gumbel(size=len(rows))
    rows = rows[np.argsort(-rows[:, 4] - 1.5 * luck, kind="stable")[:keep]]
    tiles = []
    for number in np.unique(rows[:, 5]).astype(int).tolist():
        pixels = scenes.draw(np.random.default_rng([*seed, number])).pixels
        tiles += [_cut(pixels, Place(*row[:4])) for row in rows[rows[:, 5] == number]]
    return tiles


def _likely(readings: np.ndarray, floor: float) -> np.ndarray:
    return readings[Reading(*readings.T).face > floor]


def _cut(pixels: np.ndarray, place: Place) -> Tile:
    side = ceil(_CONTEXT * min(max(place.size, 16), _LARGEST_FACE))
    patch = crop(pixels, place.x, place.y, _CONTEXT * place.size, place.lean, side)
    return Tile(patch, side / 2, side / 2, side / _CONTEXT)
