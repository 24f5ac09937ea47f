"""Learning where the road is, from the poses in which the driver's head comes to rest."""

from dataclasses import dataclass
from math import dist, exp

from ..calibration import MOST_PITCH, MOST_YAW, Angles, Calibration
from ..places import Place

_RADIUS = 12.0  # degrees around a rest
_MOST_RESTS = 12
_GUESS_YAW, _GUESS_PITCH = 50.0, 38.0  # further round, only a driver's returns make it the road
_RETURNS = 3
_LOYALTY = 2.0  # how much better than the present guess another must be
_DESERTED = 0.15  # of the time lately spent in a rival rest
_MOST_DRIFT = 10.0  # degrees, so that a slow slump is not followed

# Seconds.
_SURE = 30.0
_CONFIRMED = 3.0
_SETTLED, _HEAD_START = 0.9, 2.0
_LONGEST_STAY = 12.0
_SHORTEST_STAY = 0.3
_LONGEST_HALT = 3.0
_LATELY = 15.0
_MEMORY = 90.0


@dataclass(slots=True, eq=False)
class Rest:
    pose: Angles
    held_for: float = 0.0
    lately: float = 0.0  # the same, but fading
    stays: int = 0  # since it was last deserted

    @property
    def likelihood(self) -> float:
        """How usual a mount would make this the road, up to 1. A phone is lower than the road."""
        yaw, pitch, _ = self.pose
        most = (MOST_YAW, MOST_PITCH) if self.stays >= _RETURNS else (_GUESS_YAW, _GUESS_PITCH)
        if abs(yaw) > most[0] or abs(pitch) > most[1]:
            return 0.0
        oddness = (yaw / 40) ** 6 + ((pitch + 5) / 30) ** 6
        return exp(min(pitch, 0) / 40) / (1 + oddness)


class StraightAhead:
    """While it guesses, time held and likelihood choose the road. Once it is sure, one stay counts
    for little however long it lasts, and only a road that is deserted gives way to another rest.
    """

    def __init__(self, place: Place, known: Calibration | None) -> None:
        self.place = place  # from which all poses are seen
        self._road = Rest((known.yaw, known.pitch, known.roll), _SURE) if known else None
        self._rests = [self._road] if self._road else []
        self._anchor = self._road.pose if self._road else None  # None until it is sure
        self._unconfirmed_for = _CONFIRMED if known else 0.0  # the camera may have moved since
        self._stay: Rest | None = None
        self._stayed_for = 0.0
        self._elsewhere_for = 0.0
        self.changes = 0  # how often another rest has become the road

    @property
    def progress(self) -> float:
        if self._anchor:
            return 1 - max(self._unconfirmed_for, 0.0) / _CONFIRMED
        return min(self._road.held_for / _SURE, 1.0) if self._road else 0.0

    def calibration(self) -> Calibration | None:
        if self._road is None:
            return None
        yaw, pitch, roll = (round(angle, 1) + 0.0 for angle in self._road.pose)
        return Calibration(yaw, pitch, roll, "learned" if self._anchor else "guessed", self.place)

    def add(self, pose: Angles, step: float, is_driving: bool) -> None:
        """Count `step` seconds in a pose. At a halt, that serves only for a first guess."""
        if abs(pose[2]) > MOST_PITCH or (self._anchor and not is_driving):
            return
        rest = self._rest_at(pose)
        self._follow_stay(rest, step)
        is_trusted = self._anchor and self._unconfirmed_for <= 0
        if is_trusted and rest is not self._road and self._stayed_for > _LONGEST_STAY:
            return
        fade = exp(-step / _LATELY)
        for each in self._rests:
            each.lately *= fade
            each.stays *= each.lately > _SHORTEST_STAY / 10
        rest.lately += step
        if is_driving or rest.held_for < _LONGEST_HALT:
            rest.held_for += step
        self._refine(rest, pose, step)
        if rest is self._road:
            self._unconfirmed_for -= step
            if self._anchor is None and rest.held_for >= _SURE:
                self._anchor = rest.pose
        elif self._beats_road(rest):
            self._road, self._anchor = rest, self._anchor and rest.pose
            self.changes += 1

    def _rest_at(self, pose: Angles) -> Rest:
        near = [rest for rest in self._rests if dist(rest.pose[:2], pose[:2]) <= _RADIUS]
        if near:
            return self._road if self._road in near else max(near, key=lambda rest: rest.lately)
        if len(self._rests) >= _MOST_RESTS:
            others = [rest for rest in self._rests if rest is not self._road]
            self._rests.remove(min(others, key=lambda rest: rest.lately))
        self._rests.append(Rest(pose))
        return self._rests[-1]

    def _follow_stay(self, rest: Rest, step: float) -> None:
        """A stay ends only with a real look elsewhere, not with a fidget or a wild reading."""
        self._stayed_for += step
        if self._stay and dist(rest.pose[:2], self._stay.pose[:2]) <= 1.5 * _RADIUS:
            self._elsewhere_for = 0.0
            return
        self._elsewhere_for += step
        if self._elsewhere_for >= _SHORTEST_STAY:
            self._stay, self._stayed_for, self._elsewhere_for = rest, 0.0, 0.0
            rest.stays += 1

    def _refine(self, rest: Rest, pose: Angles, step: float) -> None:
        pull = step / min(max(rest.held_for, step), _MEMORY)
        yaw, pitch, roll = (a + pull * (b - a) for a, b in zip(rest.pose, pose, strict=True))
        anchor = self._anchor if rest is self._road else None
        if anchor is None or dist(anchor[:2], (yaw, pitch)) <= _MOST_DRIFT:
            rest.pose = (yaw, pitch, roll)

    def _beats_road(self, rest: Rest) -> bool:
        road = self._road
        if road is None or not rest.likelihood:
            return rest.likelihood > 0
        if self._anchor is None:
            return self._beats_guess(rest, road)
        if self._unconfirmed_for > 0:
            return rest.held_for >= _SURE
        return rest.stays >= _RETURNS and road.lately < _DESERTED * rest.lately

    def _beats_guess(self, rest: Rest, road: Rest) -> bool:
        # The first pose is defended for the length of a glance, unless it was fleeting or odd.
        odds = road.likelihood / rest.likelihood
        is_defended = self.changes == 1 and odds > (0.6 if road.held_for >= _SETTLED else 2)
        defence = _LOYALTY * odds * (road.held_for + _HEAD_START * is_defended)
        returns = min(max(rest.stays - road.stays, 0), 2)
        return rest.held_for * (1 + 2 * returns) > defence or rest.held_for >= _SURE
