"""Which face is the driver's. The driver is a seat: a place in the picture, whoever fills it."""

from enum import StrEnum
from math import hypot, inf, log
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...face import Face
from ..context import Context
from ..places import Place, distance, is_inside, place_of, region_of
from ..settings import WHOLE_PICTURE
from ..stored import StoredFile
from ..view import View

FILE_NAME = "seat.json"

# A track earns a seat by its confidence above `_DOUBTFUL`, added up over time.
_DOUBTFUL = 0.65
_EARNED = 0.05
_CERTAIN = 0.95
_LESS_SURE = 0.06

# In face sizes. A lean covers up to 1.5, and seats are 3 or more apart.
_SAME_PLACE = 0.5
REACH = 2.0
_DEPTH = 4.0  # from the camera to the driver
_MOST_GROWTH = 1.5  # a face in the back is smaller than the driver's by more
_LARGER, _CLEARLY_LARGER = 1.07, 1.12  # enough to take the seat, and to leave no doubt
_BARELY_LARGER = 1.02
_FRONT_TO_BACK = 1.7

# Seconds.
_STRAY = 0.5  # a face seen for less may have been none
_STEADY = 2.0
_WORTH_STORING = 10.0
_KNOWN = 60.0
_USUAL = 30.0  # over which a seat's place is averaged
_MOVE_OVER = 5.0
_WARY = 10.0
_MOST_SEATS = 8


class State(StrEnum):
    UNKNOWN = "unknown"  # nobody has been seen
    LEARNING = "learning"  # a larger steady face would take the role
    AMBIGUOUS = "ambiguous"  # and another seat is as likely
    KNOWN = "known"


class StoredSeat(Struct, frozen=True, forbid_unknown_fields=True):
    place: Place
    seconds: Annotated[float, Meta(ge=0)]


class Seat:
    def __init__(self, place: Place, unrivalled_for: float = 0.0) -> None:
        self.usual = self.last = place  # the last sighting is a poor guide: it is often of a lean
        self.track: int | None = None
        self.face: Face | None = None  # in the present frame
        self.filled_for = self.unrivalled_for = unrivalled_for
        self.empty_for = inf
        self._confidence = 0.0  # of the face that fills it, as a rule
        self.beside_for = 0.0  # how long it was filled at the same time as the driver's
        self.claimed_for = 0.0  # how long it has had a better claim than the driver's

    @property
    def is_known(self) -> bool:
        return self.unrivalled_for >= _KNOWN

    def fill(self, face: Face, place: Place, step: float) -> None:
        self.face, self.track, self.last, self.empty_for = face, face.id, place, 0.0
        if step and face.confidence >= _DOUBTFUL:
            self.filled_for += step
            share = step / min(self.filled_for + step, _USUAL)
            self.usual = self.usual.toward(place, share)
            self._confidence += share * (face.confidence - self._confidence)

    def accepts(self, face: Face) -> bool:
        """A doubtful face may carry on from a sure one, as a head turns into profile."""
        return face.confidence >= _DOUBTFUL or self.filled_for >= _STRAY

    def suspects(self, face: Face, apart: float) -> bool:
        """A head that leaves uncovers clutter, which is never as sure a face, nor where it was."""
        is_less_sure = face.confidence < self._confidence - _LESS_SURE
        return is_less_sure and 1 < apart <= REACH and self.empty_for < _WARY

    def distance_to(self, place: Place) -> float:
        """In face sizes, with a change of size counted as a move toward the camera or away."""
        return min(
            hypot(distance(place, own, _MOST_GROWTH), _DEPTH * log(place.size / own.size))
            for own in ((self.usual, self.last) if self.empty_for < _STEADY else (self.usual,))
        )


class Seats:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._file = StoredFile(context.folder, FILE_NAME, StoredSeat)
        self._stored = stored = self._file.load()
        self.driver = Seat(stored.place, stored.seconds) if stored else None
        self._seats = [self.driver] if self.driver else []
        self._credit: dict[int, float] = {}  # by track
        self._calibrated_at: Place | None = None
        self._view: View | None = None

    @property
    def state(self) -> State:
        if self.driver is None:
            return State.UNKNOWN
        if self.driver.is_known:
            is_outsized = any(min(s.claimed_for, s.beside_for) >= _USUAL for s in self._seats)
            return State.AMBIGUOUS if is_outsized and not self._calibrated_at else State.KNOWN
        return State.AMBIGUOUS if self._has_rival(self.driver) else State.LEARNING

    def status(self) -> dict[str, Any]:
        state, driver, view = self.state, self.driver, self._view
        source = "learned" if self._context.settings.subject.region == WHOLE_PICTURE else "region"
        doubt = "two seats are equally likely to be the driver's; mark it with `headpose setup`"
        return {
            "state": state.value,
            "source": driver and ("calibration" if self._calibrated_at else source),
            "box": driver and view and [round(side, 3) for side in region_of(driver.usual, view)],
            "problem": self._file.problem or (doubt if state is State.AMBIGUOUS else None),
        }

    def update(self, faces: list[Face], view: View, is_parked: bool) -> Face | None:
        """The face in the driver's seat."""
        self._view = view
        self._obey_settings(view)
        self._fill(faces, view)
        if self.driver and self.driver.face is None:
            self._reclaim(self.driver)
        if len(self._seats) > 1 or self.driver is None:
            self._choose()
        if (driver := self.driver) is None or driver.face is None:
            return None
        if not (is_parked or self._has_rival(driver)):
            driver.unrivalled_for += self._context.step
            self._remember(driver)
        return driver.face

    def forget_ids(self) -> None:
        self._credit = {}
        for seat in self._seats:
            seat.track = None

    def forget(self) -> None:
        self.driver, self._seats, self._stored = None, [], None
        self._file.store(None)

    def _obey_settings(self, view: View) -> None:
        """A manual calibration names the seat, and the region rules seats out."""
        calibrator = self._context.calibrator
        # While a new one is taken anybody may sit for it, and its outcome names the seat again.
        calibration = None if calibrator.state == "calibrating" else calibrator.current
        region = self._context.settings.subject.region
        place = calibration.place if calibration and calibration.source == "manual" else None
        if place != self._calibrated_at:
            self._calibrated_at = place
            if place:
                if not (self.driver and self.driver.distance_to(place) <= REACH):
                    self.driver = Seat(place, _KNOWN)
                    self._seats.append(self.driver)
                self.driver.usual, self.driver.unrivalled_for = place, _KNOWN
        if region != WHOLE_PICTURE and self.driver:
            self._seats = [seat for seat in self._seats if is_inside(seat.usual, region, view, 0.5)]
            self.driver = self.driver if self.driver in self._seats else None

    def _fill(self, faces: list[Face], view: View) -> None:
        step, region = self._context.step, self._context.settings.subject.region
        by_track = {seat.track: seat for seat in self._seats}
        for seat in self._seats:
            seat.face = None
        newcomers = []
        for face in faces:
            place, own = place_of(face, view), by_track.get(face.id)
            if own and own.accepts(face) and _is_like(place, own.last):
                own.fill(face, place, step)
            elif is_inside(place, region, view):
                newcomers.append((face, place))
        for seat in self._seats:
            seat.empty_for += step if seat.face is None else 0.0
        if newcomers or self._credit:
            self._seat_newcomers(newcomers)

    def _seat_newcomers(self, newcomers: list[tuple[Face, Place]]) -> None:
        step, region = self._context.step, self._context.settings.subject.region
        self._credit = {face.id: self._earn(face, step) for face, _ in newcomers}
        for face, place in sorted(newcomers, key=lambda each: self._nearest(each[1])[0]):
            apart, nearest = self._nearest(place)
            if nearest and nearest.suspects(face, apart):
                continue
            is_sure = self._credit[face.id] >= _EARNED
            # A region is the driver's alone, so there a seat reaches across it.
            if not (nearest and (apart <= REACH or (region != WHOLE_PICTURE and apart < inf))):
                nearest = self._add_seat(place) if is_sure else None
            is_continued = nearest and nearest.accepts(face) and max(apart, nearest.empty_for) <= 1
            if nearest and (is_sure or is_continued):
                for seat in self._seats:
                    seat.track = None if seat.track == face.id else seat.track
                nearest.fill(face, place, step)

    def _earn(self, face: Face, step: float) -> float:
        if face.confidence >= _CERTAIN:
            return _EARNED
        credit = self._credit.get(face.id, 0.0) + (face.confidence - _DOUBTFUL) * min(step, 0.1)
        return max(credit, 0.0)

    def _reclaim(self, driver: Seat) -> None:
        """Give the driver's empty seat a face that was put in another."""
        for seat in self._seats:
            if seat.face is None:
                continue
            apart = driver.distance_to(seat.last)
            if seat.beside_for < _STRAY:  # never seen beside the driver, so it may be the driver
                fits = apart <= (REACH if seat.filled_for < _STEADY else 1)
            else:  # a passenger has moved over, rather than leans across
                is_nearer = apart <= min(_SAME_PLACE, distance(seat.last, seat.usual))
                fits = is_nearer and driver.empty_for >= _MOVE_OVER
            if fits:
                driver.fill(seat.face, seat.last, self._context.step)
                seat.face = seat.track = None
                return

    def _nearest(self, place: Place) -> tuple[float, Seat | None]:
        empty = [(seat.distance_to(place), seat) for seat in self._seats if seat.face is None]
        return min(empty, key=lambda pair: pair[0], default=(inf, None))

    def _add_seat(self, place: Place) -> Seat | None:
        if any(seat.face and distance(place, seat.last) <= _SAME_PLACE for seat in self._seats):
            return None  # a second track on one head
        if len(self._seats) >= _MOST_SEATS:
            others = [seat for seat in self._seats if seat is not self.driver]
            self._seats.remove(min(others, key=lambda seat: seat.filled_for))
        self._seats.append(Seat(place))
        return self._seats[-1]

    def _choose(self) -> None:
        driver, step = self.driver, self._context.step
        filled = [seat for seat in self._seats if seat.face and seat is not driver]
        if driver is None:
            self.driver = max(filled, key=lambda seat: seat.usual.size, default=None)
            return
        for seat in self._seats:
            seat.beside_for += step * bool(seat.face and driver.face)
            if seat.empty_for > _STEADY or not _is_larger(seat, driver):
                seat.claimed_for = 0.0
            elif seat.face:
                seat.claimed_for += step
        heirs = [seat for seat in filled if self._takes_over(seat, driver)]
        if heirs and not self._calibrated_at:
            self.driver = max(heirs, key=lambda seat: seat.usual.size)
            self.driver.claimed_for = 0.0
            if self.driver.is_known or not driver.is_known:
                driver.unrivalled_for = 0.0

    def _takes_over(self, seat: Seat, driver: Seat) -> bool:
        if seat.is_known and not _is_larger(driver, seat):  # it had been given up too soon
            return True
        if not driver.is_known and seat.claimed_for:
            # The longer the driver was there first, the likelier it is somebody leaning in.
            head_start = min(driver.filled_for - seat.claimed_for, _KNOWN)
            if seat.usual.size > _FRONT_TO_BACK * driver.usual.size and head_start < _MOVE_OVER:
                head_start = min(head_start, _STRAY / 2)
            if seat.claimed_for >= max(min(2 * head_start, 6 + head_start / 6), _STRAY / 2):
                return True
        if driver.face or seat.filled_for < _STRAY:
            return False
        return min(driver.empty_for, seat.filled_for) >= self._patience(seat, driver)

    def _patience(self, seat: Seat, driver: Seat) -> float:
        """How long the driver's seat must stay empty to have been a mistake, or a moved camera."""
        if driver.filled_for < _STRAY:
            return 1.0
        kmh = self._context.kmh
        if kmh is not None:  # somebody is driving, or else nobody need be
            return _KNOWN if kmh >= self._context.settings.vehicle.glances_above_kmh else inf
        if driver.is_known:
            return 10 * _KNOWN
        is_much_smaller = seat.usual.size * _MOST_GROWTH < driver.usual.size
        return 2 * _KNOWN if is_much_smaller else min(15 * driver.filled_for, 2 * _KNOWN)

    def _has_rival(self, driver: Seat) -> bool:
        return any(
            seat is not driver
            and seat.empty_for < _STEADY <= seat.filled_for
            and seat.usual.size * _CLEARLY_LARGER > driver.usual.size
            for seat in self._seats
        )

    def _remember(self, driver: Seat) -> None:
        stored, seconds = self._stored, min(driver.unrivalled_for, _KNOWN)
        if stored is None:
            is_due = seconds >= _WORTH_STORING
        else:
            has_moved = distance(stored.place, driver.usual) > _SAME_PLACE
            is_due = seconds >= stored.seconds and (has_moved or stored.seconds < seconds == _KNOWN)
        if is_due:
            self._stored = StoredSeat(driver.usual, seconds)
            self._file.store(self._stored)


def _is_larger(seat: Seat, driver: Seat) -> bool:
    """Of two who were both there from the start, any lead will do."""
    lead = _LARGER if driver.filled_for >= _STEADY else _BARELY_LARGER
    return min(seat.usual.size, seat.last.size * _CLEARLY_LARGER) > lead * driver.usual.size


def _is_like(place: Place, last: Place) -> bool:
    """A track that changes size at once has jumped to another face."""
    return 1 / _MOST_GROWTH <= place.size / last.size <= _MOST_GROWTH
