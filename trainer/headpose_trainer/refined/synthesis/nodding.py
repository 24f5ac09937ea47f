"""Dropped heads, which photos seldom show, made by rolling a lowered one further as a ball."""

from collections.abc import Sequence

import cv2
import numpy as np
from numba import float64, int64

from headpose_edge.kernels.jit import kernel, reads

from .canvas import FACE_X, LEAN, cast_ellipsoid, place_head, project
from .tiles import Tile

_CENTRE, _RADII = (0.0, 0.14, -0.4), (0.5, 0.68, 0.52)  # of a ball that holds skull and face
_CERTAINTY = 0.25  # a ball has no nose, so the angles are rough
_SHARE = 0.025


def drop_heads(tiles: Sequence[Tile]) -> list[Tile]:
    random = np.random.default_rng(0)
    lowered = [
        tile
        for tile in tiles
        if tile.shown_share() > 0.95
        and abs(tile.orientation[0]) < 55
        and -40 < tile.orientation[1] < -13
    ]
    chosen = random.permutation(len(lowered))[: round(_SHARE * len(tiles))]
    return [_drop(lowered[index], random.uniform(18, 36)) for index in chosen]


@kernel(reads(float64, 2), int64)
def _cast(head: np.ndarray, side: int) -> np.ndarray:
    return cast_ellipsoid(head, _CENTRE, _RADII, side)


def _drop(tile: Tile, degrees: float) -> Tile:
    across, rise, lean = tile.orientation
    view = np.zeros(LEAN + 1)
    view[FACE_X:] = tile.x, tile.y, tile.size, across, rise, lean
    before = place_head(view)
    orientation = (across, rise - degrees, lean)
    view[FACE_X:] = tile.x, tile.y, tile.size, *orientation
    after = place_head(view)
    shift = np.subtract(project(before, *_CENTRE), project(after, *_CENTRE))
    after[:2, 3] += shift
    (height, width), side = tile.pixels.shape, max(tile.pixels.shape)
    seen = _cast(after, side).reshape(4, side, side)[:, :height, :width]
    normals = np.moveaxis(seen[:3], 0, -1)
    # What the photo did not show is taken from a little way inside the head's outline.
    toward = before[2, :3] / tile.size
    normals = normals + np.maximum(0.45 - normals @ toward, 0)[..., None] * 1.5 * toward
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    spots = (normals * _RADII + _CENTRE) @ before[:2, :3].T + before[:2, 3]
    rolled = cv2.remap(
        tile.pixels, spots.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )  # type: ignore[call-overload]
    share = cv2.blur(seen[3], (5, 5))
    pixels = cv2.blendLinear(rolled, tile.pixels, share, 1 - share)
    return Tile(pixels, tile.x + shift[0], tile.y + shift[1], tile.size, orientation, _CERTAINTY)
