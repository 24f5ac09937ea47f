"""Choosing the one face that `pose` and the vehicle's alerts speak of, and staying with it."""

from math import inf

from ..face import Face
from .places import Box, Shape, distance, is_inside, touches
from .settings import SubjectSettings

_NEAR = 1.0  # face sizes: a new track this close to the subject's place is the subject
_SAME_PLACE = 0.4
_MEMORY_SECONDS = 10.0  # how long the place of a face that has gone means anything
_SEAT_CHANGE_SECONDS = 5.0
_STRAY_SECONDS = 1.5  # a subject seen for less may have been no face at all
_USUAL_SECONDS = 30.0
_LONGEST_STEP_SECONDS = 0.25


class Seat:
    """Where a subject usually is. The last sighting is a poor guide: it is often of a lean."""

    def __init__(self, box: Box, seconds: float) -> None:
        self.usual = self.last = box
        self.seen_at = seconds
        self.seen_for = 0.0

    def see(self, box: Box, seconds: float) -> None:
        step = min(seconds - self.seen_at, _LONGEST_STEP_SECONDS)
        self.last, self.seen_at = box, seconds
        if step > 0:
            self.seen_for += step
            pull = step / min(self.seen_for, _USUAL_SECONDS)
            self.usual = [
                old + pull * (new - old) for old, new in zip(self.usual, box, strict=True)
            ]

    @property
    def is_established(self) -> bool:
        return self.seen_for >= _STRAY_SECONDS


class SubjectPicker:
    """The subject is the largest face in the region, for as long as it is tracked.

    Faces seen beside the subject are bystanders. With `fixed_seat`, as in a vehicle, a bystander
    becomes the subject only by taking the subject's seat, so that a passenger who watches the
    road never stands in for a driver who has turned away.
    """

    def __init__(self, settings: SubjectSettings, fixed_seat: bool) -> None:
        self._settings = settings
        self._fixed_seat = fixed_seat
        self._id: int | None = None
        self._seat: Seat | None = None
        self._bystanders: dict[int, tuple[Box, float]] = {}  # by id: last place and time
        self._displaced: Seat | None = None  # of the former subject who was seen longest
        self.is_newcomer = False  # whether the last pick was somebody else than the one before

    def pick(
        self, faces: list[Face], shape: Shape, seconds: float, turned_away: bool = False
    ) -> Face | None:
        """A driver who was last seen `turned_away` is waited for longer."""
        self.is_newcomer = False
        if not faces:
            return None
        region = self._settings.region
        subject = next((face for face in faces if face.id == self._id), None)
        if subject and not touches(subject, region, shape):
            subject = None
        if subject is None or len(faces) > 1:
            self._follow_bystanders(faces, seconds)
            others = [f for f in faces if f is not subject and is_inside(f, region, shape)]
            if subject is None:
                subject = self._replacement(others, seconds, turned_away)
            else:
                subject = self._returned(others, seconds) or subject
            if subject is None:
                return None
            self._note_bystanders(faces, subject, seconds)
        self._id = subject.id
        self._seat = self._seat or Seat(subject.box, seconds)
        self._seat.see(subject.box, seconds)
        return subject

    def forget_ids(self) -> None:
        """A new tracker numbers faces afresh, so only their places still hold."""
        self._id = None
        self._bystanders = dict(enumerate(self._bystanders.values(), -len(self._bystanders)))

    def _note_bystanders(self, faces: list[Face], subject: Face, seconds: float) -> None:
        self._bystanders.pop(subject.id, None)
        if self._fixed_seat and not (self._seat and self._seat.is_established):
            return  # or a false face would bar the driver for the whole journey
        for face in faces:
            # A second track on the subject's own face is no bystander.
            if distance(face.box, subject.box) > _SAME_PLACE:
                self._bystanders[face.id] = (face.box, seconds)

    def _follow_bystanders(self, faces: list[Face], seconds: float) -> None:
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
        if self._seat is None:
            return inf
        from_last = distance(face.box, self._seat.last)
        from_usual = distance(face.box, self._seat.usual) if self._fixed_seat else inf
        return min(from_last, from_usual)

    def _replacement(self, faces: list[Face], seconds: float, turned_away: bool) -> Face | None:
        strangers = [face for face in faces if face.id not in self._bystanders]
        nearest = min(strangers, key=self._from_subject, default=None)
        if nearest and self._from_subject(nearest) <= _NEAR:
            return nearest
        if returned := self._returned(strangers, seconds):
            return returned

        seat = self._seat
        missing_for = seconds - seat.seen_at if seat else inf
        is_kept = missing_for < self._settings.handover_seconds
        if not (seat and self._fixed_seat):
            eligible = strangers if is_kept else faces
        else:
            is_kept |= turned_away and seat.is_established and missing_for < _MEMORY_SECONDS
            eligible = [] if is_kept else strangers
            if not eligible and missing_for >= _SEAT_CHANGE_SECONDS:
                eligible = [f for f in faces if distance(f.box, seat.usual) <= _SAME_PLACE]
        largest = max(eligible, key=lambda face: face.box[2], default=None)
        if largest:
            longest = self._displaced.seen_for if self._displaced else _STRAY_SECONDS
            if self._fixed_seat and seat and seat.seen_for >= longest:
                self._displaced = seat
            self._seat, self.is_newcomer = None, True
        return largest

    def _returned(self, faces: list[Face], seconds: float) -> Face | None:
        """A driver who was out of sight when another face appeared takes the role back.

        After a long absence that takes a larger face, or a seat that was filled for longer: the
        first subject may have been a passenger.
        """
        former, seat = self._displaced, self._seat
        if not (former and seat):
            return None
        has_claim = seconds - former.seen_at < _MEMORY_SECONDS or former.seen_for > seat.seen_for
        for face in faces:
            if (
                face.id not in self._bystanders
                and distance(face.box, former.usual) <= _NEAR < self._from_subject(face)
                and (has_claim or face.box[2] > seat.usual[2])
            ):
                self._seat, self._displaced, self.is_newcomer = former, None, True
                return face
        return None
