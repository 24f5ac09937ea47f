"""When a driver's alerts start and end."""

from enum import StrEnum
from typing import Any

from ...face import Face
from ..context import Context
from ..events import (
    ACCUMULATED_GLANCES,
    CAMERA_FAULT,
    CANNOT_MONITOR,
    DRIVER_NOT_VISIBLE,
    DRIVING_ALERTS,
    EYES_CLOSED,
    LONG_GLANCE,
    SLACK,
)
from ..eyes import CLOSED, Eyes
from ..observation import Observation
from ..person import Person
from ..places import place_of
from ..profile import DOUBTFUL_BELOW
from ..view import View
from .glances import Direction, Gaze, Glances, Motion
from .trace import Trace

_DOUBT_DEGREES = 10.0  # how far off a first guess of straight ahead may well be
_FAR_YAW, _FAR_PITCH = 45.0, -35.0
_DUCK_SECONDS = 0.25  # that a head has been on its way when it goes out of sight
_STRAY_SECONDS = 1.0  # a face in an empty seat that goes sooner may have been none
_VIEW_CHECK_SECONDS = 0.25
_USUAL_VIEW_SECONDS = 3.0  # between checks while the driver is seen
_CLEAR_VIEW_SECONDS = 1.0  # so that passing headlights do not end `cannot_monitor`


class Pace(StrEnum):
    PARKED = "parked"
    REVERSING = "reversing"
    SLOW = "slow"
    DRIVING = "driving"  # or the speed is unknown


def pace_of(context: Context) -> Pace:
    kmh, settings = context.kmh, context.settings.vehicle
    if kmh is None:
        return Pace.DRIVING
    if abs(kmh) < settings.parked_below_kmh:
        return Pace.PARKED
    if kmh < 0:
        return Pace.REVERSING
    return Pace.SLOW if kmh < settings.glances_above_kmh else Pace.DRIVING


def is_readable(face: Face) -> bool:
    """A face behind a hand is doubtful and its angles are rough, but so is a true profile."""
    is_far = abs(face.yaw or 0.0) >= _FAR_YAW or (face.pitch or 0.0) <= _FAR_PITCH
    return face.confidence >= DOUBTFUL_BELOW or is_far


class Alerts:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._journal = context.journal
        self._trace = Trace()
        self._glances = Glances()
        self._motion = Motion()
        self._now = Observation(0.0)
        self._zone: str | None = None
        self._usual_obstruction: str | None = None
        self._seen_for = self._missing_for = 0.0
        self._obstructed_for = self._clear_for = 0.0
        self._unchecked_for = _USUAL_VIEW_SECONDS

    def update(
        self, now: Observation, driver: Person | None, eyes: Eyes, view: View | None, pace: Pace
    ) -> float:
        """`driver` is None unless seen in this frame. Returns the time newly off the road."""
        self._now = now
        self._trace.add(now.seconds, now.subject, eyes)
        if driver and driver.face.yaw is None:
            driver = None
        self._zone = driver.pointing_at.name if driver and driver.pointing_at else None
        if view:
            self._watch_seat(bool(driver and driver.is_found), view, pace)

        silence = self._reason_for_silence(pace)
        is_on_road = self._zone in self._context.settings.vehicle.road_zones
        # Sleep is a danger in a queue too, but a look at the lap is not.
        if silence and not (silence == Pace.SLOW and is_on_road):
            self._journal.end_alert(EYES_CLOSED, now.seconds, silence)
        else:
            self._watch_eyes(eyes)
        if silence:
            self.silence(silence, (LONG_GLANCE, ACCUMULATED_GLANCES))
            return 0.0
        if view is None:
            return 0.0
        off_road_for = self._watch_road(driver, eyes, view, is_on_road)
        now.off_road = self._glances.gaze is Gaze.AWAY
        return off_road_for

    def silence(self, reason: str, alerts: tuple[str, ...] = DRIVING_ALERTS) -> None:
        self._glances, self._motion = Glances(), Motion()
        for alert in alerts:
            self._journal.end_alert(alert, self._now.seconds, reason)

    def _reason_for_silence(self, pace: Pace) -> str | None:
        calibrator, settings = self._context.calibrator, self._context.settings.vehicle
        if pace is not Pace.DRIVING:
            return pace.value
        if DRIVER_NOT_VISIBLE in self._journal.alerts:
            return "not_visible"
        if CAMERA_FAULT in self._journal.alerts and self._now.subject is None:
            return CAMERA_FAULT
        if calibrator.is_busy:
            return "calibrating"
        if calibrator.state == "uncalibrated" and not settings.alert_uncalibrated:
            return "uncalibrated"
        return None

    def _watch_eyes(self, eyes: Eyes) -> None:
        limit = self._context.settings.vehicle.eyes_closed_seconds
        if eyes.closed_for is None:
            self._journal.end_alert(EYES_CLOSED, self._now.seconds)
        elif eyes.state == CLOSED and eyes.closed_for + SLACK >= limit:
            self._start(EYES_CLOSED, limit)

    def _watch_road(self, driver: Person | None, eyes: Eyes, view: View, is_on_road: bool) -> float:
        if driver is None or not is_readable(driver.face):
            if self._seen_for >= _STRAY_SECONDS and self._motion.was_leaving():
                return self._look_away(self._motion.direction, "out_of_sight", lead=_DUCK_SECONDS)
            self._glances.hide(self._context.step)
            return 0.0
        direction = (driver.face.yaw or 0.0, driver.face.pitch or 0.0)
        place = place_of(driver.face, view)
        self._motion.add(self._now.seconds, direction, place, driver.face.confidence)
        is_plain = not is_on_road and self._is_unmistakable(direction)
        if eyes.state == CLOSED and not is_plain:
            return self._look_away(direction, "eyes_lowered", lead=eyes.closed_for or 0.0)
        if not is_on_road:
            return self._look_away(direction, "turned", is_plain)
        self._look_ahead(direction)
        return 0.0

    def _is_unmistakable(self, direction: Direction) -> bool:
        """Whether it is off the road even if straight ahead is as wrong as it may still be."""
        context = self._context
        learning, road = context.calibrator.learning, context.settings.vehicle.road_zones
        if learning is None or learning >= 1:
            return True
        doubt = _DOUBT_DEGREES * (1 - learning)
        return not any(z.holds(*direction, doubt) for z in context.zones.all if z.name in road)

    def _look_away(
        self, direction: Direction, cause: str, is_plain: bool = True, lead: float = 0.0
    ) -> float:
        context, glances = self._context, self._glances
        limits = context.settings.vehicle
        added = glances.look_away(direction, context.step, is_plain, lead)
        if glances.length + SLACK >= context.settings.events.dwell_seconds:
            glances.count(self._now.seconds, limits.accumulated_window_seconds)
            calibrated = context.calibrator.state == "calibrated"
            if min(glances.length, 2 * glances.plain_for) + SLACK >= limits.long_glance_seconds:
                self._start(
                    LONG_GLANCE, limits.long_glance_seconds, cause=cause, calibrated=calibrated
                )
            if glances.total + SLACK >= limits.accumulated_seconds:
                window = limits.accumulated_window_seconds
                self._start(ACCUMULATED_GLANCES, window, calibrated=calibrated)
        return added

    def _look_ahead(self, direction: Direction) -> None:
        settings, glances, seconds = self._context.settings, self._glances, self._now.seconds
        glances.look_ahead(direction, self._context.step, settings.events.dwell_seconds)
        if glances.gaze is Gaze.ON_ROAD:
            self._journal.end_alert(LONG_GLANCE, seconds)
        has_recovered = glances.on_road_for + SLACK >= settings.vehicle.recovery_seconds
        if has_recovered and ACCUMULATED_GLANCES in self._journal.alerts:
            self.silence("cleared", (LONG_GLANCE, ACCUMULATED_GLANCES))  # the count starts again

    def _watch_seat(self, is_seen: bool, view: View, pace: Pace) -> None:
        """A picture in which the driver is followed is good enough, however dark."""
        limits, step = self._context.settings.vehicle, self._context.step
        is_parked = pace is Pace.PARKED and not limits.not_visible_when_parked
        self._unchecked_for += step
        if is_seen and self._unchecked_for >= _USUAL_VIEW_SECONDS:
            self._usual_obstruction, self._unchecked_for = view.obstruction(), 0.0
        if is_seen or is_parked or pace is Pace.REVERSING:
            self._seen_for += step * is_seen
            self._missing_for = self._obstructed_for = 0.0
            for alert in (CANNOT_MONITOR, DRIVER_NOT_VISIBLE):
                reason = "cleared" if is_seen else pace.value
                self._journal.end_alert(alert, self._now.seconds, reason)
            return
        self._missing_for += step
        if self._unchecked_for + SLACK >= _VIEW_CHECK_SECONDS:
            cause = None if self._now.faces else view.obstruction()
            self._check_view(cause, min(self._unchecked_for, self._missing_for))
            self._unchecked_for = 0.0
        if self._missing_for + SLACK >= limits.not_visible_seconds:
            self._seen_for = 0.0
            self._start(DRIVER_NOT_VISIBLE, limits.not_visible_seconds)

    def _check_view(self, cause: str | None, step: float) -> None:
        limits = self._context.settings.vehicle
        limit = limits.cannot_monitor_seconds
        # The driver was followed in such a picture, or took its only lit part away with them.
        if cause == self._usual_obstruction or (cause == "dark" and self._motion.was_leaving()):
            limit = max(limit, limits.not_visible_seconds)
        self._obstructed_for = self._obstructed_for + step if cause else 0.0
        self._clear_for = 0.0 if cause else self._clear_for + step
        if self._obstructed_for + SLACK >= limit:
            self._start(CANNOT_MONITOR, limit, cause=cause)
        elif self._clear_for >= _CLEAR_VIEW_SECONDS:
            self._journal.end_alert(CANNOT_MONITOR, self._now.seconds)

    def _start(self, alert: str, span: float, **fields: Any) -> None:
        """`span` is the time that the alert is about."""
        if alert not in self._journal.alerts:
            kmh = self._context.kmh
            self._journal.start_alert(
                alert,
                self._now.seconds,
                **fields,
                zone=self._zone,
                speed_kmh=kmh and round(kmh, 1),
                trace=self._trace.samples(span),
            )
