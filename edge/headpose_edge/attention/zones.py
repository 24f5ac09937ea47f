"""Named ranges of yaw and pitch."""

from typing import NamedTuple

from .settings import AttentionSettings

_ANY_ANGLE = (-180.0, 180.0)


class Zone(NamedTuple):
    name: str
    yaw: tuple[float, float]
    pitch: tuple[float, float]
    enter_seconds: float
    leave_seconds: float

    def holds(self, yaw: float, pitch: float, margin: float) -> bool:
        return (
            self.yaw[0] - margin <= yaw <= self.yaw[1] + margin
            and self.pitch[0] - margin <= pitch <= self.pitch[1] + margin
        )


class Zones:
    def __init__(self, settings: AttentionSettings) -> None:
        dwell = settings.events.dwell_seconds
        self._hysteresis = settings.events.hysteresis_degrees
        self.all = [
            Zone(
                name,
                zone.yaw or _ANY_ANGLE,
                zone.pitch or _ANY_ANGLE,
                dwell if zone.enter_seconds is None else zone.enter_seconds,
                dwell if zone.leave_seconds is None else zone.leave_seconds,
            )
            for name, zone in settings.all_zones().items()
        ]

    def find(self, yaw: float | None, pitch: float | None, current: Zone | None) -> Zone | None:
        """The first zone that holds a direction. The current one is wider by the hysteresis."""
        if yaw is None:
            return None
        pitch = pitch or 0.0  # to a model without pitch, every head is level
        for zone in self.all:
            if zone.holds(yaw, pitch, self._hysteresis if zone == current else 0.0):
                return zone
        return None
