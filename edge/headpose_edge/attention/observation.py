"""What the monitor makes of one frame."""

from dataclasses import dataclass, field
from typing import Any

from ..face import Face
from ..vision.classes import tilt_name
from .events import Event

_NOBODY = {"id": None, "pose": "none", "yaw": None, "pitch": None, "roll": None, "confidence": None}


@dataclass(slots=True)
class Observation:
    """Angles and classes are relative to straight ahead, once there is one."""

    seconds: float
    faces: list[Face] = field(default_factory=list)  # all but those in ignored regions
    seen: list[Face] = field(default_factory=list)  # the same faces, as the camera sees them
    subject: Face | None = None
    zone: str | None = None  # the subject's
    eyes: str = "unknown"  # the subject's; or "open", "closed"
    off_road: bool = False  # a driver's glance is under way
    speed_kmh: float | None = None
    events: list[Event] = field(default_factory=list)
    alerts: tuple[str, ...] = ()
    calibration: str = "uncalibrated"  # or "calibrating", "calibrated"
    paused: bool = False
    visitors: dict[int, dict[str, Any]] = field(default_factory=dict)  # a kiosk's, by face id
    counts: dict[str, int] | None = None  # a kiosk's
    checkpoint: Event | None = None  # now and then: the summary to send if the power fails

    def as_json(self) -> dict[str, Any]:
        """The `pose` payload, but for its time."""
        subject = self.subject.as_json() if self.subject else _NOBODY
        payload = {
            **{key: subject[key] for key in _NOBODY},
            "tilt": tilt_name(self.subject.pitch) if self.subject else None,
            "zone": self.zone,
            "eyes": self.eyes,
            "faces": [face.as_json() | self.visitors.get(face.id, {}) for face in self.faces],
        }
        if self.counts is not None:
            payload["counts"] = self.counts
        return payload
