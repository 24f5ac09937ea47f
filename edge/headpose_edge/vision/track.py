"""One face through a stream: when it was seen, and its smoothed reading."""

from dataclasses import dataclass, field
from math import hypot, inf

from ..face import Face
from .change import Thumbnail
from .reading import Place, Reading
from .sampling import Raster
from .smoothing import OneEuro

_SETTLED = 0.07  # face sizes; a smaller correction is left to the pose stage
_SETTLED_LEAN = 8  # degrees
_SMOOTHED_GAP = 0.3  # seconds; after a longer one the filters start again
_ANGLE_GAIN = 0.1
_BOX_GAIN = 8.0


@dataclass(slots=True, eq=False)
class Track:
    """Times are seconds on the tracker's clock."""

    reading: Reading
    born: float
    id: int = 0  # 0 while it is tentative
    seen: float = -inf
    sure: float = -inf  # when it last read well enough to be found
    thumbnail: Thumbnail | None = None  # while it is sure and at rest
    face: Face | None = None  # as last reported, until there is news
    trial: list[float] = field(default_factory=list)  # log odds of a face, while tentative
    eyes: float | None = None
    eyes_read: float = -inf
    sure_place: Place = field(init=False)
    _read_at: float = -inf
    _box: OneEuro = field(init=False)
    _angles: OneEuro = field(init=False)

    @property
    def is_tentative(self) -> bool:
        """Found but doubtful, so not reported yet."""
        return not self.id

    @property
    def is_at_rest(self) -> bool:
        return self.thumbnail is not None

    def see(self, raster: Raster, reading: Reading, now: float, is_sure: bool) -> None:
        elapsed = now - self._read_at
        box = [reading.x, reading.y, reading.size]
        angles = [reading.lean, reading.facing_x, reading.facing_y]
        if elapsed < _SMOOTHED_GAP:
            self._box.update(box, elapsed, _BOX_GAIN / reading.size)
            self._angles.update(angles, elapsed, _ANGLE_GAIN)
        else:
            self._box, self._angles = OneEuro(box), OneEuro(angles)
        if not (is_sure and is_near(reading, self.reading)):
            self.thumbnail = None
        elif not (self.thumbnail and is_near(reading, self.thumbnail.reading)):
            self.thumbnail = Thumbnail(raster, reading, now)
        self.reading, self.face, self.seen, self._read_at = reading, None, now, now
        if is_sure:
            self.sure, self.sure_place = now, Place(*reading[:4])

    def see_if_unchanged(self, raster: Raster, now: float) -> bool:
        """Let the last reading stand for this frame too, if it can."""
        if self.is_tentative or not self.thumbnail or self.thumbnail.needs_reading(raster, now):
            return False
        self.seen = self.sure = now
        return True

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
