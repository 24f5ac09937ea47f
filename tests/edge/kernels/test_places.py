"""The kernels that turn windows and scores into places, against their plain twins."""

from cmath import rect
from math import exp, radians

import numpy as np
import pytest

from headpose_edge.kernels.constants import MARGIN, Output
from headpose_edge.kernels.loader import kernels
from headpose_edge.vision.reading import Place, Reading


def plain_merge(hits, limit):
    clusters = []
    for hit in sorted(hits.tolist(), key=lambda hit: -hit[3])[: 15 * limit]:
        for cluster in clusters:
            x, y, size, _ = cluster[0]
            if max(abs(hit[0] - x), abs(hit[1] - y)) < 0.22 * size and 0.7 < hit[2] / size < 1.4:
                cluster.append(hit)
                break
        else:
            if len(clusters) < limit:
                clusters.append([hit])
    clusters = sorted(map(np.array, clusters), key=lambda cluster: -cluster[:, 3].sum())
    return [[*np.average(each[:, :3], axis=0, weights=each[:, 3]), 0] for each in clusters]


def plain_reading(place, outputs):
    """Complex numbers turn clockwise where y points down, as it does for places but not facings."""
    turn = rect(1, radians(place.lean))
    shift = complex(*outputs[[Output.SHIFT_X, Output.SHIFT_Y]].clip(-0.5, 0.5))
    centre = complex(place.x, place.y) + place.size * shift * turn
    facing = complex(outputs[Output.FACING_X], outputs[Output.FACING_Y]) / turn
    return Reading(
        x=centre.real,
        y=centre.imag,
        size=place.size * exp(outputs[Output.GROWTH].clip(-0.5, 0.5)),
        lean=(place.lean + outputs[Output.LEAN]).clip(-90, 90),
        facing_x=facing.real,
        facing_y=facing.imag,
        face=outputs[Output.FACE].clip(-30, 30),
        trust=outputs[Output.TRUST].clip(-30, 30),
    )


def test_placed_windows_equal_their_twin():
    windows = np.random.default_rng(0).integers(0, (300, 200, 6000), (50, 3), np.int32)
    centres = (windows[:, :2] + 24 / 2 - MARGIN) * 2.5
    weights = np.exp(((windows[:, 2] - 12 * 7) / 130).clip(-30, 30))
    expected = np.column_stack([centres, np.full(50, 20 * 2.5), weights])
    assert kernels.place_windows(windows, 2.5, 24, 20.0, 7) == pytest.approx(expected)


@pytest.mark.parametrize(("count", "limit"), [(0, 4), (1, 4), (40, 100), (300, 4), (300, 30)])
def test_merged_hits_equal_their_twin(count, limit):
    hits = np.random.default_rng(count).uniform((0, 0, 40, 1), (80, 80, 100, 9), (count, 4))
    hits[:, 3] = hits[:, 3].round()  # ties keep their order
    expected = np.reshape(plain_merge(hits, limit), (-1, 4))
    assert kernels.merge_hits(hits, limit) == pytest.approx(expected)


def test_readings_equal_their_twin():
    random = np.random.default_rng(0)
    places = random.uniform((0, 0, 20, -80), (640, 480, 300, 80), (100, 4))
    scores = random.integers(-1000, 1000, (100, len(Output)), np.int32)
    units = np.array([0.1, 0.1, 0.05, 0.001, 0.001, 0.001, 0.05, 0.05])
    expected = [plain_reading(Place(*p), s * units) for p, s in zip(places, scores, strict=True)]
    assert kernels.to_readings(places, scores, units) == pytest.approx(np.array(expected))
