"""What the service tells its subscribers, and when: pose, events, alerts and status."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import inf
from typing import TYPE_CHECKING

from .. import __version__
from ..system import board, systemd
from ..vision.classes import tilt_name
from .config.checksum import settings_checksum

if TYPE_CHECKING:
    from ..attention import Observation
    from ..mqtt.events import Payload
    from ..mqtt.publisher import Publisher
    from ..system.clock import Clock
    from .config.loading import Config

_FRAME_JITTER_SECONDS = 0.004  # a frame this early still counts as on time for the next pose


class Reporter:
    """`describe` gives the frame loop's part of the status."""

    def __init__(
        self,
        config: Config,
        publisher: Publisher,
        clock: Clock,
        describe: Callable[[], Payload],
        is_recording: bool,
    ) -> None:
        self._mark = {"recording": True} if is_recording else {}
        self._publisher = publisher
        self._clock = clock
        self._describe = describe
        self.use_config(config)
        # What was last published, to tell a change from it.
        self._last_poses: object = None
        self._last_health: object = None
        self._last_alerts: list[str] | None = None

    def use_config(self, config: Config) -> None:
        self._publisher.reconfigure(config)
        self._checksum = settings_checksum(config)
        self._pose_interval = 1 / rate if (rate := config.mqtt.pose_rate) else inf
        self._status_interval = config.mqtt.status_seconds
        self._pose_due = self._status_due = -inf

    def publish_pose(self, observation: Observation) -> None:
        """On a change, with an event, and otherwise at the set rate."""
        subject, seconds = observation.subject, observation.seconds
        poses = (
            subject and (subject.id, tilt_name(subject.pitch), observation.eyes),
            [(face.id, face.pose) for face in observation.faces],
        )
        is_due = seconds + _FRAME_JITTER_SECONDS >= self._pose_due
        if is_due:
            on_schedule = self._pose_due + self._pose_interval
            self._pose_due = on_schedule if on_schedule > seconds else seconds + self._pose_interval
        if is_due or poses != self._last_poses or observation.events:
            self._last_poses = poses
            pose = {"time": self._clock.timestamp(), "seconds": round(seconds, 3)}
            self._publisher.publish("pose", pose | observation.as_json())

    def publish_events(self, events: list[Payload], active_alerts: Iterable[str]) -> None:
        stamp = self._stamp()
        for event in events:
            self._publisher.publish("event", {**event, **stamp, "late": False})
        if (alerts := list(active_alerts)) != self._last_alerts:
            self._last_alerts = alerts
            self._publisher.publish("alerts", {"active": alerts, **stamp})

    def keep_checkpoint(self, summary: Payload) -> None:
        self._publisher.publish_if_interrupted({**summary, **self._stamp(), "late": True})

    def status(self) -> Payload:
        return {
            **self._stamp(),
            "version": __version__,
            "config": self._checksum,
            **self._describe(),
            "temperature": board.temperature(),
            "throttling": board.throttling(),
            **self._publisher.status(),
        }

    def publish_status(self) -> None:
        status = self.status()
        self._status_due = self._clock.uptime() + self._status_interval - 0.1
        self._last_health = _health(status)
        self._publisher.publish("status", status)
        systemd.status(_status_line(status))

    def refresh_status(self) -> None:
        """Publish the status if it is due, or if the service's health has changed."""
        state = self._describe() | self._publisher.status() | {"throttling": board.throttling()}
        if self._clock.uptime() >= self._status_due or _health(state) != self._last_health:
            self.publish_status()

    def _stamp(self) -> Payload:
        return self._clock.stamp() | self._mark


def _health(status: Payload) -> object:
    return (
        status["fps"] > 0,
        status["camera_problem"],
        [status["calibration"][key] for key in ("state", "source", "problem")],
        [status.get("seat", {}).get(key) for key in ("state", "problem")],
        status.get("speed_problem"),
        status["queue_problem"],
        status["events_damaged"],
        status["events_dropped"] > 0,
        [cause for cause in status["throttling"] or () if cause.endswith("_since_boot")],
        [(broker["connected"], broker["problem"]) for broker in status["brokers"]],
    )


def _status_line(status: Payload) -> str:
    brokers = status["brokers"]
    connected = sum(broker["connected"] for broker in brokers)
    camera = status["camera_problem"] or f"camera {status['camera']}, {status['fps']:.0f} fps"
    return f"{camera}; {connected} of {len(brokers)} brokers connected"
