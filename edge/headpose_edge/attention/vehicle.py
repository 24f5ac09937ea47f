"""The vehicle profile: glances off the road, and a driver who cannot be watched."""

from collections import deque
from math import dist, hypot, inf, isfinite

import numpy as np

from .events import (
    ACCUMULATED_GLANCES,
    CANNOT_MONITOR,
    DRIVER_NOT_VISIBLE,
    LONG_GLANCE,
    SLACK,
    Journal,
)
from .person import Person
from .settings import VehicleSettings
from .view import obstruction

_LONGEST_STEP_SECONDS = 1.0  # a longer gap between frames was not watched, and is not counted
# After a long glance, a stay on the road that outlasts the dwell time by less is only a sweep.
_SWEEP_SECONDS = 0.3
_VIEW_CHECK_SECONDS = 0.25
_CLEAR_VIEW_SECONDS = 1.0  # so that passing headlights do not end `cannot_monitor`

# A face is lost in mid-turn if it was off the road, and either far round or on its way there.
_FAR_DEGREES = 50.0
_TURN_DEGREES = 10.0
_TURN_SECONDS = 0.5
_STRAY_SECONDS = 1.0  # a face in an empty seat that goes sooner may have been none

# A face found again this near its last direction is taken to have stayed there.
_SAME_GLANCE_DEGREES = 25.0


class Speedometer:
    """The last reported speed, until it expires."""

    def __init__(self, expiry_seconds: float) -> None:
        self._expiry_seconds = expiry_seconds
        self._reported_at: float | None = None
        self.kmh: float | None = None

    def report(self, kmh: float | None, seconds: float | None) -> None:
        self.kmh = abs(kmh) if kmh is not None and isfinite(kmh) else None
        self._reported_at = seconds

    def advance(self, seconds: float) -> None:
        if self._reported_at is None:  # it came before the first frame
            self._reported_at = seconds
        if seconds - self._reported_at > self._expiry_seconds:
            self.kmh = None


class Glances:
    """Time spent looking off the road: in the present glance, and within the window."""

    def __init__(self, window_seconds: float) -> None:
        self._window_seconds = window_seconds
        self._steps: deque[tuple[float, float]] = deque()  # when, and for how long
        self._uncounted = 0.0
        self.present: float | None = None  # since its first frame
        self.total = 0.0

    def extend(self, seconds: float, step: float, is_certain: bool) -> None:
        """A glance joins the total only once it has outlasted the dwell time."""
        self.present = 0.0 if self.present is None else self.present + step
        self._uncounted += step
        if is_certain:
            self._steps.append((seconds, self._uncounted))
            self.total += self._uncounted
            self._uncounted = 0.0

    def expire(self, seconds: float) -> None:
        while self._steps and seconds - self._steps[0][0] >= self._window_seconds:
            self.total -= self._steps.popleft()[1]

    def end(self) -> None:
        self.present, self._uncounted = None, 0.0

    def clear(self) -> None:
        self.end()
        self._steps.clear()
        self.total = 0.0


class Vehicle:
    def __init__(self, settings: VehicleSettings, journal: Journal, seconds: float) -> None:
        self._settings = settings
        self._journal = journal
        self._glances = Glances(settings.accumulated_window_seconds)
        self._previous_seconds = self._visible_at = seconds
        self._seen_for = self._on_road_for = 0.0
        self.is_off_road = False  # when last seen
        self._direction = (0.0, 0.0)
        self._hidden_for = 0.0  # since the face vanished off the road, at rest
        self._turn: deque[tuple[float, float]] = deque()  # recent times and angles from ahead
        self._view_checked_at = self._obstructed_at = -inf
        self._clear_at = seconds

    def update(
        self,
        driver: Person | None,
        pixels: np.ndarray | None,
        seconds: float,
        kmh: float | None,
        calibration: str,
    ) -> None:
        """`driver` is None unless seen in this frame, and `pixels` is None without a frame."""
        settings, journal = self._settings, self._journal
        step = min(seconds - self._previous_seconds, _LONGEST_STEP_SECONDS)
        self._previous_seconds = seconds
        is_parked = kmh is not None and kmh < settings.parked_below_kmh
        if driver and not (driver.is_found and driver.face.yaw is not None):
            driver = None

        self._check_view(driver, pixels, seconds)
        if driver:
            self._visible_at = seconds
            self._seen_for += step
            step += self._note_direction(driver, seconds)
            journal.end_alert(DRIVER_NOT_VISIBLE, seconds)
        elif is_parked and not settings.not_visible_when_parked:
            self._visible_at = seconds
            self.is_off_road = False
            journal.end_alert(DRIVER_NOT_VISIBLE, seconds, "parked")
        elif seconds - self._visible_at + SLACK >= settings.not_visible_seconds:
            self._seen_for = 0.0
            journal.start_alert(DRIVER_NOT_VISIBLE, seconds)

        if is_parked:
            self._silence_glances(seconds, "parked")
        elif DRIVER_NOT_VISIBLE in journal.alerts:
            self._silence_glances(seconds, "not_visible")
        elif calibration == "calibrating" or (
            calibration == "uncalibrated" and not settings.alert_uncalibrated
        ):
            self._silence_glances(seconds, calibration)
        elif self.is_off_road and (driver or self._was_turning_away()):
            self._look_away(driver, seconds, step, calibrated=calibration == "calibrated")
        elif driver and self._is_settled_on_road(driver):
            self._look_ahead(seconds, step)
        else:
            self._on_road_for = 0.0  # unknown: the glance neither grows nor ends
            if self.is_off_road and pixels is not None:
                self._hidden_for += step

    def _is_settled_on_road(self, driver: Person | None) -> bool:
        return bool(driver and driver.zone and driver.zone.name in self._settings.road_zones)

    def _note_direction(self, driver: Person, seconds: float) -> float:
        """Returns the time out of sight that now proves to have been part of a glance.

        Without it, a face that is hard to see while it looks down would put the alert off.
        """
        zone, before = driver.pointing_at, self._direction
        self._direction = (driver.face.yaw or 0.0, driver.face.pitch or 0.0)
        self.is_off_road = zone is None or zone.name not in self._settings.road_zones
        self._turn.append((seconds, hypot(*self._direction)))
        while len(self._turn) > 3 and seconds - self._turn[0][0] > _TURN_SECONDS:
            self._turn.popleft()
        hidden_for, self._hidden_for = self._hidden_for, 0.0
        has_stayed = self.is_off_road and dist(before, self._direction) <= _SAME_GLANCE_DEGREES
        return hidden_for if has_stayed else 0.0

    def _was_turning_away(self) -> bool:
        if len(self._turn) < 2 or self._seen_for < _STRAY_SECONDS:
            return False
        # A tracker's last reading of a vanishing face can be wild, so two must agree.
        last = min(self._turn[-1][1], self._turn[-2][1])
        return last >= _FAR_DEGREES or last - self._turn[0][1] >= _TURN_DEGREES

    def _look_away(
        self, driver: Person | None, seconds: float, step: float, calibrated: bool
    ) -> None:
        settings, glances = self._settings, self._glances
        is_certain = not self._is_settled_on_road(driver)
        glances.extend(seconds, step, is_certain)
        if not is_certain:
            return
        self._on_road_for = 0.0
        glances.expire(seconds)
        if (glances.present or 0.0) + SLACK >= settings.long_glance_seconds:
            self._journal.start_alert(LONG_GLANCE, seconds, calibrated=calibrated)
        if glances.total + SLACK >= settings.accumulated_seconds:
            self._journal.start_alert(ACCUMULATED_GLANCES, seconds, calibrated=calibrated)

    def _look_ahead(self, seconds: float, step: float) -> None:
        self._on_road_for += step
        was_long = (self._glances.present or 0.0) + SLACK >= self._settings.long_glance_seconds
        if not was_long or self._on_road_for >= _SWEEP_SECONDS:
            self._glances.end()
        self._journal.end_alert(LONG_GLANCE, seconds)
        if (
            ACCUMULATED_GLANCES in self._journal.alerts
            and self._on_road_for + SLACK >= self._settings.recovery_seconds
        ):
            self._journal.end_alert(ACCUMULATED_GLANCES, seconds)
            self._glances.clear()  # or the next look in a mirror would raise it again

    def _silence_glances(self, seconds: float, reason: str) -> None:
        self._glances.clear()
        self._hidden_for = 0.0
        self._journal.end_alert(LONG_GLANCE, seconds, reason)
        self._journal.end_alert(ACCUMULATED_GLANCES, seconds, reason)

    def _check_view(self, driver: Person | None, pixels: np.ndarray | None, seconds: float) -> None:
        if driver:  # a picture in which the driver is followed is good enough, however dark
            self._clear_at = seconds
            self._journal.end_alert(CANNOT_MONITOR, seconds)
        elif pixels is None:
            self._clear_at = seconds
        elif seconds - self._view_checked_at >= _VIEW_CHECK_SECONDS:
            self._view_checked_at = seconds
            if cause := obstruction(pixels):
                self._obstructed_at = seconds
                if seconds - self._clear_at + SLACK >= self._settings.cannot_monitor_seconds:
                    self._journal.start_alert(CANNOT_MONITOR, seconds, cause=cause)
            else:
                self._clear_at = seconds
                if seconds - self._obstructed_at >= _CLEAR_VIEW_SECONDS:
                    self._journal.end_alert(CANNOT_MONITOR, seconds)
