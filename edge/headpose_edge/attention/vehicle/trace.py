"""The evidence that goes with an alert: what the driver's head and eyes did before it."""

from collections import deque
from math import ceil

from ..events import SLACK
from ..eyes import CLOSED, OPEN
from ..observation import Observation

MOST_SAMPLES = 20
_SAMPLE_SECONDS = 0.25
_KEPT = 120
_LEAD_SECONDS = 2.0

Sample = list[float | None]  # seconds before the alert, yaw, pitch, and 1 for closed eyes


class Trace:
    def __init__(self) -> None:
        self._kept: deque[Observation] = deque(maxlen=_KEPT)

    def add(self, observation: Observation) -> None:
        if (
            not self._kept
            or observation.seconds - self._kept[-1].seconds + SLACK >= _SAMPLE_SECONDS
        ):
            self._kept.append(observation)

    def before(self, now: Observation, seconds: float) -> list[Sample]:
        """Evenly spread over `seconds` and a little more, oldest first, ending with `now`."""
        start = now.seconds - seconds - _LEAD_SECONDS
        within = [each for each in self._kept if start < each.seconds < now.seconds - 0.1]
        stride = ceil(len(within) / (MOST_SAMPLES - 1)) or 1
        return [_sample(each, now.seconds) for each in [*within[::stride], now]]


def _sample(observation: Observation, end: float) -> Sample:
    face = observation.subject
    angles = (face.yaw, face.pitch) if face else (None, None)
    return [
        round(observation.seconds - end, 1) + 0.0,
        *(None if angle is None else round(angle) for angle in angles),
        {OPEN: 0, CLOSED: 1}.get(observation.eyes),
    ]
