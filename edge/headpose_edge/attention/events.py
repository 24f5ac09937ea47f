"""The events, and the alerts that are open.

Every event has `type` and `seconds`: when it happened on the frames' clock, which is earlier than
its report by any dwell time. `face` is the tracker's id. Durations are seconds.

    face_found     face, pose
    face_lost      face, duration, reason
    pose_changed   face, pose, previous
    zone_entered   face, zone
    zone_left      face, zone, duration, reason
    alert_started  alert; a driver's add zone, speed_kmh and trace; glance alerts add calibrated,
                   long_glance and cannot_monitor add cause, and camera_fault cause and problem
    alert_ended    alert, duration, reason
    visit_started  visit, visitors
    visit_ended    visit, visitors, duration, attention_seconds, looks, engaged, reason
    summary        duration, reason, and the profile's totals

At a kiosk the first five add `visit`, and zone events add `engaged`.
"""

from collections import Counter
from typing import Any

from .settings import AttentionSettings
from .zones import Zones

Event = dict[str, Any]

LONG_GLANCE = "long_glance"
ACCUMULATED_GLANCES = "accumulated_glances"
EYES_CLOSED = "eyes_closed"
DRIVER_NOT_VISIBLE = "driver_not_visible"
CANNOT_MONITOR = "cannot_monitor"
CAMERA_FAULT = "camera_fault"
DRIVING_ALERTS = (LONG_GLANCE, ACCUMULATED_GLANCES, EYES_CLOSED)
ALERTS = (*DRIVING_ALERTS, DRIVER_NOT_VISIBLE, CANNOT_MONITOR, CAMERA_FAULT)

# Frame times are sums of fractions, and six frames at 30 a second must count as 0.2 s.
SLACK = 1e-6


class Journal:
    """Collects events until they are taken, and pairs each alert's start with one end."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self.alerts: dict[str, float] = {}  # when each open alert started
        self.alert_counts: Counter[str] = Counter()

    def add(self, kind: str, seconds: float, **fields: Any) -> None:
        self._events.append(rounded({"type": kind, "seconds": float(seconds), **fields}))

    def take(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def start_alert(self, alert: str, seconds: float, **fields: Any) -> None:
        if alert not in self.alerts:
            self.alerts[alert] = seconds
            self.alert_counts[alert] += 1
            self.add("alert_started", seconds, alert=alert, **fields)

    def end_alert(self, alert: str, seconds: float, reason: str = "cleared") -> None:
        if alert in self.alerts:
            duration = seconds - self.alerts.pop(alert)
            self.add("alert_ended", seconds, alert=alert, duration=duration, reason=reason)


def rounded(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: round(v, 3) if isinstance(v, float) else v for key, v in fields.items()}


def explain(event: Event, settings: AttentionSettings) -> str:
    """Why an `alert_started` event was raised, in one sentence."""
    limits, cause = settings.vehicle, event.get("cause")
    if event["alert"] == LONG_GLANCE:
        how = {
            "out_of_sight": "ducked or turned out of sight",
            "eyes_lowered": "had shut or lowered eyes",
        }.get(cause or "", f"faced {_zones_faced(event, settings)}")
        return f"Off the road for {limits.long_glance_seconds:g} s: the driver {how}."
    return {
        ACCUMULATED_GLANCES: f"Glances added up to {limits.accumulated_seconds:g} s "
        f"within {limits.accumulated_window_seconds:g} s.",
        EYES_CLOSED: f"The eyes were shut or lowered for {limits.eyes_closed_seconds:g} s.",
        DRIVER_NOT_VISIBLE: f"The driver was not seen for {limits.not_visible_seconds:g} s.",
        CANNOT_MONITOR: f"The picture was {cause} for {limits.cannot_monitor_seconds:g} s.",
        CAMERA_FAULT: f"The camera was {cause}: {event.get('problem') or 'no frames came'}.",
    }[event["alert"]]


def _zones_faced(glance: Event, settings: AttentionSettings) -> str:
    limits, zones = settings.vehicle, Zones(settings)
    faced = [
        zone.name
        for seconds, yaw, pitch, _ in glance["trace"]
        if seconds >= -limits.long_glance_seconds and (zone := zones.find(yaw, pitch, None))
    ]
    names = [name for name in dict.fromkeys(faced) if name not in limits.road_zones]
    return ", then ".join(names) or "away"
