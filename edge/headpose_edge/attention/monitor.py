"""Turns each frame's faces into the subject, zones and events."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..face import Face
from ..vision.classes import PoseClasses
from .calibrator import Calibrator, Outcome
from .events import CAMERA_FAULT, Event, Journal
from .kiosk import Kiosk
from .observation import Observation
from .person import Person
from .places import Shape, is_ignored, is_inside
from .settings import WHOLE_PICTURE, AttentionSettings
from .subject import SubjectPicker
from .vehicle import Speedometer, Vehicle
from .zones import Zones

_SLOW_FRAME_SECONDS = 1.0  # how long a working camera's last frame still stands
_CAMERA_START_SECONDS = 15.0


class Monitor:
    """Call it from one thread. It never waits, and its only clock is the frames' `seconds`."""

    def __init__(
        self,
        settings: AttentionSettings | None = None,
        state_directory: Path | None = None,
        classes: PoseClasses | None = None,
    ) -> None:
        self._settings = settings = settings or AttentionSettings()
        self._classes = classes or PoseClasses()
        self._in_vehicle = settings.profile == "vehicle"
        self._journal = Journal()
        self._zones = Zones(settings)
        self._calibrator = Calibrator(settings.calibration, state_directory, self._in_vehicle)
        self._speed = Speedometer(settings.vehicle.speed_expiry_seconds)
        self._picker = self._new_picker()
        self._person: Person | None = None
        self._vehicle: Vehicle | None = None
        self._kiosk = (
            Kiosk(settings, self._zones, self._journal) if settings.profile == "kiosk" else None
        )
        self._seconds: float | None = None
        self._frame_at: float | None = None
        self._latest = Observation(0.0)
        self.paused = False

    @property
    def active_alerts(self) -> list[str]:
        """In the order in which they started."""
        return list(self._journal.alerts)

    def update(self, faces: list[Face], pixels: np.ndarray, seconds: float) -> Observation:
        """Take a frame, and the tracker's faces in it. No reference to `pixels` is kept."""
        self._frame_at = seconds = self._advance(seconds)
        self._journal.end_alert(CAMERA_FAULT, seconds)
        return self._observe(faces, pixels, seconds)

    def no_frame(self, state: str, problem: str | None, seconds: float) -> Observation:
        """Let time pass while the camera, which is in `state`, delivers nothing."""
        seconds = self._advance(seconds)
        if self._frame_at is None:
            self._frame_at = seconds
        waited = seconds - self._frame_at
        if state == "ok" and waited < _SLOW_FRAME_SECONDS and self._latest.faces:
            return replace(self._latest, seconds=seconds, events=[])
        if not self.paused and (state not in ("ok", "starting") or waited >= _CAMERA_START_SECONDS):
            self._journal.start_alert(CAMERA_FAULT, seconds, cause=state, problem=problem or None)
        return self._observe([], None, seconds)

    def set_speed(self, kmh: float | None) -> None:
        """None, or anything but a finite number, makes the speed unknown."""
        self._speed.report(kmh, self._seconds)

    def tracker_changed(self, classes: PoseClasses) -> None:
        """Carry on with a new tracker, whose ids mean other faces."""
        self._classes = classes
        self._picker.forget_ids()
        if self._kiosk:
            self._kiosk.forget_ids()

    def start_calibration(self) -> Outcome:
        """Take the pose that the subject now holds as straight ahead.

        The future gives the calibration's status once it is stored, or raises InputError.
        """
        outcome = self._calibrator.request()
        if self.paused:
            self._calibrator.abandon("not calibrated: monitoring is paused")
        elif self._latest.subject is None:
            self._picker = self._new_picker()  # whoever is there may have been a bystander
        return outcome

    def reset_calibration(self) -> Outcome:
        return self._calibrator.reset()

    def pause(self) -> list[Event]:
        """End what is open, and report no face or event until `resume`."""
        self.paused = True
        return self.finish("paused")

    def resume(self) -> None:
        self.paused = False

    def finish(self, reason: str = "stopped") -> list[Event]:
        """End every open zone, face, visit and alert."""
        self._end_everything(reason)
        return self._journal.take()

    def status(self) -> dict[str, Any]:
        status = {
            "profile": self._settings.profile,
            "paused": self.paused,
            "calibration": self._calibrator.status(),
        }
        if self._in_vehicle:
            return status | {"speed_kmh": self._speed.kmh}
        return status | {"counts": self._kiosk.counts()} if self._kiosk else status

    def _new_picker(self) -> SubjectPicker:
        return SubjectPicker(self._settings.subject, fixed_seat=self._in_vehicle)

    def _advance(self, seconds: float) -> float:
        """The time, which never runs backward while anything is open."""
        if self._seconds is not None and seconds < self._seconds:
            # A frame is stamped when it is taken, so it can predate the last call without one.
            if self._seconds - seconds <= _SLOW_FRAME_SECONDS:
                return self._seconds
            self._end_everything("stopped")  # a clip has started again
            self._speed.report(None, seconds)
        self._seconds = seconds
        self._speed.advance(seconds)
        return seconds

    def _end_everything(self, reason: str) -> None:
        self._calibrator.abandon(f"not calibrated: monitoring was {reason}")
        if self._person:
            self._person.lose(reason)
        if self._kiosk:
            self._kiosk.end_visits(reason)
        for alert in self.active_alerts:
            self._journal.end_alert(alert, self._seconds or 0.0, reason)
        self._picker = self._new_picker()
        self._person = self._vehicle = self._frame_at = None
        self._latest = Observation(0.0)

    def _observe(self, seen: list[Face], pixels: np.ndarray | None, seconds: float) -> Observation:
        calibrator = self._calibrator
        if self.paused:
            counts = self._kiosk.counts() if self._kiosk else None
            return Observation(seconds, calibration=calibrator.state, paused=True, counts=counts)

        shape = (1, 1) if pixels is None else pixels.shape
        if ignore := self._settings.subject.ignore:
            seen = [face for face in seen if not is_ignored(face, ignore, shape)]
        turned_away = bool(self._vehicle and self._vehicle.is_off_road)
        subject = self._picker.pick(seen, shape, seconds, turned_away)
        calibrator.update(subject, seconds, self._speed.kmh)
        faces = seen
        if calibration := calibrator.current:
            faces = [calibration.apply(face, self._classes) for face in seen]
            subject = subject and faces[seen.index(subject)]

        observation = Observation(seconds, faces, seen, subject, calibration=calibrator.state)
        if self._kiosk:
            person = self._follow_visitors(self._kiosk, observation, shape)
        else:
            person = self._follow_subject(subject, seconds)
        if self._in_vehicle:
            self._vehicle = self._vehicle or Vehicle(self._settings.vehicle, self._journal, seconds)
            self._vehicle.update(person, pixels, seconds, self._speed.kmh, observation.calibration)
        observation.zone = person.zone.name if person and person.zone else None
        observation.events = self._journal.take()
        observation.alerts = tuple(self._journal.alerts)
        self._latest = observation
        return observation

    def _follow_subject(self, subject: Face | None, seconds: float) -> Person | None:
        if subject is None:
            if self._person:
                self._person.miss(seconds)
            return None
        if self._person is None:
            events = self._settings.events
            self._person = Person(subject, seconds, events, self._zones, self._journal)
        elif self._picker.is_newcomer:
            self._person.lose("lost")
        self._person.see(subject, self._classes, seconds)
        return self._person

    def _follow_visitors(
        self, kiosk: Kiosk, observation: Observation, shape: Shape
    ) -> Person | None:
        faces, region = observation.faces, self._settings.subject.region
        if region != WHOLE_PICTURE:
            faces = [face for face in faces if is_inside(face, region, shape)]
        in_view = kiosk.update(faces, self._classes, observation.seconds)
        observation.visitors = {number: visitor.as_json() for number, visitor in in_view.items()}
        observation.counts = kiosk.counts()
        return in_view.get(observation.subject.id) if observation.subject else None
