"""Photos cut down to the surroundings of their faces, and packed for the rendering kernel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import nan

import cv2
import numpy as np

from headpose_edge.errors import InputError
from headpose_edge.vision.rotation import face_offset, to_facing

from ...datasets.photo import Photo

_CONTEXT = 1.4  # face sizes kept on each side of the centre
_LARGEST_FACE = 96  # pixels; twice what a patch shows


@dataclass(frozen=True, slots=True)
class Tile:
    """A face, or something that was mistaken for one, in grey pixels."""

    pixels: np.ndarray
    x: float
    y: float
    size: float
    swing: tuple[float, float, float] = (nan, nan, 0.0)  # facing is NaN where there is no face
    certainty: float = 1.0  # of the labels

    def shown_share(self) -> float:
        """How much of the face's square lies inside the pixels; never quite none."""
        centre, half = np.array([self.y, self.x]), self.size / 2
        sides = np.minimum(centre + half, self.pixels.shape) - np.maximum(centre - half, 0)
        return float(np.maximum(sides / self.size, 0.1).prod())

    def resized(self, size: float) -> "Tile":
        height, width = self.pixels.shape
        shape = (max(round(width * size / self.size), 2), max(round(height * size / self.size), 2))
        pixels = cv2.resize(self.pixels, shape, interpolation=cv2.INTER_AREA)
        across, down = shape[0] / width, shape[1] / height
        size = self.size * (across + down) / 2
        return Tile(pixels, self.x * across, self.y * down, size, self.swing, self.certainty)


def cut_tile(photo: Photo, picture: np.ndarray, on_box: bool = False) -> Tile:
    """Centred on the face as the edge's patches are, or with `on_box`, on the box as given."""
    x, y, size = photo.square
    if not on_box:
        right, down = face_offset(photo.yaw, photo.pitch or 0.0)
        x, y = x + right * size, y + down * size
    left, top = (max(int(centre - _CONTEXT * size), 0) for centre in (x, y))
    right, bottom = (max(int(centre + _CONTEXT * size), 0) for centre in (x, y))
    pixels = picture[top:bottom, left:right].copy()
    if min(*pixels.shape, size) < 8:
        raise InputError(f"{photo.path}: the face box is outside the picture, or too small")
    swing = to_facing(photo.yaw, photo.pitch or 0.0, photo.roll or 0.0)
    certainty = 1 / (1 + ((photo.spread or 0.0) / 6) ** 2)
    tile = Tile(pixels, x - left, y - top, size, swing, certainty)
    return tile.resized(_LARGEST_FACE) if size > _LARGEST_FACE else tile


class TileSet:
    """Tiles at the resolution that the edge would read for patches of one scale."""

    def __init__(self, tiles: Iterable[Tile], face_pixels: float) -> None:
        # The edge reduces by whole factors, then interpolates the remaining 1 to 2.
        random = np.random.default_rng(0)
        scaled = [tile.resized(face_pixels * random.uniform(1.15, 1.75)) for tile in tiles]
        self.pixels = np.concatenate([tile.pixels.ravel() for tile in scaled])
        shapes = np.array([tile.pixels.shape for tile in scaled], np.int64)
        areas = shapes.prod(axis=1)
        self.extents = np.column_stack([areas.cumsum() - areas, shapes])  # start, height, width
        self.boxes = np.array([(tile.x, tile.y, tile.size) for tile in scaled])
        self.swings = np.array([tile.swing for tile in scaled])
        self.certainties = np.array([tile.certainty for tile in scaled])

    def __len__(self) -> int:
        return len(self.extents)


def balance_poses(tiles: Sequence[Tile], subjects: Sequence[str]) -> np.ndarray:
    """Chances of drawing each tile: more for rare poses, and for people seen in many.

    Those show what changes with pose while the face stays the same. Within a pose, a face that
    its photo shows whole is preferred, as tight crops lose much of a profile.
    """
    facing = np.array([tile.swing[:2] for tile in tiles])
    bins = np.column_stack([np.abs(facing[:, 0]) // 15, facing[:, 1] // 15])
    _, pose_of, pose_counts = np.unique(bins, axis=0, return_inverse=True, return_counts=True)
    _, subject_of, subject_counts = np.unique(subjects, return_inverse=True, return_counts=True)
    pose_of = pose_of.ravel()
    wholeness = np.array([tile.shown_share() for tile in tiles]) ** 1.5
    wholeness /= (np.bincount(pose_of, wholeness) / pose_counts)[pose_of]
    crowding = pose_counts[pose_of] + len(tiles) / 200
    chances = wholeness * crowding**-0.5 * subject_counts[subject_of] ** 0.07
    return chances / chances.sum()
