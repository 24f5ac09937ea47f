"""Telling from the faces in view that a camera is on its side or upside down."""

from __future__ import annotations

from collections.abc import Sequence
from math import log
from typing import TYPE_CHECKING

from .orientation import upright
from .settings import CameraSettings

if TYPE_CHECKING:
    import numpy as np

    from ..vision.estimator import Estimator

_LEAST_EVIDENCE = 1.0  # mean log odds of a face
_MOST_ROLL = 45  # degrees; beyond it, the next turn suits the face better
_MARGIN = 1.5


def suggest_rotation(frames: Sequence[np.ndarray], estimator: Estimator) -> int | None:
    """The further clockwise turn that makes these frames upright, or None if no face says."""
    scores = {
        turn: sum(_evidence(upright(frame, turn), estimator) for frame in frames) / len(frames)
        for turn in (0, 90, 180, 270)
        if frames
    }
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if not ranked or scores[ranked[0]] < _LEAST_EVIDENCE:
        return None
    return ranked[0] if scores[ranked[0]] > _MARGIN * scores[ranked[1]] else None


def corrected_rotation(settings: CameraSettings, turn: int) -> int:
    """The `rotation` that adds this turn. It comes before the flip, which reverses it."""
    return (settings.rotation + (-turn if settings.mirror else turn)) % 360


def _evidence(pixels: np.ndarray, estimator: Estimator) -> float:
    faces = [face for face in estimator.estimate(pixels) if abs(face.roll or 0) < _MOST_ROLL]
    best = min(max([0.5, *(face.confidence for face in faces)]), 0.9999)
    return log(best / (1 - best))  # an upside-down face can pass, but by far less
