"""Names for ranges of yaw and pitch. They speak from the person's side."""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise

DEFAULT_CENTRES = (-90, -45, 0, 45, 90)
UNKNOWN = "unknown"
LEVEL_PITCH = 15

_PREFIXES: list[list[str]] = [
    [],
    [""],
    ["", "far_"],
    ["slight_", "", "far_"],
    ["slight_", "", "wide_", "far_"],
]


class PoseClasses:
    """Yaw classes around rising centres; a yaw belongs to the nearest."""

    def __init__(self, centres: Sequence[float] = DEFAULT_CENTRES) -> None:
        self.centres = tuple(centres)
        right = _side_names("right", [-centre for centre in reversed(centres) if centre < 0])
        left = _side_names("left", [centre for centre in centres if centre > 0])
        self.names = (*reversed(right), *(["front"] if 0 in centres else []), *left)
        self._borders = [(low + high) / 2 for low, high in pairwise(centres)]

    def name(self, yaw: float | None) -> str:
        return UNKNOWN if yaw is None else self.names[bisect(self._borders, yaw)]


def tilt_name(pitch: float | None) -> str | None:
    if pitch is None:
        return None
    return "up" if pitch > LEVEL_PITCH else "down" if pitch < -LEVEL_PITCH else "level"


def _side_names(side: str, angles: list[float]) -> list[str]:
    if len(angles) < len(_PREFIXES):
        return [prefix + side for prefix in _PREFIXES[len(angles)]]
    return [f"{side}_{angle:g}" for angle in angles]
