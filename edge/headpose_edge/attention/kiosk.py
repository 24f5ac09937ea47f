"""The kiosk profile: visits, and how long each visitor faced the screen."""

from secrets import token_hex
from typing import Any

from ..face import Face
from ..vision.classes import PoseClasses
from .events import SLACK, Journal
from .person import Person
from .places import distance
from .settings import AttentionSettings
from .zones import Zone, Zones

# A new track continues a visit if it is within this many face sizes of where the visitor was,
# plus what a slow walk covers in the time between.
_REACH = 1.0
_REACH_A_SECOND = 2.0


class Visitor(Person):
    def __init__(self, kiosk: "Kiosk", face: Face, seconds: float) -> None:
        super().__init__(face, seconds, kiosk.settings.events, kiosk.zones, kiosk.journal)
        self._kiosk = kiosk
        self.track: int | None = face.id
        self.visit: str | None = None
        self.arrived_at = self.present_until = seconds
        self.is_engaged = False
        self.looks = 0
        self.attention_seconds = 0.0  # of the looks that have ended

    def as_json(self) -> dict[str, Any]:
        return {
            "visit": self.visit,
            "zone": self.zone.name if self.zone else None,
            "engaged": self.is_engaged,
        }

    def _seconds_to_find(self) -> float:
        if self.visit:
            return super()._seconds_to_find()
        return self._kiosk.settings.kiosk.min_visit_seconds

    def _find(self, seconds: float) -> None:
        if not self.visit:
            # Random, so that it is unique across restarts and says nothing of the person.
            self.visit, self.arrived_at = token_hex(6), seconds
            self._kiosk.welcome(self)
        super()._find(seconds)

    def _enter(self, zone: Zone, seconds: float, **fields: Any) -> None:
        self.is_engaged = zone.name in self._kiosk.settings.kiosk.screen_zones
        if self.is_engaged:
            self._kiosk.engaged_visits += self.looks == 0
            self.looks += 1
        super()._enter(zone, seconds, engaged=self.is_engaged)

    def _leave(self, zone: Zone, seconds: float, reason: str, **fields: Any) -> None:
        if self.is_engaged:
            self.attention_seconds += seconds - self.entered_at
        self.is_engaged = False
        super()._leave(zone, seconds, reason, engaged=False)

    def _report(self, kind: str, seconds: float, **fields: Any) -> None:
        super()._report(kind, seconds, visit=self.visit, **fields)


class Kiosk:
    def __init__(self, settings: AttentionSettings, zones: Zones, journal: Journal) -> None:
        self.settings = settings
        self.zones = zones
        self.journal = journal
        self.engaged_visits = 0
        self._visits = 0
        self._present = 0
        self._visitors: list[Visitor] = []

    def update(self, faces: list[Face], classes: PoseClasses, seconds: float) -> dict[int, Visitor]:
        """Follow the faces, and return the visitor behind each face's id."""
        in_view = self._match(faces, seconds)
        for face in faces:
            visitor = in_view[face.id]
            visitor.see(face, classes, seconds)
            if visitor.is_found:
                visitor.present_until = seconds
        for visitor in [v for v in self._visitors if v.track is None or v.track not in in_view]:
            visitor.miss(seconds)
            if visitor.visit is None:
                has_gone = visitor.appeared_at is None
            else:
                away_for = seconds - visitor.present_until + SLACK
                has_gone = away_for >= self.settings.kiosk.grace_seconds
            if has_gone:
                visitor.lose("lost")
                self._see_off(visitor, "left")
        return in_view

    def counts(self) -> dict[str, int]:
        return {
            "visitors": self._present,
            "engaged": sum([visitor.is_engaged for visitor in self._visitors]),
            "visits": self._visits,
            "engaged_visits": self.engaged_visits,
        }

    def welcome(self, visitor: Visitor) -> None:
        self._visits += 1
        self._present += 1
        self.journal.add(
            "visit_started", visitor.arrived_at, visit=visitor.visit, visitors=self._present
        )

    def end_visits(self, reason: str) -> None:
        for visitor in list(self._visitors):
            visitor.lose(reason)
            self._see_off(visitor, reason)

    def forget_ids(self) -> None:
        for visitor in self._visitors:
            visitor.track = None

    def _see_off(self, visitor: Visitor, reason: str) -> None:
        self._visitors.remove(visitor)
        if visitor.visit:
            self._present -= 1
            self.journal.add(
                "visit_ended",
                visitor.present_until,
                visit=visitor.visit,
                visitors=self._present,
                duration=visitor.present_until - visitor.arrived_at,
                attention_seconds=visitor.attention_seconds,
                looks=visitor.looks,
                engaged=visitor.looks > 0,
                reason=reason,
            )

    def _match(self, faces: list[Face], seconds: float) -> dict[int, Visitor]:
        by_track = {visitor.track: visitor for visitor in self._visitors}
        in_view = {face.id: by_track[face.id] for face in faces if face.id in by_track}
        new_faces = [face for face in faces if face.id not in in_view]
        if not new_faces:
            return in_view

        missing = [visitor for visitor in self._visitors if visitor.track not in in_view]
        pairs = [(distance(f.box, v.face.box), f, v) for f in new_faces for v in missing]
        for apart, face, visitor in sorted(pairs, key=lambda pair: pair[0]):
            reach = _REACH + _REACH_A_SECOND * (seconds - visitor.seen_at)
            if apart <= reach and face.id not in in_view and visitor.track not in in_view:
                visitor.track, in_view[face.id] = face.id, visitor
        for face in new_faces:
            if face.id not in in_view:
                in_view[face.id] = Visitor(self, face, seconds)
                self._visitors.append(in_view[face.id])
        return in_view
