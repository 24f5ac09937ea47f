"""The evidence that goes with an alert: what the driver's head and eyes did before it."""

from collections import deque
from math import ceil

from ...face import Face
from ..events import SLACK
from ..eyes import OPEN, Eyes

MOST_SAMPLES = 20
_SAMPLE_SECONDS = 0.25
_KEPT = 120
_LEAD_SECONDS = 2.0

_Moment = tuple[float, Face | None, int | None]


class Trace:
    def __init__(self) -> None:
        self._kept: deque[_Moment] = deque(maxlen=_KEPT)
        self._latest: _Moment = (0.0, None, None)

    def add(self, seconds: float, driver: Face | None, eyes: Eyes) -> None:
        closed = 1 if eyes.is_shut else 0 if eyes.state == OPEN else None
        self._latest = (seconds, driver, closed)
        if not self._kept or seconds - self._kept[-1][0] + SLACK >= _SAMPLE_SECONDS:
            self._kept.append(self._latest)

    def samples(self, span: float) -> list[list[float | None]]:
        """Seconds from now, yaw, pitch and eyes, evenly over `span` and a little more."""
        now = self._latest[0]
        within = [each for each in self._kept if 0.1 < now - each[0] < span + _LEAD_SECONDS]
        stride = ceil(len(within) / (MOST_SAMPLES - 1)) or 1
        return [
            [round(seconds - now, 1) + 0.0, *_whole_degrees(face), closed]
            for seconds, face, closed in [*within[::stride], self._latest]
        ]


def _whole_degrees(face: Face | None) -> list[int | None]:
    angles = (face.yaw, face.pitch) if face else (None, None)
    return [None if angle is None else round(angle) for angle in angles]
