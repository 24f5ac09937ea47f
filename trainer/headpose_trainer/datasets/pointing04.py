"""Pointing'04: the angles are in the file names."""

import re
from dataclasses import replace
from pathlib import Path

from .dataset import MODEL_LABELS, Dataset
from .manifest import read_manifest, square_round
from .photo import Photo

_NAME = re.compile(r"person(?:ne)?(\d\d)\d{3}([+-]\d+)([+-]\d+)", re.IGNORECASE)
_MIN_BOX = 20  # two of the data set's boxes are degenerate


def read_pointing04(folder: Path, pictures: list[Path]) -> Dataset | None:
    """The data set's own angles, with the squares and splits of model-labels.csv if it is there."""
    photos = [
        Photo(path, f"pointing-{name[1]}", yaw=float(-int(name[3])), pitch=float(name[2]))
        for path in pictures
        if (name := _NAME.fullmatch(path.stem))
    ]
    if not photos:
        return None
    has_squares = (folder / MODEL_LABELS).is_file()
    if has_squares:
        rows = read_manifest(folder / MODEL_LABELS).photos
        boxes = {row.path.name: row.box for row in rows}
        splits = {row.path.parent: row.split for row in rows}
        splits_by_name = {row.path.name: row.split for row in rows}
        photos = [
            replace(
                photo,
                box=boxes.get(photo.path.name),
                split=splits_by_name.get(photo.path.name) or splits.get(photo.path.parent, "train"),
            )
            for photo in photos
        ]
    else:
        photos = [replace(photo, box=_read_own_box(photo.path)) for photo in photos]
    boxed = [photo for photo in photos if photo.box]
    return Dataset(
        folder,
        "Pointing'04",
        photos=boxed or photos,
        left_out=[photo for photo in photos if boxed and not photo.box],
        foreign_boxes=not has_squares,
        labels="targets",
    )


def _read_own_box(picture: Path) -> tuple[float, float, float, float] | None:
    try:
        cx, cy, w, h = map(float, picture.with_suffix(".txt").read_bytes().split()[-4:])
    except (OSError, ValueError):
        return None
    return square_round(cx - w / 2, cy - h / 2, w, h) if min(w, h) >= _MIN_BOX else None
