"""From a refined forest's outputs, which speak of its patch, to readings of the frame."""

from math import cos, exp, radians, sin

import numpy as np
from numba import float64, int32

from .constants import Output
from .jit import export, helper, reads


@helper
def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@export(reads(float64, 2), reads(int32, 2), reads(float64))
def to_readings(places: np.ndarray, scores: np.ndarray, units: np.ndarray) -> np.ndarray:
    """A row for each place, in the order of `vision.reading.Reading`.

    The limits keep places finite and near the frame, whatever a model file holds.
    """
    readings, outputs = np.empty((len(places), 8)), np.empty(len(units))
    for i in range(len(places)):
        for output in range(len(units)):
            outputs[output] = scores[i, output] * units[output]
        x, y, size, lean = places[i, 0], places[i, 1], places[i, 2], places[i, 3]
        sl, cl = sin(radians(lean)), cos(radians(lean))
        right = _within(outputs[Output.SHIFT_X.value], 0.5)
        down = _within(outputs[Output.SHIFT_Y.value], 0.5)
        across, rise = outputs[Output.FACING_X.value], outputs[Output.FACING_Y.value]
        reading = (
            x + size * (right * cl - down * sl),
            y + size * (right * sl + down * cl),
            size * exp(_within(outputs[Output.GROWTH.value], 0.5)),
            _within(lean + outputs[Output.LEAN.value], 90.0),
            across * cl + rise * sl,
            rise * cl - across * sl,
            _within(outputs[Output.FACE.value], 30.0),
            _within(outputs[Output.TRUST.value], 30.0),
        )
        for column, value in enumerate(reading):
            readings[i, column] = value
    return readings
