"""What a profile does with a frame's faces. The others build on the plain one, which is here."""

from typing import Any

from ..face import Face
from .context import Context
from .eyes import Eyes
from .observation import Observation
from .person import Person
from .subject import SubjectPicker
from .view import View

DOUBTFUL_BELOW = 0.5  # the confidence of a face that is held but cannot be read

_MOST_EYE_YAW = 35.0  # further round, eyes do not read as they do when facing ahead
_AHEAD_DEGREES = 20.0


class Profile:
    """Follows one subject, and reports their face, class, zone and eyes."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._picker = SubjectPicker()
        self._person: Person | None = None
        self._eyes = Eyes()

    def observe(self, seen: list[Face], view: View | None, seconds: float) -> Observation:
        """`view` is None while the camera gives no frame."""
        picked = self._pick(seen, view, seconds) if view else None
        faces = self._straighten(seen, picked, view) if view else seen
        subject = picked and faces[seen.index(picked)]
        self._context.calibrator.update(picked, subject, view, seconds)
        observation = Observation(seconds, faces, seen, subject, eyes=self._read_eyes(subject))
        person = self._follow(observation, view)
        observation.zone = person.zone.name if person and person.zone else None
        return observation

    def end(self, reason: str) -> None:
        """Close whatever is open but alerts. What has been learned stays."""
        self._change_subject(reason)
        self._picker = SubjectPicker()

    def forget_ids(self) -> None:
        """A new tracker numbers faces afresh, so only their places still hold."""
        self._picker.forget_ids()

    def forget_subject(self) -> None:
        """Choose the subject afresh."""
        self._picker = SubjectPicker()

    def status(self) -> dict[str, Any]:
        return {}

    def totals(self) -> dict[str, Any]:
        """What a summary reports, since the start. No figure ever falls."""
        return {}

    def _pick(self, seen: list[Face], view: View, seconds: float) -> Face | None:
        changes = self._picker.changes
        subject = self._picker.pick(seen, view, seconds, self._context.settings.subject)
        if self._picker.changes != changes:
            self._change_subject("lost")
        return subject

    def _change_subject(self, reason: str) -> None:
        if self._person:
            self._person.lose(reason)
        self._eyes = Eyes()

    def _straighten(self, seen: list[Face], subject: Face | None, view: View) -> list[Face]:
        """The faces, measured from straight ahead."""
        calibration, classes = self._context.calibrator.current, self._context.classes
        return [calibration.apply(face, classes) for face in seen] if calibration else seen

    def _read_eyes(self, subject: Face | None) -> str:
        step = self._context.step
        yaw, pitch = (subject.yaw or 0.0, subject.pitch or 0.0) if subject else (0.0, 0.0)
        if (
            subject is None
            or subject.eyes_closed is None
            or subject.confidence < DOUBTFUL_BELOW
            or abs(yaw) > _MOST_EYE_YAW
        ):
            self._eyes.miss(step)
        else:
            is_ahead = max(abs(yaw), abs(pitch)) < _AHEAD_DEGREES
            self._eyes.see(subject.eyes_closed, yaw, pitch, step, is_ahead)
        return self._eyes.state

    def _follow(self, observation: Observation, view: View | None) -> Person | None:
        """Raise the frame's events, and return the subject's person if they are in it."""
        subject, seconds = observation.subject, observation.seconds
        if subject is None:
            if self._person:
                self._person.miss(seconds)
            return None
        self._person = self._person or Person(self._context, subject, seconds)
        self._person.see(subject, seconds)
        return self._person
