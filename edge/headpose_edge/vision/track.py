"""One face through a stream: its state, and its smoothed reading."""

from dataclasses import dataclass, field
from enum import Enum, auto
from math import hypot, inf

from .reading import Place, Reading
from .smoothing import OneEuro

_SETTLED = 0.07  # face sizes; a smaller correction is left to the pose stage
_SETTLED_LEAN = 8  # degrees
_SMOOTHED_GAP = 0.3  # seconds; after a longer one the filters start again
_ANGLE_GAIN = 0.04
_BOX_GAIN = 8.0


class State(Enum):
    TENTATIVE = auto()  # found but doubtful, so not reported yet
    HELD = auto()  # seen in the latest frame, and reported
    LOST = auto()  # it keeps its id if it comes back soon


@dataclass(slots=True, eq=False)
class Track:
    """Times are seconds on the tracker's clock."""

    reading: Reading
    born: float
    state: State = State.TENTATIVE
    id: int = 0
    seen: float = -inf
    sure: float = -inf  # when it last read well enough to be found
    at_rest: bool = False
    trial: list[float] = field(default_factory=list)  # log odds of a face, while tentative
    eyes: float | None = None
    eyes_read: float = -inf
    sure_place: Place = field(init=False)
    _box: OneEuro = field(init=False)
    _angles: OneEuro = field(init=False)

    def see(self, reading: Reading, now: float, is_sure: bool) -> None:
        elapsed = now - self.seen
        box = [reading.x, reading.y, reading.size]
        angles = [reading.lean, reading.facing_x, reading.facing_y]
        if elapsed < _SMOOTHED_GAP:
            self._box.update(box, elapsed, _BOX_GAIN / reading.size)
            self._angles.update(angles, elapsed, _ANGLE_GAIN)
        else:
            self._box, self._angles = OneEuro(box), OneEuro(angles)
        self.at_rest = is_sure and is_near(reading, self.reading)
        self.reading, self.seen = reading, now
        if is_sure:
            self.sure, self.sure_place = now, Place(*reading[:4])

    def smoothed(self) -> Reading:
        (x, y, size), (lean, facing_x, facing_y) = self._box.values, self._angles.values
        return Reading(x, y, size, lean, facing_x, facing_y, self.reading.face, self.reading.trust)

    def distance(self, reading: Reading) -> float:
        """In face sizes."""
        last = self.reading
        growth = reading.size - last.size
        return hypot(reading.x - last.x, reading.y - last.y, 2 * growth) / last.size


def is_near(one: Reading, other: Reading) -> bool:
    moved = hypot(one.x - other.x, one.y - other.y, one.size - other.size)
    return moved < _SETTLED * other.size and abs(one.lean - other.lean) < _SETTLED_LEAN
