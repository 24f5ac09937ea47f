"""CMU Multi-PIE: the camera named in each file name gives the yaw."""

import re
from pathlib import Path

from .dataset import Dataset
from .photo import Photo

# subject_session_recording_camera_illumination
_NAME = re.compile(r"(\d{3})_\d\d_\d\d_(\d{3})_\d\d(?:_.*)?")
# The cameras at head height. 110 sees the left cheek, so the nose points to the picture's left.
# The two overhead cameras, 081 and 191, are not read.
_YAWS = {
    **{"110": -90, "120": -75, "090": -60, "080": -45, "130": -30, "140": -15, "051": 0},
    **{"050": 15, "041": 30, "190": 45, "200": 60, "010": 75, "240": 90},
}


def read_multipie(folder: Path, pictures: list[Path]) -> Dataset | None:
    photos = [
        Photo(path, f"multipie-{name[1]}", yaw=float(_YAWS[name[2]]), pitch=0.0)
        for path in pictures
        if (name := _NAME.fullmatch(path.stem)) and name[2] in _YAWS
    ]
    return Dataset(folder, "Multi-PIE", photos) if photos else None
