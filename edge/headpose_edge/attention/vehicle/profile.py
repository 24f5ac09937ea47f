"""Follows the driver's seat, learns straight ahead, and measures faces in the cab's frame."""

from typing import Any

from ...face import Face
from ...vision.rotation import to_angles, to_matrix
from ..calibration import Calibration, moving
from ..context import Context
from ..events import ALERTS, SLACK
from ..eyes import Eyes
from ..observation import Observation
from ..person import Person
from ..places import Place, distance, place_of
from ..profile import DOUBTFUL_BELOW, Profile
from ..view import View
from .alerts import Alerts, Pace, pace_of
from .seats import REACH, Seats
from .straight_ahead import StraightAhead

_FACING_THE_CAMERA = Calibration(0.0, 0.0, 0.0, "guessed")
_SAMPLE_SECONDS = 0.16


class Vehicle(Profile):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._seats = Seats(context)
        self._alerts = Alerts(context)
        self._learner: StraightAhead | None = None
        self._since_sample = 0.0
        self._driven_for = self._monitored_for = self._off_road_for = 0.0

    def end(self, reason: str) -> None:
        super().end(reason)
        self._alerts = Alerts(self._context)

    def forget_ids(self) -> None:
        self._seats.forget_ids()

    def forget_subject(self) -> None:
        self._seats.forget()
        self._learner = None

    def status(self) -> dict[str, Any]:
        return {"speed_kmh": self._context.kmh, "seat": self._seats.status()}

    def totals(self) -> dict[str, Any]:
        return {
            "driven_seconds": self._driven_for,
            "monitored_seconds": self._monitored_for,
            "off_road_seconds": self._off_road_for,
            "alerts": {alert: self._context.journal.alert_counts[alert] for alert in ALERTS},
        }

    def _pick(self, seen: list[Face], view: View, seconds: float) -> Face | None:
        seat = self._seats.driver
        driver = self._seats.update(seen, view, pace_of(self._context) is Pace.PARKED)
        if self._seats.driver is not seat:
            self._change_subject("lost")
            self._alerts.silence("driver_changed")
            self._learner = None
        return driver

    def _straighten(self, seen: list[Face], subject: Face | None, view: View) -> list[Face]:
        if (seat := self._seats.driver) is None:
            return super()._straighten(seen, subject, view)
        if subject and subject.confidence >= DOUBTFUL_BELOW:
            self._learn(subject, seat.usual, view)
        calibration = self._context.calibrator.current or _FACING_THE_CAMERA
        origin = calibration.place or seat.usual
        return [
            calibration.apply(
                face, self._context.classes, moving(place_of(face, view), origin, view.fov)
            )
            for face in seen
        ]

    def _learn(self, driver: Face, seat: Place, view: View) -> None:
        context, calibrator = self._context, self._context.calibrator
        settings, known = context.settings.calibration, calibrator.current
        # Classes alone are too coarse to learn from.
        if not settings.learn or driver.roll is None or (known and known.source == "manual"):
            calibrator.forget_guess()
            self._learner = None
            return
        self._since_sample += context.step
        if self._learner is None:
            if known and (known.source == "guessed" or distance(known.place or seat, seat) > REACH):
                known = None
            self._learner = StraightAhead((known and known.place) or seat, known)
            self._since_sample = _SAMPLE_SECONDS
        if self._since_sample + SLACK < _SAMPLE_SECONDS:
            return
        learner, step, self._since_sample = self._learner, self._since_sample, 0.0
        changes = learner.changes
        if self._eyes.closed_for is None and not calibrator.is_busy:
            head = to_matrix(driver.yaw or 0.0, driver.pitch or 0.0, driver.roll)
            pose = to_angles(moving(place_of(driver, view), learner.place, view.fov).dot(head))
            is_driving = context.kmh is None or context.kmh >= settings.learn_above_kmh
            learner.add(pose, step, is_driving)
        calibrator.learn(learner.calibration())
        calibrator.learning = learner.progress
        if learner.changes != changes:
            self._alerts.silence("recalibrated")
            self._eyes = Eyes()  # they were learned in another pose

    def _follow(self, observation: Observation, view: View | None) -> Person | None:
        driver, pace = super()._follow(observation, view), pace_of(self._context)
        self._off_road_for += self._alerts.update(observation, driver, self._eyes, view, pace)
        if pace is not Pace.PARKED:
            self._driven_for += self._context.elapsed
            self._monitored_for += self._context.step * bool(driver or observation.off_road)
        return driver
