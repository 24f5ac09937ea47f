"""Catching labels that would train a wrong model without any error."""

from collections.abc import Sequence
from contextlib import suppress
from math import tau

from headpose_edge.errors import InputError
from headpose_edge.sources.pictures import read_picture

from . import Dataset, Photo
from .faces import FaceFinder

_OVERRIDE = "or pass --trust-labels if they are right"
_MEANINGS = {
    "yaw": "points the nose to the picture's right",
    "pitch": "is up",
    "roll": "is clockwise in the picture",
}
_CLEAR_ANGLE = 15  # degrees; the bundled model gets the sign of such a label right
_N_SAMPLED = 24
_MIN_READ = 4


def check_labels(datasets: Sequence[Dataset]) -> None:
    if {"targets", "model"} <= {dataset.labels for dataset in datasets}:
        raise InputError(
            "Pointing'04's own angles are where people were told to look, up to 22° beyond the "
            f"model labels of the same pose: use its model-labels.csv beside others, {_OVERRIDE}"
        )
    for dataset in datasets:
        if dataset.labels != "targets":
            _check_units(dataset)
            _check_signs(dataset)


def _check_units(dataset: Dataset) -> None:
    yaws = {photo.yaw for photo in dataset.photos}
    if len(yaws) > 2 and max(map(abs, yaws)) <= tau:
        raise InputError(
            f"{dataset.path}: every yaw is between {min(yaws):g} and {max(yaws):g}, which looks "
            f"like radians or class numbers; give degrees, {_OVERRIDE}"
        )
    if min(yaws) >= 0 and max(yaws) > 135:
        raise InputError(
            f"{dataset.path}: yaws run from {min(yaws):g} to {max(yaws):g}; "
            f"make 0 face the camera, {_OVERRIDE}"
        )


def _check_signs(dataset: Dataset) -> None:
    finder = FaceFinder()
    for angle, meaning in _MEANINGS.items():
        clear = [photo for photo in dataset.photos if _is_clear(photo, angle)]
        products = []
        for photo in clear[:: max(len(clear) // _N_SAMPLED, 1)]:
            with suppress(InputError):  # it is named later, with all the others
                if face := finder.find(photo, read_picture(photo.path, grey=True)):
                    products.append(getattr(photo, angle) * (getattr(face, angle) or 0))
        n_opposite = sum(product < 0 for product in products)
        if len(products) >= _MIN_READ and n_opposite > 0.75 * len(products):
            raise InputError(
                f"{dataset.path}: {angle} seems to have the opposite sign in {n_opposite} of "
                f"{len(products)} photos checked (positive {angle} {meaning}); "
                f"pass --negate {angle}, {_OVERRIDE}"
            )


def _is_clear(photo: Photo, angle: str) -> bool:
    # Conventions for pitch and roll part ways near profile, whatever their signs.
    frontal_enough = angle == "yaw" or abs(photo.yaw) <= 45
    return frontal_enough and _CLEAR_ANGLE <= abs(getattr(photo, angle) or 0) <= 90
