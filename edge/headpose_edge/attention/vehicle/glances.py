"""Time off the road: in the present glance, and added up over a window."""

from collections import deque
from enum import Enum, auto
from math import dist, hypot

from ..events import SLACK
from ..places import Place

Direction = tuple[float, float]  # yaw and pitch

# A head is back once it has rested on the road, or has stayed there however it moved.
_REST_SECONDS = 0.4
_REST_DEGREES = 12.0
_LONGEST_SWEEP_SECONDS = 1.0
_SAME_GLANCE_DEGREES = 25.0  # a face found again this near is taken to have stayed there

# How a head leaves the picture.
_MOTION_SECONDS = 0.7
_FAR_DEGREES = 50.0
_TURN_DEGREES = 12.0
_DUCK_DEGREES, _DUCK_SIZES = 10.0, 0.2
_LUNGE_SIZES = 0.6
_SURE = 0.85  # a confidence


class Gaze(Enum):
    ON_ROAD = auto()
    AWAY = auto()
    RETURNING = auto()  # on the road, but it may only be sweeping across
    HIDDEN = auto()  # it vanished at rest in a glance, which neither grows nor ends


class Glances:
    def __init__(self) -> None:
        self.gaze = Gaze.ON_ROAD
        self.length = 0.0  # of the present glance, from its first frame
        self.plain_for = 0.0  # the part of that which was unmistakable
        self.on_road_for = 0.0
        self.total = 0.0  # within the window
        self._steps: deque[tuple[float, float]] = deque()  # when, and for how long
        self._uncounted = 0.0
        self._direction: Direction = (0.0, 0.0)
        self._waited = 0.0  # while hidden or returning
        self._rested = 0.0

    def look_away(self, direction: Direction, step: float, is_plain: bool, lead: float) -> float:
        """`lead` is how long it is known to have lasted already. Returns the time added."""
        if self.gaze is Gaze.ON_ROAD:
            self.length, self.plain_for, self._uncounted = -step, 0.0, 0.0
            step += lead
        elif self.gaze is Gaze.RETURNING:
            self.length += self._waited
        elif self.gaze is Gaze.HIDDEN and dist(direction, self._direction) <= _SAME_GLANCE_DEGREES:
            step += self._waited  # or a face that is hard to see would put the alert off
        self.gaze, self._direction, self._waited = Gaze.AWAY, direction, 0.0
        self.length += step
        self.plain_for += step * is_plain
        self._uncounted += step * is_plain
        return step

    def count(self, seconds: float, window: float) -> None:
        """Add the glance so far to the total, once it is more than a wild reading."""
        self._steps.append((seconds, self._uncounted))
        self.total += self._uncounted
        self._uncounted = self.on_road_for = 0.0
        while seconds - self._steps[0][0] >= window:
            self.total -= self._steps.popleft()[1]

    def look_ahead(self, direction: Direction, step: float, dwell: float) -> None:
        self.on_road_for += step
        if self.gaze is Gaze.ON_ROAD:
            return
        if self.gaze is not Gaze.RETURNING:
            self._waited = 0.0
        self._waited += step
        self._rested += step
        if self.gaze is not Gaze.RETURNING or dist(direction, self._direction) > _REST_DEGREES:
            self._direction, self._rested = direction, 0.0
        is_back = (
            self.length + SLACK < dwell
            or self._rested + SLACK >= _REST_SECONDS
            or self._waited >= _LONGEST_SWEEP_SECONDS
        )
        self.gaze = Gaze.ON_ROAD if is_back else Gaze.RETURNING

    def hide(self, step: float) -> None:
        if self.gaze is Gaze.AWAY:
            self.gaze = Gaze.HIDDEN
        self._waited += step * (self.gaze is Gaze.HIDDEN)


class Motion:
    """The head's last moments in sight, which tell a duck or a turn from a hand over the face."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Direction, Place]] = deque()
        self._is_sure = False  # of the last reading

    @property
    def direction(self) -> Direction:
        return self._recent[-1][1]

    def add(self, seconds: float, direction: Direction, place: Place, confidence: float) -> None:
        recent, self._is_sure = self._recent, confidence >= _SURE
        recent.append((seconds, direction, place))
        while len(recent) > 3 and seconds - recent[0][0] > _MOTION_SECONDS:
            recent.popleft()

    def was_leaving(self) -> bool:
        """A doubtful reading of a vanishing face can be wild, so the one before must agree."""
        return (
            len(self._recent) > 2
            and self._shows_leaving(-1)
            and (self._is_sure or self._shows_leaving(-2))
        )

    def _shows_leaving(self, index: int) -> bool:
        _, (first_yaw, first_pitch), start = self._recent[0]
        _, (yaw, pitch), place = self._recent[index]
        sunk, aside = (place.y - start.y) / start.size, abs(place.x - start.x) / start.size
        # A head that tips back is yawning, and one that comes down to level has finished.
        dipped = max(min(first_pitch, 5.0) - pitch, 0.0)
        return (
            hypot(yaw, min(pitch, 0.0)) >= _FAR_DEGREES
            or (abs(yaw) - abs(first_yaw) >= _TURN_DEGREES and abs(yaw) >= 1.5 * _TURN_DEGREES)
            or dipped / _DUCK_DEGREES + sunk / _DUCK_SIZES >= (1 if first_pitch < 8 else 2)
            or aside >= _LUNGE_SIZES
        )
