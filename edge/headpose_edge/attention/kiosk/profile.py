"""Matching faces to visitors, and counting them.

Angles stay along the line of sight: the screen is beside the camera, wherever a visitor stands.
"""

from typing import Any

from ...face import Face
from ..context import Context
from ..events import SLACK
from ..observation import Observation
from ..places import Place, is_inside, place_of
from ..profile import Profile
from ..view import View
from .visitor import Counts, Visitor

_UNSURE_SECONDS = 1.1  # how long a face that has started no visit is waited for


class Kiosk(Profile):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._counts = Counts()
        self._visitors: list[Visitor] = []

    def end(self, reason: str) -> None:
        super().end(reason)
        while self._visitors:
            self._visitors.pop(0).see_off(reason)

    def forget_ids(self) -> None:
        super().forget_ids()
        for visitor in self._visitors:
            visitor.track = None

    def status(self) -> dict[str, Any]:
        counts = {
            "visitors": self._counts.visitors,
            "engaged": sum([visitor.is_engaged for visitor in self._visitors]),
            "visits": self._counts.visits,
            "engaged_visits": self._counts.engaged_visits,
        }
        return {"counts": counts}

    def totals(self) -> dict[str, Any]:
        open_looks = sum(v.inside_until - v.entered_at for v in self._visitors if v.is_engaged)
        return {
            "visits": self._counts.visits,
            "engaged_visits": self._counts.engaged_visits,
            "attention_seconds": self._counts.attention_seconds + open_looks,
        }

    def _follow(self, observation: Observation, view: View | None) -> Visitor | None:
        seconds, settings = observation.seconds, self._context.settings
        faces = [
            (face, place)
            for face in observation.faces
            if view and is_inside(place := place_of(face, view), settings.subject.region, view)
        ]
        in_view = self._match(faces, seconds)
        for face, place in faces:
            in_view[face.id].see_at(face, place, seconds)
        for visitor in [visitor for visitor in self._visitors if visitor.track not in in_view]:
            visitor.miss(seconds)
            grace = settings.kiosk.grace_seconds if visitor.visit else _UNSURE_SECONDS
            gone_since = visitor.present_until if visitor.visit else visitor.seen_at
            if seconds - gone_since + SLACK >= grace:
                self._visitors.remove(visitor)
                visitor.see_off("left")
        observation.visitors = {number: visitor.as_json() for number, visitor in in_view.items()}
        observation.counts = self.status()["counts"]
        return in_view.get(observation.subject.id) if observation.subject else None

    def _match(self, faces: list[tuple[Face, Place]], seconds: float) -> dict[int, Visitor]:
        """The visitor behind each face's id."""
        by_track = {visitor.track: visitor for visitor in self._visitors}
        in_view = {face.id: by_track[face.id] for face, _ in faces if face.id in by_track}
        new_faces = [(face, place) for face, place in faces if face.id not in in_view]
        pairs = [
            (visitor.strain(place, seconds), face, visitor)
            for face, place in new_faces
            for visitor in self._visitors
            if visitor.track not in in_view
        ]
        # A visit under way has the first claim, before a face that was only glimpsed.
        for strain, face, visitor in sorted(pairs, key=lambda pair: (not pair[2].visit, pair[0])):
            if strain <= 1 and face.id not in in_view and visitor.track not in in_view:
                visitor.track, in_view[face.id] = face.id, visitor
        for face, place in new_faces:
            if face.id not in in_view:
                in_view[face.id] = Visitor(self._context, self._counts, face, place, seconds)
                self._visitors.append(in_view[face.id])
        return in_view
