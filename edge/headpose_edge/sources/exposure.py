"""Exposure that follows the face.

A Pi camera meters fixed regions, so a bright windscreen leaves a face black, and an infrared lamp
in a dark cab leaves it white. This steers the camera's exposure compensation until the face is
mid-grey. All values are stops.
"""

import math

import numpy as np

from .source import Box

TARGET_LUMA = 120
TOLERANCE = 0.25
# libcamera aims at a mean luminance of 0.16 times the compensation, but never above 0.9.
LIMITS = (-4.0, 2.5)
GAMMA = 2.2
DAMPING = 0.5
STEP_SECONDS = 0.4  # the camera's own loop needs about ten frames to follow
HOLD_SECONDS = 3.0  # a face that turns away comes back in the same light
TRIAL_SECONDS = 1.5
TRIAL = 2.0


class FaceExposure:
    def __init__(self) -> None:
        self._stops = 0.0
        self._step_due = -math.inf
        self._trial_due: float | None = None
        self._trials = 0

    def update(self, luma: np.ndarray, box: Box | None, seconds: float) -> float | None:
        """The compensation to set now, or None to leave it."""
        if box is not None or self._trial_due is None:
            self._trial_due = seconds + HOLD_SECONDS
        if box is not None and seconds >= self._step_due:
            self._step_due = seconds + STEP_SECONDS
            self._stops = self._corrected(luma, box)
        elif seconds >= self._trial_due:
            self._trial_due = seconds + TRIAL_SECONDS
            self._stops = 0.0 if self._stops else self._next_trial(luma)
        else:
            return None
        return self._stops

    def rest(self) -> float | None:
        """Like `update`, for when the camera is to meter by itself."""
        was_steering, self._stops = self._stops != 0, 0.0
        return 0.0 if was_steering else None

    def _corrected(self, luma: np.ndarray, box: Box) -> float:
        x, y, w, h = box
        rows = slice(max(y + h // 4, 0), max(y + h * 3 // 4, 0), 2)  # the corners are background
        columns = slice(max(x + w // 4, 0), max(x + w * 3 // 4, 0), 2)
        face = luma[rows, columns]
        if not face.size:
            return self._stops
        error = GAMMA * math.log2(TARGET_LUMA / max(float(face.mean()), 1))
        if abs(error) < TOLERANCE:
            return self._stops
        step = min(max(DAMPING * error, -1.0), 1.0)
        return min(max(self._stops + step, LIMITS[0]), LIMITS[1])

    def _next_trial(self, luma: np.ndarray) -> float:
        """Without a face, look in turn into deep shadows and burnt highlights, if there are any."""
        sample = luma[::8, ::8]
        trials = []
        if (sample < 40).mean() > 0.05:
            trials.append(TRIAL)
        if (sample > 245).mean() > 0.01:
            trials.append(-TRIAL)
        self._trials += 1
        return trials[(self._trials - 1) % len(trials)] if trials else 0.0
