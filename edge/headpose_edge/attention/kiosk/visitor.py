"""One visitor: their visit, their looks at the screen, and where they could be by now."""

from dataclasses import dataclass
from math import inf
from secrets import token_hex
from typing import Any

from ...face import Face
from ..context import Context
from ..person import Person
from ..places import Place, distance
from ..zones import Zone

_SURE = 0.8  # the confidence that a face must reach in two frames to start a visit
_SURE_FRAMES = 2

# In face sizes, of which a metre holds six.
_REACH = 1.0
_MOST_REACH = 2.2  # a hidden visitor who was not walking has at most taken a step
_WALK_A_SECOND = 9.0
_MOST_GROWTH = 1.5
_PACE_SECONDS = 0.4  # over which a walk is measured
_LONGEST_STRIDE_SECONDS = 1.1


@dataclass(slots=True)
class Counts:
    visitors: int = 0  # now
    visits: int = 0
    engaged_visits: int = 0
    attention_seconds: float = 0.0  # of the looks that have ended


class Visitor(Person):
    def __init__(
        self, context: Context, counts: Counts, face: Face, place: Place, seconds: float
    ) -> None:
        super().__init__(context, face, seconds)
        self._counts = counts
        self.track: int | None = face.id
        self.visit: str | None = None
        self.is_engaged = False
        self.present_until = self._arrived_at = seconds
        self._place = place
        self._waypoints = ((seconds, place), (seconds, place))  # the older first
        self._sure_frames = 0
        self._looks = 0
        self._attention_seconds = 0.0

    def see_at(self, face: Face, place: Place, seconds: float) -> None:
        self._place = place
        if seconds - self._waypoints[1][0] >= _PACE_SECONDS:
            self._waypoints = (self._waypoints[1], (seconds, place))
        self._sure_frames += face.confidence >= _SURE
        self.see(face, seconds)
        if self.is_found:
            self.present_until = seconds

    def strain(self, place: Place, seconds: float) -> float:
        """How hard it is to believe that a new face is this visitor: over 1, it cannot be."""
        hidden_for = seconds - self.seen_at
        then, origin = self._waypoints[0]
        if then == self.seen_at:  # seen once, so walking at any pace
            stride = _WALK_A_SECOND * hidden_for * (hidden_for <= _LONGEST_STRIDE_SECONDS)
            return distance(place, self._place, _MOST_GROWTH) / (_REACH + stride)
        walked_on = self._place.toward(origin, -hidden_for / (self.seen_at - then))
        nearest = inf
        for share in (0, 0.25, 0.5, 0.75, 1):  # they may have stopped anywhere on the way
            x, y, size = self._place.toward(walked_on, share)
            size = min(max(size, self._place.size / _MOST_GROWTH), self._place.size * _MOST_GROWTH)
            nearest = min(nearest, distance(place, Place(x, y, size), _MOST_GROWTH))
        return nearest / min(_REACH + 2 * hidden_for, _MOST_REACH)

    def see_off(self, reason: str) -> None:
        self.lose("lost" if reason == "left" else reason)
        if self.visit:
            self._counts.visitors -= 1
            self._context.journal.add(
                "visit_ended",
                self.present_until,
                visit=self.visit,
                visitors=self._counts.visitors,
                duration=self.present_until - self._arrived_at,
                attention_seconds=self._attention_seconds,
                looks=self._looks,
                engaged=self._looks > 0,
                reason=reason,
            )

    def as_json(self) -> dict[str, Any]:
        zone = self.zone.name if self.zone else None
        return {"visit": self.visit, "zone": zone, "engaged": self.is_engaged}

    def _is_enough(self, seen_for: float) -> bool:
        if self.visit:
            return super()._is_enough(seen_for)
        least = self._context.settings.kiosk.min_visit_seconds
        return seen_for >= least and self._sure_frames >= _SURE_FRAMES

    def _find(self, seconds: float) -> None:
        if not self.visit:
            # Random, so that it is unique across restarts and says nothing of the person.
            self.visit, self._arrived_at = token_hex(6), seconds
            self._counts.visits += 1
            self._counts.visitors += 1
            self._context.journal.add(
                "visit_started", seconds, visit=self.visit, visitors=self._counts.visitors
            )
        super()._find(seconds)

    def _enter(self, zone: Zone, seconds: float, **fields: Any) -> None:
        self.is_engaged = zone.name in self._context.settings.kiosk.screen_zones
        if self.is_engaged:
            self._counts.engaged_visits += self._looks == 0
            self._looks += 1
        super()._enter(zone, seconds, engaged=self.is_engaged)

    def _leave(self, zone: Zone, seconds: float, reason: str, **fields: Any) -> None:
        if self.is_engaged:
            self._attention_seconds += seconds - self.entered_at
            self._counts.attention_seconds += seconds - self.entered_at
        self.is_engaged = False
        super()._leave(zone, seconds, reason, engaged=False)

    def _report(self, kind: str, seconds: float, **fields: Any) -> None:
        super()._report(kind, seconds, visit=self.visit, **fields)
