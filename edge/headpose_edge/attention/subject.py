"""Choosing the one face that `pose` speaks of, and staying with it. A vehicle uses its seats."""

from math import inf

from ..face import Face
from .places import Place, distance, is_inside, place_of
from .settings import SubjectSettings
from .view import View

_NEAR = 1.0  # face sizes: a new track this close to the subject's place is the subject
_SAME_PLACE = 0.4


class SubjectPicker:
    """The subject is the largest face in the region, for as long as it is tracked."""

    def __init__(self) -> None:
        self._id: int | None = None
        self._place: Place | None = None
        self._seen_at = -inf
        self._bystanders: set[int] = set()  # the faces last seen beside the subject
        self.changes = 0  # how often somebody else has become the subject

    def pick(
        self, faces: list[Face], view: View, seconds: float, settings: SubjectSettings
    ) -> Face | None:
        places = {
            face.id: place
            for face in faces
            if is_inside(place := place_of(face, view), settings.region, view, self._reach(face))
        }
        chosen = self._id if self._id in places else self._successor(places, seconds, settings)
        if chosen is None:
            return None
        self._id, self._place, self._seen_at = chosen, places[chosen], seconds
        self._bystanders = {
            number for number, place in places.items() if distance(place, self._place) > _SAME_PLACE
        }
        return next(face for face in faces if face.id == chosen)

    def forget_ids(self) -> None:
        self._id, self._bystanders = None, set()

    def _reach(self, face: Face) -> float:
        """The subject keeps the role while their box touches the region."""
        return 0.5 if face.id == self._id else 0.0

    def _successor(
        self, places: dict[int, Place], seconds: float, settings: SubjectSettings
    ) -> int | None:
        strangers = [number for number in places if number not in self._bystanders]
        if strangers and (last := self._place):
            nearest = min(strangers, key=lambda number: distance(places[number], last))
            if distance(places[nearest], last) <= _NEAR:
                return nearest
        is_kept = seconds - self._seen_at < settings.handover_seconds
        largest = max(strangers if is_kept else places, key=lambda n: places[n].size, default=None)
        self.changes += largest is not None
        return largest
