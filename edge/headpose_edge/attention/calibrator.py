"""The calibration in use, its file, and requests to hold the head still."""

from concurrent.futures import Future
from enum import Enum
from math import dist
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..face import Face
from .calibration import Calibration, HeldPose
from .places import place_of
from .stored import StoredFile
from .view import View

Outcome = Future[dict[str, Any]]

FILE_NAME = "calibration.json"
_LEAST_CHANGE = 2.0  # degrees that are worth a write to the card


class Purpose(Enum):
    CALIBRATION = "calibrated"
    DIRECTION = "recorded"


class _Request(NamedTuple):
    purpose: Purpose
    held_pose: HeldPose
    outcome: Outcome


class Calibrator:
    def __init__(self, folder: Path | None) -> None:
        self._file = StoredFile(folder, FILE_NAME, Calibration)
        self.current = self._stored = self._file.load()
        self.learning: float | None = None  # how near a vehicle's guess is to being sure
        self._request: _Request | None = None
        self._failure: str | None = None

    @property
    def state(self) -> str:
        if self._request and self._request.purpose is Purpose.CALIBRATION:
            return "calibrating"
        return "calibrated" if self.current and self.current.source != "guessed" else "uncalibrated"

    def status(self) -> dict[str, Any]:
        current, learning = self.current, self.learning  # the writer's thread calls this too
        return {
            "state": self.state,
            **{key: getattr(current, key, None) for key in ("source", "yaw", "pitch", "roll")},
            "learning": learning and round(learning, 2),
            "problem": self._failure or self._file.problem,
        }

    @property
    def is_busy(self) -> bool:
        return self._request is not None

    def request(self, purpose: Purpose, hold_seconds: float) -> Outcome:
        if self._request is None or self._request.purpose is not purpose:
            self.abandon("another request came meanwhile")
            self._request = _Request(purpose, HeldPose(hold_seconds), _pending())
        return self._request.outcome

    def abandon(self, why: str) -> None:
        if request := self._request:
            self._request, message = None, f"not {request.purpose.value}: {why}"
            if request.purpose is Purpose.CALIBRATION:
                self._failure = message
            request.outcome.set_exception(InputError(message))

    def reset(self) -> Outcome:
        self.abandon("the calibration was reset meanwhile")
        return self._adopt(None, _pending())

    def update(
        self, seen: Face | None, straightened: Face | None, view: View | None, seconds: float
    ) -> None:
        """Serve a request with the subject, as the camera sees it and as zones do."""
        if self._request is None:
            return
        purpose, held_pose, outcome = self._request
        try:
            if purpose is Purpose.DIRECTION:
                if angles := held_pose.add(straightened, seconds):
                    self._request = None
                    outcome.set_result({"yaw": angles[0], "pitch": angles[1]})
            elif (angles := held_pose.add(seen, seconds, is_mount=True)) and seen and view:
                self._request = None
                self._adopt(Calibration(*angles, "manual", place_of(seen, view)), outcome)
        except InputError as error:
            self.abandon(str(error))

    def learn(self, new: Calibration | None) -> None:
        """Use what a vehicle has worked out, and store it once it is more than a guess."""
        self.current, old = new, self._stored
        if new is None or new.source != "learned":
            return
        if (
            old is None
            or old.place != new.place
            or dist((old.yaw, old.pitch), (new.yaw, new.pitch)) >= _LEAST_CHANGE
        ):
            self._stored = new
            self._file.store(new)

    def forget_guess(self) -> None:
        self.current, self.learning = self._stored, None

    def _adopt(self, calibration: Calibration | None, outcome: Outcome) -> Outcome:
        def answer(written: Future[None]) -> None:
            if error := written.exception():
                outcome.set_exception(error)
            else:
                outcome.set_result(self.status())

        self.current = self._stored = calibration
        self._failure = self.learning = None
        self._file.store(calibration).add_done_callback(answer)
        return outcome


def _pending() -> Outcome:
    outcome: Outcome = Future()
    outcome.set_running_or_notify_cancel()  # a caller who gives up cannot cancel it under us
    return outcome
