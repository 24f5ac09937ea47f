"""The calibration in use: requests for a new one, learning, and storing off the frame loop."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..face import Face
from .calibration import FILE_NAME, Calibration, load, store
from .settings import CalibrationSettings
from .straight_ahead import DominantPose, HeldPose

log = logging.getLogger(__name__)

Outcome = Future[dict[str, Any]]


class Calibrator:
    def __init__(self, settings: CalibrationSettings, folder: Path | None, learn: bool) -> None:
        self._settings = settings
        self._path = folder / FILE_NAME if folder else None
        self._may_learn = learn and settings.learn
        self._writer = ThreadPoolExecutor(1, "calibration")
        self._request: tuple[HeldPose, Outcome] | None = None
        self._problem: str | None = None
        self._learner: DominantPose | None = None
        self.current: Calibration | None = None
        try:
            self.current = load(self._path) if self._path else None
        except InputError as error:
            self._report(str(error))
        else:
            self._restart_learning()

    @property
    def state(self) -> str:
        if self._request:
            return "calibrating"
        return "calibrated" if self.current else "uncalibrated"

    def status(self) -> dict[str, Any]:
        keys = ("source", "yaw", "pitch", "roll")
        current, learner = self.current, self._learner  # the writer's thread calls this too
        return {
            "state": self.state,
            **{key: getattr(current, key, None) for key in keys},
            "learning": round(learner.progress, 2) if learner else None,
            "problem": self._problem,
        }

    def request(self) -> Outcome:
        if self._request is None:
            self._request = (HeldPose(self._settings.hold_seconds), _pending())
        return self._request[1]

    def abandon(self, why: str) -> None:
        if self._request:
            outcome, self._request = self._request[1], None
            outcome.set_exception(InputError(why))

    def reset(self) -> Outcome:
        self.abandon("not calibrated: the calibration was reset meanwhile")
        outcome = _pending()
        self._adopt(None, outcome)
        self._restart_learning()
        return outcome

    def update(self, subject: Face | None, seconds: float, kmh: float | None) -> None:
        """`subject` is as the camera sees it."""
        if self._request:
            held_pose, outcome = self._request
            try:
                calibration = held_pose.add(subject, seconds)
            except InputError as error:
                self.abandon(str(error))
                return
            if calibration:
                self._request = self._learner = None
                self._adopt(calibration, outcome)
        elif (
            self._learner
            and subject
            and kmh is not None
            and kmh >= self._settings.learn_above_kmh
            and (calibration := self._learner.add(subject, seconds))
        ):
            self._adopt(calibration, _pending())

    def _restart_learning(self) -> None:
        is_manual = self.current is not None and self.current.source == "manual"
        self._learner = DominantPose(self.current) if self._may_learn and not is_manual else None

    def _adopt(self, calibration: Calibration | None, outcome: Outcome) -> None:
        self.current = calibration
        self._writer.submit(self._store, calibration, outcome)

    def _store(self, calibration: Calibration | None, outcome: Outcome) -> None:
        try:
            if self._path:
                store(self._path, calibration)
        except OSError as error:
            self._report(
                f"cannot write {self._path}: {error.strerror}; "
                "the new calibration holds only until the service stops"
            )
            outcome.set_exception(InputError(self._problem))
        else:
            self._problem = None
            outcome.set_result(self.status())

    def _report(self, problem: str) -> None:
        self._problem = problem
        log.warning("%s", problem)


def _pending() -> Outcome:
    outcome: Outcome = Future()
    outcome.set_running_or_notify_cancel()  # a caller who gives up cannot cancel it under us
    return outcome
