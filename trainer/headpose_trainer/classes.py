"""Choosing the classes to learn or to score, and putting angles into them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headpose_edge.vision.classes import DEFAULT_CENTRES

from .datasets import Photo
from .papers.options import MAX_CLASSES

MAX_PITCH = 60  # of the photos that exact angles keep; Pointing'04 has steeper ones only at yaw 0


@dataclass(frozen=True)
class Classes:
    """Rising centres, in degrees."""

    yaw: tuple[float, ...]
    pitch: tuple[float, ...] = ()

    @property
    def symmetric(self) -> bool:
        return self.yaw == tuple(-centre for centre in reversed(self.yaw))


def natural_centres(photos: Sequence[Photo]) -> tuple[float, ...]:
    """The labels themselves if they are a few repeated yaws, else the default five."""
    yaws = {round(photo.yaw, 1) for photo in photos}
    are_classes = 2 <= len(yaws) <= min(MAX_CLASSES, len(photos) // 2)
    return tuple(sorted(yaws)) if are_classes else DEFAULT_CENTRES


def keep_exactly_at(yaws: Sequence[float], photos: Sequence[Photo]) -> list[Photo]:
    return [photo for photo in photos if photo.yaw in yaws and abs(photo.pitch or 0) <= MAX_PITCH]


def nearest_class(centres: Sequence[float], angles: np.ndarray) -> np.ndarray:
    """Class indices, with borders as `PoseClasses` has them, and -1 where an angle is NaN."""
    borders = (np.array(centres[1:]) + centres[:-1]) / 2
    return np.where(np.isnan(angles), -1, np.searchsorted(borders, angles, side="right"))
