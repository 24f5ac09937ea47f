"""Straight ahead as the camera sees it, and faces measured from there."""

from collections import deque
from functools import lru_cache
from math import atan, atan2, degrees, hypot, inf, radians, tan
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from ..errors import InputError
from ..face import Face
from ..vision.classes import PoseClasses
from ..vision.rotation import to_angles, to_matrix
from .places import Place

Angles = tuple[float, float, float]
_Angle = Annotated[float, Meta(ge=-90, le=90)]

MOST_YAW, MOST_PITCH = 60.0, 45.0  # of a camera's mount
_CELLS = 200  # across the picture; a head stays in a few, so their lines of sight are kept


class Calibration(Struct, frozen=True, forbid_unknown_fields=True):
    """The angles that the model reads for a head that faces straight ahead from `place`."""

    yaw: _Angle
    pitch: _Angle
    roll: _Angle
    source: Literal["manual", "learned", "guessed"]
    place: Place | None = None

    def apply(self, face: Face, classes: PoseClasses, move: np.ndarray | None = None) -> Face:
        """The face as a camera straight ahead of it would see it. `move` is from `moving`."""
        if face.yaw is None:
            return face
        # An angle that the model has not learned is taken to be as it was when calibrating.
        head = to_matrix(
            face.yaw,
            self.pitch if face.pitch is None else face.pitch,
            self.roll if face.roll is None else face.roll,
        )
        if move is not None:
            head = move.dot(head)
        yaw, pitch, roll = to_angles(_undoing(self.yaw, self.pitch, self.roll).dot(head))
        pose = classes.name(yaw)
        if face.roll is None and face.yaw in classes.centres:  # the model knows only classes
            yaw = float(classes.centres[classes.names.index(pose)])
        return Face(
            face.box,
            yaw,
            None if face.pitch is None else pitch,
            None if face.roll is None else roll,
            pose,
            face.confidence,
            face.id,
            face.eyes_closed,
        )


@lru_cache(2)
def _undoing(yaw: float, pitch: float, roll: float) -> np.ndarray:
    return to_matrix(yaw, pitch, roll).T.copy()


def moving(start: Place, end: Place, fov: float) -> np.ndarray:
    """How a head's reading turns when the head only moves in the picture.

    The model reads a head along the line of sight, so one that leans aside seems to turn.
    Only half of a move up or down is taken out. Most such moves come with a nod, which the model
    reads too small, and taking out all of it would hide a look down.
    """
    cells = round(start.x * _CELLS), round((start.y + end.y) / 2 * _CELLS)
    return _moving(cells, (round(end.x * _CELLS), round(end.y * _CELLS)), fov)


@lru_cache(512)
def _moving(start: tuple[int, int], end: tuple[int, int], fov: float) -> np.ndarray:
    scale = 2 * tan(radians(fov / 2)) / _CELLS

    def line_of_sight(cell: tuple[int, int]) -> np.ndarray:
        x, y = cell[0] * scale, cell[1] * scale
        return to_matrix(-degrees(atan(x)), degrees(atan2(y, hypot(1, x))), 0)

    return line_of_sight(end).T.dot(line_of_sight(start))


class HeldPose:
    """Waits for the subject to keep still."""

    PATIENCE_SECONDS = 8.0  # on top of the time to hold
    _RADIUS = 5.0
    _MAJORITY = 0.8
    _LONGEST_GAP_SECONDS = 1.0
    _CHECK_SECONDS = 0.2

    def __init__(self, hold_seconds: float) -> None:
        self._hold_seconds = hold_seconds
        self._samples: deque[tuple[float, Angles]] = deque()
        self._deadline: float | None = None
        self._checked_at = -inf
        self._obstacle = "no face was seen for long enough; check where the camera points"

    def add(self, face: Face | None, seconds: float, is_mount: bool = False) -> Angles | None:
        """The pose, once it has been held. Raises InputError when time runs out."""
        if self._deadline is None:
            self._deadline = seconds + self._hold_seconds + self.PATIENCE_SECONDS
        if seconds > self._deadline:
            raise InputError(self._obstacle)
        if face is None or face.yaw is None:
            return None

        samples = self._samples
        if samples and seconds - samples[-1][0] > self._LONGEST_GAP_SECONDS:
            samples.clear()
        samples.append((seconds, (face.yaw, face.pitch or 0.0, face.roll or 0.0)))
        while len(samples) > 1 and seconds - samples[1][0] >= self._hold_seconds:
            samples.popleft()
        if (
            seconds - samples[0][0] < self._hold_seconds
            or seconds - self._checked_at < self._CHECK_SECONDS
        ):
            return None
        self._checked_at = seconds
        return self._judge(np.array([angles for _, angles in samples]), is_mount)

    def _judge(self, poses: np.ndarray, is_mount: bool) -> Angles | None:
        is_near = np.hypot(*(poses - np.median(poses, axis=0)).T[:2]) <= self._RADIUS
        if is_near.mean() < self._MAJORITY:
            self._obstacle = f"the head kept moving; hold it still for {self._hold_seconds:g} s"
            return None
        yaw, pitch, roll = (round(float(a), 1) + 0.0 for a in np.median(poses[is_near], axis=0))
        if is_mount and (abs(yaw) > MOST_YAW or abs(pitch) > MOST_PITCH or abs(roll) > 90):
            self._obstacle = (
                f"the head was at yaw {yaw:.0f}° and pitch {pitch:.0f}°; mount the camera "
                f"within {MOST_YAW:g}° and {MOST_PITCH:g}° of straight ahead"
            )
            return None
        return yaw, pitch, roll
