"""Choosing the one face that `pose` and the vehicle's alerts speak of, and staying with it."""

from math import inf

from ..face import Face
from .places import Box, Shape, distance, is_inside, touches
from .settings import SubjectSettings

_NEAR = 1.0  # face sizes: a new track this close to the subject's last place is the subject
_SAME_PLACE = 0.4
_MEMORY_SECONDS = 10.0  # how long the place of a face that has gone means anything
_SEAT_CHANGE_SECONDS = 5.0


class SubjectPicker:
    """The subject is the largest face in the region, for as long as it is tracked.

    Faces seen beside the subject are bystanders. With `fixed_seat`, as in a vehicle, a bystander
    becomes the subject only by taking the subject's place, so that a passenger who watches the
    road never stands in for a driver who has turned away.
    """

    def __init__(self, settings: SubjectSettings, fixed_seat: bool) -> None:
        self._settings = settings
        self._fixed_seat = fixed_seat
        self._id: int | None = None
        self._box: Box | None = None
        self._seen_at = -inf
        self._bystanders: dict[int, tuple[Box, float]] = {}  # by id: last place and time
        self._displaced: tuple[Box, float] | None = None  # the largest former subject's
        self.is_newcomer = False  # whether the last pick was somebody else than the one before

    def pick(self, faces: list[Face], shape: Shape, seconds: float) -> Face | None:
        self.is_newcomer = False
        if not faces:
            return None
        region = self._settings.region
        subject = next((face for face in faces if face.id == self._id), None)
        if subject and not touches(subject, region, shape):
            subject = None
        if subject is None or len(faces) > 1:
            self._remember_bystanders(faces, seconds)
            others = [f for f in faces if f is not subject and is_inside(f, region, shape)]
            if subject is None:
                subject = self._replacement(others, seconds)
            elif returned := self._returned(others, seconds):
                subject, self.is_newcomer = returned, True
            if subject is None:
                return None
            self._bystanders.pop(subject.id, None)
            for face in faces:
                # A second track on the subject's own face is no bystander.
                if distance(face.box, subject.box) > _SAME_PLACE:
                    self._bystanders[face.id] = (face.box, seconds)
        self._id, self._box, self._seen_at = subject.id, subject.box, seconds
        return subject

    def forget_ids(self) -> None:
        """A new tracker numbers faces afresh, so only their places still hold."""
        self._id = None
        self._bystanders = dict(enumerate(self._bystanders.values(), -len(self._bystanders)))

    def _remember_bystanders(self, faces: list[Face], seconds: float) -> None:
        known = self._bystanders = {
            number: place
            for number, place in self._bystanders.items()
            if seconds - place[1] < _MEMORY_SECONDS
        }
        for face in faces:
            if face.id in known or (face.id != self._id and self._is_at_bystanders_place(face)):
                known[face.id] = (face.box, seconds)

    def _is_at_bystanders_place(self, face: Face) -> bool:
        reach = min(_NEAR, self._from_subject(face))
        return any(distance(face.box, box) < reach for box, _ in self._bystanders.values())

    def _from_subject(self, face: Face) -> float:
        return distance(face.box, self._box) if self._box else inf

    def _replacement(self, faces: list[Face], seconds: float) -> Face | None:
        missing_for = seconds - self._seen_at
        strangers = [face for face in faces if face.id not in self._bystanders]
        nearest = min(strangers, key=self._from_subject, default=None)
        if nearest and self._from_subject(nearest) <= _NEAR:
            return nearest

        if missing_for < self._settings.handover_seconds:
            eligible = [] if self._fixed_seat else strangers
        elif not self._fixed_seat:
            eligible = faces
        elif missing_for < _SEAT_CHANGE_SECONDS:
            eligible = strangers
        else:
            eligible = strangers or [f for f in faces if self._from_subject(f) <= _SAME_PLACE]
        largest = max(eligible, key=lambda face: face.box[2], default=None)
        if largest:
            self.is_newcomer = True
            wider_than = self._displaced[0][2] if self._displaced else 0
            if self._fixed_seat and self._box and self._box[2] >= wider_than:
                self._displaced = (self._box, seconds)
        return largest

    def _returned(self, faces: list[Face], seconds: float) -> Face | None:
        """A driver who was out of sight when another face appeared takes the role back.

        After a long absence only the larger face does: the first subject may have been a passenger.
        """
        if not self._displaced or not self._box:
            return None
        place, displaced_at = self._displaced
        for face in faces:
            if (
                face.id not in self._bystanders
                and distance(face.box, place) <= _NEAR < self._from_subject(face)
                and (seconds - displaced_at < _MEMORY_SECONDS or face.box[2] > self._box[2])
            ):
                self._displaced = None
                return face
        return None
