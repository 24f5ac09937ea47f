"""Telling which layout a path is in."""

import os
from pathlib import Path

from headpose_edge.errors import InputError
from headpose_edge.sources.pictures import is_picture

from .class_folders import read_class_folders
from .dataset import MODEL_LABELS, Dataset
from .manifest import read_manifest
from .multipie import read_multipie
from .photo import Photo
from .pointing04 import read_pointing04
from .pose_para import read_pose_para

MAX_FILES = 2_000_000


def read_dataset(path: Path | str) -> list[Photo]:
    """Every usable photo of a manifest or folder, `test` rows included."""
    return open_dataset(path).photos


def open_dataset(path: Path | str) -> Dataset:
    path = Path(path)
    try:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        return _read_folder(path) if path.is_dir() else read_manifest(path)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error


def _read_folder(folder: Path) -> Dataset:
    pictures = _list_pictures(folder)
    if dataset := read_pointing04(folder, pictures):
        return dataset
    if (folder / MODEL_LABELS).is_file():
        return read_manifest(folder / MODEL_LABELS)
    for read in (read_pose_para, read_multipie, read_class_folders):
        if dataset := read(folder, pictures):
            return dataset
    raise InputError(
        f"{folder}: no pictures in a known layout (Pointing'04, AFLW2000, 300W-LP, Multi-PIE, "
        "or a folder for each class, such as left, front, right or -45, 0, 45); "
        "for a CSV manifest, give the file's own path"
    )


def _list_pictures(folder: Path) -> list[Path]:
    """In a fixed order, without hidden files, such as the `._name.jpg` that macOS leaves."""
    pictures = []
    visited = set()
    n_files = 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        visited.add(here.resolve())
        folders[:] = sorted(
            name for name in folders if name[0] != "." and (here / name).resolve() not in visited
        )
        n_files += len(names)
        if n_files > MAX_FILES:
            raise InputError(f"{folder}: more than the limit of {MAX_FILES:,} files")
        paths = (here / name for name in sorted(names))
        pictures += [path for path in paths if is_picture(path)]
    return pictures
