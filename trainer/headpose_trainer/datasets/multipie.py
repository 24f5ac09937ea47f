"""CMU Multi-PIE: the camera named in each file name gives the yaw."""

import re
from pathlib import Path

from .dataset import Dataset
from .photo import Photo

# subject_session_recording_camera_illumination
_NAME = re.compile(r"(\d{3})_\d\d_\d\d_(\d{3})_\d\d(?:_.*)?")
# The 13 cameras at head height, 15° apart. The two overhead ones (081, 191) are not read.
_CAMERAS = (
    "240",
    "010",
    "200",
    "190",
    "041",
    "050",
    "051",
    "140",
    "130",
    "080",
    "090",
    "120",
    "110",
)
_YAWS = dict(zip(_CAMERAS, range(-90, 91, 15), strict=True))


def read_multipie(folder: Path, pictures: list[Path]) -> Dataset | None:
    photos = [
        Photo(path, f"multipie-{name[1]}", yaw=float(_YAWS[name[2]]), pitch=0.0)
        for path in pictures
        if (name := _NAME.fullmatch(path.stem)) and name[2] in _YAWS
    ]
    return Dataset(folder, "Multi-PIE", photos) if photos else None
