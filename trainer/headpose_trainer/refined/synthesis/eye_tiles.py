"""Photos cut down to their eyes."""

from dataclasses import replace
from math import dist, nan
from typing import NamedTuple

import numpy as np

from headpose_edge.vision.eyes import SMALLEST_FACE, eye_places
from headpose_edge.vision.reading import Reading

from ...datasets.photo import Photo
from .tiles import Tile, place_face

OPEN, SHUT = 0.2, 0.8  # labels between these are doubtful

_CONTEXT = 0.36  # face sizes kept on each side of an eye
_LARGEST_FACE = 160  # pixels
_STRAY = 0.12  # face sizes; an eye this far from where it should be is mislabelled
# How often to draw open, doubtful, shut and hidden eyes.
_SHARES = np.array([0.5, 0.25, 0.2, 0.05])


class Eye(NamedTuple):
    tile: Tile
    closure: float  # NaN where it is hidden


def cut_eyes(photo: Photo, picture: np.ndarray) -> list[Eye]:
    """The eyes that the edge would read, if the photo says whether they are shut or hidden."""
    closure = nan if photo.eyes_hidden else photo.eyes_closed
    face = place_face(photo, picture)
    if closure is None or face.size < SMALLEST_FACE:
        return []
    across, rise, lean = face.orientation
    eyes = []
    for place in eye_places(Reading(face.x, face.y, face.size, lean, across, rise, 0, 0)):
        centres = [photo.eyes[:2], photo.eyes[2:]] if photo.eyes else [place[:2]]
        x, y = min(centres, key=lambda centre: dist(centre, place[:2]))
        is_inside = 0 < x < picture.shape[1] and 0 < y < picture.shape[0]
        if is_inside and dist((x, y), place[:2]) < _STRAY * face.size:
            eyes.append(Eye(replace(face, x=x, y=y).trimmed(_CONTEXT, _LARGEST_FACE), closure))
    return eyes


def balance_closures(closures: np.ndarray) -> np.ndarray:
    kinds = np.where(np.isnan(closures), 3, np.digitize(closures, (OPEN, SHUT)))
    return _SHARES[kinds] / np.bincount(kinds)[kinds]
