"""The events, and the alerts that are open.

Every event has `type` and `seconds`: when it happened on the frames' clock, which is earlier than
its report by any dwell time. `face` is the tracker's id. Durations are seconds.

    face_found     face, pose
    face_lost      face, duration, reason
    pose_changed   face, pose, previous
    zone_entered   face, zone
    zone_left      face, zone, duration, reason
    alert_started  alert; glance alerts add calibrated, cannot_monitor adds cause, and
                   camera_fault adds cause and problem
    alert_ended    alert, duration, reason
    visit_started  visit, visitors
    visit_ended    visit, visitors, duration, attention_seconds, looks, engaged, reason

At a kiosk the first five add `visit`, and zone events add `engaged`.
"""

from typing import Any

Event = dict[str, Any]

LONG_GLANCE = "long_glance"
ACCUMULATED_GLANCES = "accumulated_glances"
DRIVER_NOT_VISIBLE = "driver_not_visible"
CANNOT_MONITOR = "cannot_monitor"
CAMERA_FAULT = "camera_fault"
ALERTS = (LONG_GLANCE, ACCUMULATED_GLANCES, DRIVER_NOT_VISIBLE, CANNOT_MONITOR, CAMERA_FAULT)

# Frame times are sums of fractions, and six frames at 30 a second must count as 0.2 s.
SLACK = 1e-6


class Journal:
    """Collects events until they are taken, and pairs each alert's start with one end."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self.alerts: dict[str, float] = {}  # when each open alert started

    def add(self, kind: str, seconds: float, **fields: Any) -> None:
        event = {"type": kind, "seconds": float(seconds), **fields}
        self._events.append(
            {key: round(v, 3) if isinstance(v, float) else v for key, v in event.items()}
        )

    def take(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def start_alert(self, alert: str, seconds: float, **fields: Any) -> None:
        if alert not in self.alerts:
            self.alerts[alert] = seconds
            self.add("alert_started", seconds, alert=alert, **fields)

    def end_alert(self, alert: str, seconds: float, reason: str = "cleared") -> None:
        if alert in self.alerts:
            duration = seconds - self.alerts.pop(alert)
            self.add("alert_ended", seconds, alert=alert, duration=duration, reason=reason)
