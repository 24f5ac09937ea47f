"""Turning where the installer looked into a zone. Zones are as `layout.py` describes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...errors import InputError

Zone = dict[str, Any]
Ranges = dict[str, list[int]]

LONGEST_NAME = 40

# Degrees either side of a recorded look: the model's error, and no two glances land alike.
_REACH = {"yaw": 15, "pitch": 12}
_EDGE_MARGIN = 5
_FEWEST_DIRECTIONS = 5


def check_name(name: str, zones: Sequence[Zone]) -> None:
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"a zone's name is 1 to {LONGEST_NAME} printable characters")
    for zone in zones:
        if zone["main"] and zone["name"].casefold() == name.casefold():
            raise InputError(f"“{zone['name']}” lies round straight ahead; choose another name")


def zone_around(name: str, direction: dict[str, float], zones: Sequence[Zone]) -> Ranges:
    """It takes nothing from the road or the screen, nor from another zone of the user's."""
    ranges = {
        axis: [round(direction[axis] - reach), round(direction[axis] + reach)]
        for axis, reach in _REACH.items()
    }
    for zone in zones:
        if zone["name"] == name or not (zone["main"] or zone["custom"]):
            continue
        if not all(ranges[a][0] < zone[a][1] and zone[a][0] < ranges[a][1] for a in _REACH):
            continue
        outside = {a: max(zone[a][0] - direction[a], direction[a] - zone[a][1]) for a in _REACH}
        axis = max(outside, key=outside.__getitem__)
        if outside[axis] <= 0:
            raise InputError(
                f"your head pointed into “{zone['name']}”, so that look already counts as it; "
                "turn your head, not only your eyes"
            )
        low, high = zone[axis]
        if direction[axis] < low:
            ranges[axis][1] = int(np.floor(low))
        else:
            ranges[axis][0] = int(np.ceil(high))
    return ranges


def widened(zone: Zone, directions: Sequence[tuple[float, float]]) -> Ranges:
    """The zone, grown to hold all but the stray ones of these yaws and pitches."""
    if len(directions) < _FEWEST_DIRECTIONS:
        raise InputError("your face was not in view for long enough")
    lows, highs = np.percentile(directions, [3, 97], axis=0)
    return {
        axis: [
            round(min(zone[axis][0], low - _EDGE_MARGIN)),
            round(max(zone[axis][1], high + _EDGE_MARGIN)),
        ]
        for axis, low, high in zip(_REACH, lows, highs, strict=True)
    }
