"""What a report shows of each moment, kept in bounded memory however long the recording is."""

from array import array
from collections import defaultdict
from math import hypot
from typing import Any

import msgspec
import numpy as np

from ..attention import Observation

MOST_SAMPLES = 72_000  # two hours at the finest step
CELL_DEGREES = 3

_FINEST_STEP = 0.1  # seconds
_LONGEST_FRAME = 1.0  # seconds that one frame stands for, before a gap in the recording
_UNKNOWN = -(2**31)
_SERIES = ("hundredths", "yaw", "pitch", "eyes", "zone", "off_road", "speed", "people")


class Timeline:
    def __init__(self, zones: list[str]) -> None:
        self._zones: dict[str | None, int] = {name: place for place, name in enumerate(zones)}
        self._step = _FINEST_STEP
        self._samples = array("i")  # each of the series in turn
        self._slot = -1
        self._reach = 0.0
        self._last_seconds: float | None = None
        self.heat = defaultdict[tuple[int, int], float](float)  # seconds at each yaw and pitch
        self.zone_seconds = defaultdict[str | None, float](float)  # of the subject, or all visitors

    def add(self, observation: Observation) -> None:
        seconds, subject = observation.seconds, observation.subject
        before = seconds if self._last_seconds is None else self._last_seconds
        elapsed, self._last_seconds = min(seconds - before, _LONGEST_FRAME), seconds
        visitors = [face for face in observation.faces if face.id in observation.visitors]
        for face in visitors or ([subject] if subject else []):
            yaw, pitch = face.yaw or 0.0, face.pitch or 0.0
            self.heat[round(yaw / CELL_DEGREES), round(pitch / CELL_DEGREES)] += elapsed
            zone = observation.visitors[face.id]["zone"] if visitors else observation.zone
            self.zone_seconds[zone] += elapsed

        # Of the frames in one step, the one that looks furthest away is kept.
        reach = hypot(subject.yaw or 0, subject.pitch or 0) if subject else -1
        if (slot := int(seconds / self._step + 1e-6)) != self._slot:
            if len(self._samples) >= MOST_SAMPLES * len(_SERIES):
                self._samples, self._step = array("i", self._table()[::2].tobytes()), 2 * self._step
                slot = int(seconds / self._step + 1e-6)
        elif reach > self._reach:
            del self._samples[-len(_SERIES) :]
        else:
            return
        self._slot, self._reach = slot, reach
        self._samples.extend(
            (
                min(round(100 * seconds), 2**31 - 1),
                _whole(subject.yaw if subject else None),
                _whole(subject.pitch if subject else None),
                {"open": 0, "closed": 1}.get(observation.eyes, _UNKNOWN),
                self._zones.get(observation.zone, _UNKNOWN),
                int(observation.off_road),
                _whole(observation.speed_kmh),
                len(visitors),
            )
        )

    def as_json(self) -> dict[str, Any]:
        """A list for each series, already encoded. A zone is given by its place."""
        series = {
            name: msgspec.Raw(
                msgspec.json.encode([None if v == _UNKNOWN else v for v in values.tolist()])
            )
            for name, values in zip(_SERIES, self._table().T, strict=True)
        }
        return {**series, "step": self._step}

    def _table(self) -> np.ndarray:
        return np.frombuffer(self._samples, np.intc).reshape(-1, len(_SERIES))


def _whole(number: float | None) -> int:
    return _UNKNOWN if number is None else round(number)
