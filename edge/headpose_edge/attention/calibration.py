"""Straight ahead as the camera sees it: applying it to faces, and its file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from ..errors import InputError
from ..face import Face
from ..system.atomic import write_atomically
from ..vision.classes import PoseClasses
from ..vision.rotation import to_angles, to_matrix

FILE_NAME = "calibration.json"
VERSION = 1

_Angle = Annotated[float, msgspec.Meta(ge=-90, le=90)]


@dataclass(frozen=True)
class Calibration:
    yaw: _Angle
    pitch: _Angle
    roll: _Angle
    source: Literal["manual", "learned"]

    @cached_property
    def _from_camera(self) -> np.ndarray:
        return to_matrix(self.yaw, self.pitch, self.roll).T.copy()

    def apply(self, face: Face, classes: PoseClasses) -> Face:
        """The face as a camera straight ahead of it would see it."""
        if face.yaw is None:
            return face
        # An angle that the model has not learned is taken to be as it was when calibrating.
        head = to_matrix(
            face.yaw,
            self.pitch if face.pitch is None else face.pitch,
            self.roll if face.roll is None else face.roll,
        )
        yaw, pitch, roll = to_angles(self._from_camera.dot(head))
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
        )


class _Header(msgspec.Struct):
    version: int


def load(path: Path) -> Calibration | None:
    try:
        data = path.read_bytes()
        version = msgspec.json.decode(data, type=_Header).version
        if version <= VERSION:
            return msgspec.json.decode(data, type=Calibration)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged ({error}); run `headpose calibrate`") from error
    raise InputError(
        f"{path} has version {version}, and this release reads up to {VERSION}; "
        "upgrade, or run `headpose calibrate`"
    )


def store(path: Path, calibration: Calibration | None) -> None:
    """Replace or remove the stored calibration. A file that we cannot read is set aside."""
    try:
        load(path)
    except InputError:
        path.replace(path.with_name(f"{path.name}.unread"))
    if calibration is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    fields = {"version": VERSION, **msgspec.to_builtins(calibration)}
    write_atomically(path, msgspec.json.encode(fields) + b"\n")
