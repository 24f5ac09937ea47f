"""Two ways to find straight ahead: a pose held on request, and a driver's dominant pose."""

from collections import deque
from math import dist, inf

import numpy as np

from ..errors import InputError
from ..face import Face
from .calibration import Calibration

Angles = tuple[float, float, float]

_MAJORITY = 0.8


def _angles(face: Face) -> Angles:
    return (face.yaw or 0.0, face.pitch or 0.0, face.roll or 0.0)


def _dominant(samples: np.ndarray, radius: float) -> Angles | None:
    """The pose within `radius` degrees of which most samples lie, if there is one."""
    offsets = samples[:, :2] - np.median(samples[:, :2], axis=0)
    is_near = np.hypot(offsets[:, 0], offsets[:, 1]) <= radius
    if is_near.mean() < _MAJORITY:
        return None
    yaw, pitch, roll = (round(float(a), 1) + 0.0 for a in np.median(samples[is_near], axis=0))
    return yaw, pitch, roll


class HeldPose:
    """Waits for the subject to keep still."""

    PATIENCE_SECONDS = 8.0  # on top of the time to hold
    _RADIUS = 5.0
    _LONGEST_GAP_SECONDS = 1.0
    _CHECK_SECONDS = 0.2
    _MOST_YAW, _MOST_PITCH = 60.0, 45.0

    def __init__(self, hold_seconds: float) -> None:
        self._hold_seconds = hold_seconds
        self._samples: deque[tuple[float, Angles]] = deque()
        self._deadline: float | None = None
        self._checked_at = -inf
        self._obstacle = "no face was seen for long enough; check the camera's aim with --preview"

    def add(self, face: Face | None, seconds: float) -> Calibration | None:
        """The calibration, once there is one. Raises InputError when time runs out."""
        if self._deadline is None:
            self._deadline = seconds + self._hold_seconds + self.PATIENCE_SECONDS
        if seconds > self._deadline:
            raise InputError(f"not calibrated: {self._obstacle}")
        if face is None or face.yaw is None:
            return None

        samples = self._samples
        if samples and seconds - samples[-1][0] > self._LONGEST_GAP_SECONDS:
            samples.clear()
        samples.append((seconds, _angles(face)))
        while len(samples) > 1 and seconds - samples[1][0] >= self._hold_seconds:
            samples.popleft()
        if (
            seconds - samples[0][0] < self._hold_seconds
            or seconds - self._checked_at < self._CHECK_SECONDS
        ):
            return None

        self._checked_at = seconds
        pose = _dominant(np.array([angles for _, angles in samples]), self._RADIUS)
        if pose is None:
            self._obstacle = f"the head kept moving; hold it still for {self._hold_seconds:g} s"
        elif abs(pose[0]) > self._MOST_YAW or abs(pose[1]) > self._MOST_PITCH or abs(pose[2]) > 90:
            self._obstacle = (
                f"the head was at yaw {pose[0]:.0f}° and pitch {pose[1]:.0f}°; mount the camera "
                f"within {self._MOST_YAW:g}° and {self._MOST_PITCH:g}° of straight ahead"
            )
        else:
            return Calibration(*pose, source="manual")
        return None


class DominantPose:
    """Learns where a driver keeps looking back to.

    One unbroken stay in a pose counts for 15 s at most, and learning takes 180 s that count. So
    a single distraction is never learned, however long it lasts.
    """

    _SAMPLE_SECONDS = 0.2
    _STAY_SAMPLES = 75
    _LEAST_SAMPLES = 900
    _MOST_SAMPLES = 4500
    _CHECK_SAMPLES = 50
    _RADIUS = 12.0
    _MOST_YAW, _MOST_PITCH = 50.0, 35.0
    _MOST_DRIFT = 8.0  # from the first calibration of this run
    _LEAST_CHANGE = 2.0  # that is worth a write to the card

    def __init__(self, known: Calibration | None) -> None:
        self._first = self._latest = (known.yaw, known.pitch) if known else None
        self._samples = np.empty((self._MOST_SAMPLES, 3), np.float32)
        self._count = 0
        self._sampled_at = -inf
        self._stay = (inf, inf)
        self._stay_samples = 0
        self._was_elsewhere = False

    @property
    def progress(self) -> float:
        return min(1.0, self._count / self._LEAST_SAMPLES)

    def add(self, face: Face, seconds: float) -> Calibration | None:
        """A new calibration, now and then. Classes alone are too coarse to learn from."""
        if seconds - self._sampled_at < self._SAMPLE_SECONDS or face.roll is None:
            return None
        self._sampled_at = seconds
        angles = _angles(face)
        if not self._counts(angles[:2]):
            return None
        self._samples[self._count % self._MOST_SAMPLES] = angles
        self._count += 1
        if self._count < self._LEAST_SAMPLES or self._count % self._CHECK_SAMPLES:
            return None

        pose = _dominant(self._samples[: self._count], self._RADIUS)
        if pose is None or not self._is_acceptable(pose[:2]):
            return None
        self._latest = pose[:2]
        self._first = self._first or self._latest
        return Calibration(*pose, source="learned")

    def _counts(self, direction: tuple[float, float]) -> bool:
        is_elsewhere = dist(direction, self._stay) > self._RADIUS
        if is_elsewhere and self._was_elsewhere:  # one wild reading does not end a stay
            self._stay, self._stay_samples, is_elsewhere = direction, 0, False
        self._was_elsewhere = is_elsewhere
        self._stay_samples += 1
        return self._stay_samples <= self._STAY_SAMPLES

    def _is_acceptable(self, direction: tuple[float, float]) -> bool:
        if self._first is None or self._latest is None:
            return abs(direction[0]) <= self._MOST_YAW and abs(direction[1]) <= self._MOST_PITCH
        return (
            dist(direction, self._first) <= self._MOST_DRIFT
            and dist(direction, self._latest) >= self._LEAST_CHANGE
        )
