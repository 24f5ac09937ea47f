"""Turns each frame's faces into the subject, zones and events."""

from dataclasses import replace
from math import isfinite
from pathlib import Path
from typing import Any

from ..face import Face
from ..vision.classes import PoseClasses
from .calibrator import Calibrator, Outcome, Purpose
from .context import Context
from .events import CAMERA_FAULT, Event, rounded
from .kiosk.profile import Kiosk
from .observation import Observation
from .places import is_ignored, place_of
from .profile import Profile
from .settings import AttentionSettings
from .summary import Summaries
from .vehicle.profile import Vehicle
from .view import View
from .zones import Zones

_PROFILES = {None: Profile, "vehicle": Vehicle, "kiosk": Kiosk}

_SLOW_FRAME_SECONDS = 1.05  # the longest that a frame stands for
_CAMERA_START_SECONDS = 15.0


class Monitor:
    """Call it from one thread. It never waits, and its only clock is the frames' `seconds`."""

    def __init__(
        self,
        settings: AttentionSettings | None = None,
        state_directory: Path | None = None,
        classes: PoseClasses | None = None,
    ) -> None:
        settings = settings or AttentionSettings()
        self._calibrator = Calibrator(state_directory)
        self._context = Context(
            settings, Zones(settings), classes or PoseClasses(), state_directory, self._calibrator
        )
        self._journal = self._context.journal
        self._start_profile()
        self._seconds: float | None = None
        self._duration = 0.0
        self._speed_age = 0.0
        self._frame_at: float | None = None
        self._waiting_since: float | None = None
        self._intervals = (0.0, 0.0)  # between the last three frames
        self._slowness: str | None = None
        self._latest = Observation(0.0)
        self.paused = False

    @property
    def active_alerts(self) -> list[str]:
        """In the order in which they started."""
        return list(self._journal.alerts)

    def update(self, faces: list[Face], view: View, seconds: float) -> Observation:
        """Take the tracker's faces in a frame."""
        seconds, checkpoint = self._advance(seconds)
        self._time_frame(seconds)
        if ignore := self._context.settings.subject.ignore:
            faces = [face for face in faces if not is_ignored(place_of(face, view), ignore, view)]
        return self._complete(self._observe(faces, view, seconds), checkpoint)

    def no_frame(self, state: str, problem: str | None, seconds: float) -> Observation:
        """Let time pass while the camera, which is in `state`, delivers nothing."""
        seconds, checkpoint = self._advance(seconds)
        if self._waiting_since is None:
            self._waiting_since = seconds
        waited = seconds - self._waiting_since
        if state == "ok" and waited < max(_SLOW_FRAME_SECONDS, 1.5 * min(self._intervals)):
            return self._complete(replace(self._latest, seconds=seconds), checkpoint)
        if not self.paused and (state not in ("ok", "starting") or waited >= _CAMERA_START_SECONDS):
            self._journal.start_alert(CAMERA_FAULT, seconds, cause=state, problem=problem or None)
        if state not in ("ok", "frozen") or waited >= _CAMERA_START_SECONDS:
            self._slowness = None  # the source knows of a worse fault
        self._context.step = 0.0
        return self._complete(self._observe([], None, seconds), checkpoint)

    def set_speed(self, kmh: float | None) -> None:
        """Negative while reversing. None, or anything but a finite number, makes it unknown."""
        self._context.kmh = kmh if kmh is not None and isfinite(kmh) else None
        self._speed_age = 0.0

    def configure(self, settings: AttentionSettings) -> None:
        """Carry on with new settings. A new profile ends what is open, with the next frame."""
        context, old = self._context, self._context.settings
        if settings.profile != old.profile:
            self._end_everything("stopped")
            self._summaries.report(self._seconds or 0.0, "stopped")
        context.settings, context.zones = settings, Zones(settings)
        if settings.profile != old.profile:
            self._start_profile()

    def tracker_changed(self, classes: PoseClasses) -> None:
        """Carry on with a new tracker, whose ids mean other faces."""
        self._context.classes = classes
        self._profile.forget_ids()

    def start_calibration(self) -> Outcome:
        """Take the pose that the subject now holds as straight ahead.

        The future gives the calibration's status once it is stored, or raises InputError.
        """
        if self._latest.subject is None and self._latest.faces:
            self._profile.forget_subject()  # whoever is there had been taken for a bystander
        return self._ask(Purpose.CALIBRATION)

    def record_direction(self) -> Outcome:
        """The `yaw` and `pitch` that the subject now holds, as zones measure them."""
        return self._ask(Purpose.DIRECTION)

    def reset_calibration(self) -> Outcome:
        """Forget straight ahead, and a vehicle's seat."""
        self._profile.forget_subject()
        return self._calibrator.reset()

    def pause(self) -> list[Event]:
        """End what is open, and report no face or event until `resume`."""
        self.paused = True
        self._end_everything("paused")
        return self._journal.take()

    def resume(self) -> None:
        self.paused = False

    def finish(self) -> list[Event]:
        """End every open zone, face, visit and alert, and sum up."""
        self._end_everything("stopped")
        self._summaries.report(self._seconds or 0.0, "stopped")
        return self._journal.take()

    def totals(self) -> dict[str, Any]:
        """The sum of all summaries so far, the unfinished one included."""
        return rounded({"duration": self._duration, **self._profile.totals()})

    def status(self) -> dict[str, Any]:
        return {
            "profile": self._context.settings.profile,
            "paused": self.paused,
            "calibration": self._calibrator.status(),
            **self._profile.status(),
            **({"camera": "slow", "camera_problem": self._slowness} if self._slowness else {}),
        }

    def _ask(self, purpose: Purpose) -> Outcome:
        outcome = self._calibrator.request(purpose, self._context.settings.calibration.hold_seconds)
        if self.paused:
            self._calibrator.abandon("monitoring is paused")
        return outcome

    def _start_profile(self) -> None:
        self._calibrator.forget_guess()
        self._profile = _PROFILES[self._context.settings.profile](self._context)
        self._summaries = Summaries(self._profile.totals, self._journal)

    def _advance(self, seconds: float) -> tuple[float, Event | None]:
        """The time, which never runs backward while anything is open, and any checkpoint."""
        before = seconds if self._seconds is None else self._seconds
        if before - seconds > _SLOW_FRAME_SECONDS:  # a clip has started again
            self._end_everything("stopped")
            self.set_speed(None)
            before = seconds
        # A frame is stamped when it is taken, so it can predate the last call without one.
        self._seconds = seconds = max(seconds, before)
        if self._speed_age > self._context.settings.vehicle.speed_expiry_seconds:
            self._context.kmh = None
        self._speed_age += seconds - before
        self._duration += seconds - before
        self._context.elapsed += seconds - before
        return seconds, self._summaries.advance(seconds - before, seconds)

    def _time_frame(self, seconds: float) -> None:
        """One long gap between frames is a hiccup, and two in a row are the camera's rate."""
        interval = 0.0 if self._frame_at is None else seconds - self._frame_at
        self._intervals = (self._intervals[1], interval)
        self._frame_at = self._waiting_since = seconds
        self._context.step = min(interval, _SLOW_FRAME_SECONDS)
        if min(self._intervals) > _SLOW_FRAME_SECONDS and not (self._slowness or self.paused):
            rate = 1 / min(self._intervals)
            self._slowness = f"the camera gives {rate:.2g} frames a second; at least 1 is needed"
            self._journal.end_alert(CAMERA_FAULT, seconds)  # it had another cause
            self._journal.start_alert(CAMERA_FAULT, seconds, cause="slow", problem=self._slowness)
        elif not self._slowness or max(self._intervals) <= _SLOW_FRAME_SECONDS:
            self._slowness = None
            self._journal.end_alert(CAMERA_FAULT, seconds)

    def _end_everything(self, reason: str) -> None:
        self._calibrator.abandon(f"monitoring was {reason}")
        self._profile.end(reason)
        for alert in self.active_alerts:
            self._journal.end_alert(alert, self._seconds or 0.0, reason)
        self._frame_at = self._waiting_since = self._slowness = None
        self._latest = Observation(0.0, counts=self._profile.status().get("counts"))

    def _observe(self, faces: list[Face], view: View | None, seconds: float) -> Observation:
        if self.paused:
            observation = Observation(seconds, counts=self._latest.counts)
        else:
            observation = self._profile.observe(faces, view, seconds)
        self._context.elapsed = 0.0
        return observation

    def _complete(self, observation: Observation, checkpoint: Event | None) -> Observation:
        observation.events, observation.checkpoint = self._journal.take(), checkpoint
        observation.alerts, observation.paused = tuple(self._journal.alerts), self.paused
        observation.calibration, observation.speed_kmh = self._calibrator.state, self._context.kmh
        self._latest = observation
        return observation
