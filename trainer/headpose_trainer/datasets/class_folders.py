"""A folder for each class: [train or test/]CLASS/[person/]picture."""

import re
from pathlib import Path

from headpose_edge.errors import InputError
from headpose_edge.vision.classes import PoseClasses

from .dataset import Dataset
from .manifest import SPLITS
from .photo import Photo

_ANGLE = re.compile(r"(?:yaw_?)?([+-]?\d{1,3}(?:\.\d+)?)(?:°|_?deg)?")
_FRONT = dict.fromkeys(["frontal", "centre", "center"], 0.0)
# Names mean what they mean in a model with 5, 7 or 9 classes: the first that has them all.
_NAMINGS = [
    {**dict(zip(classes.names, classes.centres, strict=True)), **_FRONT}
    for n in (5, 7, 9)
    for classes in [PoseClasses([180 * index / (n - 1) - 90 for index in range(n)])]
]


def read_class_folders(folder: Path, pictures: list[Path]) -> Dataset | None:
    placed = []
    for path in pictures:
        parts = path.relative_to(folder).parts[:-1]
        split = SPLITS.get(parts[0].lower()) if parts else None
        if parts := parts[1:] if split else parts:
            placed.append((path, split or "train", parts))
    yaws = _read_names(folder, {parts[0] for _, _, parts in placed})
    if not yaws:
        return None
    photos = [
        Photo(path, parts[1] if parts[1:] else str(path), yaws[parts[0]], split=split)
        for path, split, parts in placed
    ]
    return Dataset(folder, "class folders", photos)


def _read_names(folder: Path, names: set[str]) -> dict[str, float]:
    plain = {name: name.strip().lower() for name in sorted(names)}
    angles = {
        name: float(angle[1]) for name, text in plain.items() if (angle := _ANGLE.fullmatch(text))
    }
    words = {name: re.sub("[ -]", "_", text) for name, text in plain.items() if name not in angles}
    naming = next((each for each in _NAMINGS if set(words.values()) <= each.keys()), _NAMINGS[-1])
    yaws = angles | {name: naming[word] for name, word in words.items() if word in naming}
    # With no side named, numbers such as 1, 2, 3 are more likely people or indices than degrees.
    if not any(yaw < 0 or name in words for name, yaw in yaws.items()):
        return {}
    if unknown := sorted(names - yaws.keys()):
        raise InputError(
            f"{folder / unknown[0]}: not a class; name each folder by its yaw, such as -45, "
            f"or one of {', '.join(list(_NAMINGS[0])[:5])}"
        )
    return yaws
