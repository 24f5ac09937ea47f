"""What `train` and `evaluate` do alike before the slow work starts."""

import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from headpose_edge.errors import InputError
from headpose_edge.sources.pictures import is_picture

from ..classes import MAX_PITCH, Classes, keep_exactly_at, natural_centres
from ..datasets import Dataset, Photo, open_dataset
from ..datasets.label_checks import check_labels


def open_datasets(paths: Sequence[Path], arguments: Namespace) -> list[Dataset]:
    """Read and check the labels, and keep the photos that --angles asks for."""
    datasets = [open_dataset(path) for path in paths]
    for angle in set(arguments.negate):
        datasets = [
            replace(
                each, photos=_negate(each.photos, angle), left_out=_negate(each.left_out, angle)
            )
            for each in datasets
        ]
    if not arguments.trust_labels:
        check_labels(datasets)
    if yaws := arguments.angles:
        datasets = [
            replace(
                each,
                photos=keep_exactly_at(yaws, each.photos),
                left_out=keep_exactly_at(yaws, each.left_out),
            )
            for each in datasets
        ]
        if absent := set(yaws) - {photo.yaw for each in datasets for photo in each.photos}:
            raise InputError(
                f"no photo is labelled exactly at yaw {min(absent):g} with |pitch| ≤ {MAX_PITCH}; "
                "--classes puts each photo in the nearest class instead"
            )
    return datasets


def choose_classes(arguments: Namespace, photos: Sequence[Photo]) -> Classes:
    yaw = arguments.angles or arguments.classes or natural_centres(photos)
    return Classes(yaw, arguments.pitch_classes or ())


def check_output(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse now what would fail, or destroy data, once the work is done."""
    try:
        if not path.parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist")
        if path.exists():
            if not path.is_file():
                raise InputError(f"{path}: a folder or device; give a file name")
            is_input = any(each.exists() and path.samefile(each) for each in inputs)
            if is_input or is_picture(path) or path.suffix.lower() == ".csv":
                raise InputError(f"{path}: this would overwrite an input; give another name")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the folder is not writable")


def _negate(photos: list[Photo], angle: str) -> list[Photo]:
    return [
        replace(photo, **{angle: -value}) if (value := getattr(photo, angle)) else photo
        for photo in photos
    ]
