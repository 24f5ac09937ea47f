"""AFLW2000 and 300W-LP: a MATLAB file beside each picture holds its angles."""

import logging
import re
from math import cos, isfinite, sin
from pathlib import Path

import numpy as np

from headpose_edge.errors import InputError
from headpose_edge.vision.rotation import to_angles

from .dataset import Dataset
from .photo import Photo

log = logging.getLogger(__name__)

# 300W-LP renders each photo at many angles, and mirrored: AFW_134212_1_0, AFW_134212_1_1, ...
_RENDERING = re.compile(r"(AFW|HELEN|IBUG|LFPW)(?:_?Flip)?_(.+)_\d+", re.IGNORECASE)


def read_pose_para(folder: Path, pictures: list[Path]) -> Dataset | None:
    labelled = [path for path in pictures if path.with_suffix(".mat").is_file()]
    if not labelled:
        return None
    photos = []
    for path in labelled:
        try:
            yaw, pitch, roll = _from_euler(*_read_euler(path.with_suffix(".mat")))
        except InputError as error:
            log.warning("skipped %s", error)
            continue
        name = _RENDERING.fullmatch(path.stem)
        photos.append(Photo(path, f"{name[1]}_{name[2]}" if name else path.stem, yaw, pitch, roll))
    if not photos:
        raise InputError(f"{folder}: none of its .mat files has a Pose_Para")
    return Dataset(folder, "AFLW2000 or 300W-LP", photos)


def _read_euler(path: Path) -> tuple[float, float, float]:
    from scipy.io import loadmat

    try:
        values = loadmat(path, variable_names=["Pose_Para"])["Pose_Para"]
        pitch, yaw, roll = map(float, values.ravel()[:3])
    except Exception as error:  # scipy raises many types for a damaged file
        raise InputError(f"{path}: no readable Pose_Para") from error
    if not isfinite(pitch + yaw + roll):
        raise InputError(f"{path}: Pose_Para is not finite")
    return pitch, yaw, roll


def _from_euler(pitch: float, yaw: float, roll: float) -> tuple[float, float, float]:
    """Their head rolls, turns toward the picture's left, and pitches last; ours turns last."""
    about_x = np.array([[1, 0, 0], [0, cos(pitch), sin(pitch)], [0, -sin(pitch), cos(pitch)]])
    about_y = np.array([[cos(yaw), 0, -sin(yaw)], [0, 1, 0], [sin(yaw), 0, cos(yaw)]])
    about_z = np.array([[cos(roll), sin(roll), 0], [-sin(roll), cos(roll), 0], [0, 0, 1]])
    return to_angles(about_x @ about_y @ about_z)
