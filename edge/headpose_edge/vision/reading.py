"""Running a refined forest on places in a frame, and putting its answers in the frame's terms."""

from typing import NamedTuple

import numpy as np

from ..kernels.constants import Output
from ..kernels.loader import kernels
from ..model.refined import OUTPUT_ONE, OUTPUT_UNITS, RefinedForest
from .rotation import from_facing
from .sampling import Raster, as_raster, cut_patches

_UNITS = OUTPUT_UNITS / OUTPUT_ONE
_CORNERS = np.array([(x, y, 0, 0) for x in (-0.5, 0.5) for y in (-0.5, 0.5)])
_MIRRORED = np.ones(len(Output), np.int32)
_MIRRORED[[Output.FACING_X, Output.LEAN, Output.SHIFT_X]] = -1


class Place(NamedTuple):
    """Where a face may be: its centre and size in the frame's pixels, and clockwise degrees."""

    x: float
    y: float
    size: float
    lean: float


class Reading(NamedTuple):
    """What a refined forest makes of a place. It begins with that place, corrected."""

    x: float
    y: float
    size: float
    lean: float
    facing_x: float  # degrees; see `rotation.to_facing`
    facing_y: float
    face: float  # log odds that this is a face
    trust: float  # log odds that its facing is right


SIZE, FACE = Reading._fields.index("size"), Reading._fields.index("face")


def read(
    stage: RefinedForest,
    raster: Raster,
    places: np.ndarray,
    mirror: bool = False,
    smooth: bool = False,
) -> np.ndarray:
    """A row of `Reading` for each row of `Place` or `Reading`.

    `mirror` averages in the mirror image's, and `smooth` blurs by a pixel of the frame.
    `Reading(*rows.T)` names the columns.
    """
    if smooth:
        cuts = [cut_patches(raster, places[:, :4] + by, stage.reach, stage.side) for by in _CORNERS]
        patches = np.rint(np.mean(cuts, axis=0)).astype(np.uint8)
    else:
        patches = cut_patches(raster, places, stage.reach, stage.side)
    scores = stage.scores(patches)
    if mirror:
        scores = (scores + stage.scores(patches[:, :, ::-1].copy()) * _MIRRORED) // 2
    return kernels.to_readings(places, scores, _UNITS)


def read_one(
    stage: RefinedForest, raster: Raster, place: Place | Reading, mirror: bool = False
) -> Reading:
    return Reading._make(read(stage, raster, np.array([place]), mirror).tolist()[0])


def read_angles(
    stage: RefinedForest, frame: np.ndarray, box: tuple[float, float, float, float]
) -> tuple[float, float, float]:
    """Yaw, pitch and roll of the face in a known box, from this one stage."""
    x, y, width, height = box
    raster = as_raster(frame)
    place = Place(x + width / 2, y + height / 2, max(width, height), 0.0)
    place = place._replace(lean=read_one(stage, raster, place, mirror=True).lean)
    reading = read_one(stage, raster, place, mirror=True)
    return from_facing(reading.facing_x, reading.facing_y, reading.lean)
