"""Running a refined forest on places in a frame, and putting its answers in the frame's terms."""

from math import cos, exp, radians, sin

import numpy as np
from numba import float64, int32

from ..kernels.jit import helper, kernel, source
from ..model import refined
from ..model.refined import RefinedForest
from .rotation import from_swing
from .sampling import Raster, as_raster, cut_patches

# The columns of a reading. The first four are the corrected place; the last two are log odds.
X, Y, SIZE, LEAN, FACING_X, FACING_Y, FACE, TRUST = range(8)
Reading = list[float]

_UNITS = refined.OUTPUT_UNITS / refined.OUTPUT_ONE
_MIRRORED = np.ones(refined.N_OUTPUTS, np.int32)
_MIRRORED[[refined.FACING_X, refined.LEAN, refined.SHIFT_X]] = -1


def read(
    stage: RefinedForest, raster: Raster, places: np.ndarray, mirror: bool = False
) -> np.ndarray:
    """A reading for each place or earlier reading; `mirror` averages in the mirror image's."""
    patches = np.empty((len(places), stage.side, stage.side), np.uint8)
    cut_patches(*raster, places, stage.reach, patches)
    scores = stage.scores(patches)
    if mirror:
        scores = (scores + stage.scores(patches[:, :, ::-1].copy()) * _MIRRORED) // 2
    return _to_frame(places, scores, _UNITS)


def read_one(stage: RefinedForest, raster: Raster, place: Reading, mirror: bool = False) -> Reading:
    return read(stage, raster, np.array([place]), mirror).tolist()[0]


def read_angles(
    stage: RefinedForest, frame: np.ndarray, box: tuple[float, float, float, float]
) -> tuple[float, float, float]:
    """Yaw, pitch and roll of the face in a known box, from this one stage."""
    x, y, width, height = box
    raster = as_raster(frame)
    place = np.array([[x + width / 2, y + height / 2, max(width, height), 0.0]])
    place[0, LEAN] = read(stage, raster, place, mirror=True)[0, LEAN]
    reading = read(stage, raster, place, mirror=True)[0]
    return from_swing(reading[FACING_X], reading[FACING_Y], reading[LEAN])


@helper
def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@kernel(source(float64, 2), source(int32, 2), source(float64))
def _to_frame(places: np.ndarray, scores: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The limits keep places finite and near the frame, whatever a model file holds."""
    readings = np.empty((len(places), 8))
    for i in range(len(places)):
        outputs, size = scores[i] * units, places[i, SIZE]
        sl, cl = sin(radians(places[i, LEAN])), cos(radians(places[i, LEAN]))
        right, down = _within(outputs[refined.SHIFT_X], 0.5), _within(outputs[refined.SHIFT_Y], 0.5)
        across, rise = outputs[refined.FACING_X], outputs[refined.FACING_Y]
        readings[i, X] = places[i, X] + size * (right * cl - down * sl)
        readings[i, Y] = places[i, Y] + size * (right * sl + down * cl)
        readings[i, SIZE] = size * exp(_within(outputs[refined.GROWTH], 0.5))
        readings[i, LEAN] = _within(places[i, LEAN] + outputs[refined.LEAN], 90.0)
        readings[i, FACING_X] = across * cl + rise * sl
        readings[i, FACING_Y] = rise * cl - across * sl
        readings[i, FACE] = _within(outputs[refined.FACE], 30.0)
        readings[i, TRUST] = _within(outputs[refined.TRUST], 30.0)
    return readings
