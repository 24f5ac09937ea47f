"""Photos cut down to the surroundings of their faces, and packed for the rendering kernel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from headpose_edge.errors import InputError
from headpose_edge.vision.rotation import face_offset, to_facing

from ...datasets.photo import Photo

_CONTEXT = 1.25  # face sizes kept on each side of the centre
_HEAD = 1.5  # face sizes across a head with its ears and hair
_LARGEST_FACE = 96  # pixels; half as many again as a patch shows


@dataclass(frozen=True, slots=True)
class Tile:
    """A face in grey pixels. `x` and `y` are the centre of its patches, or of one eye's."""

    pixels: np.ndarray
    x: float
    y: float
    size: float
    orientation: tuple[float, float, float] = (0.0, 0.0, 0.0)  # facing x, facing y and lean
    certainty: float = 1.0  # of the labels
    views: int = 1  # the photos of this person

    def shown_share(self) -> float:
        """How much of the whole head's square lies inside the pixels; never quite none."""
        centre, half = np.array([self.y, self.x]), _HEAD * self.size / 2
        sides = np.minimum(centre + half, self.pixels.shape) - np.maximum(centre - half, 0)
        return float(np.maximum(sides / (2 * half), 0.1).prod())

    def resized(self, size: float) -> "Tile":
        height, width = self.pixels.shape
        shape = (max(round(width * size / self.size), 2), max(round(height * size / self.size), 2))
        pixels = cv2.resize(self.pixels, shape, interpolation=cv2.INTER_AREA)
        across, down = shape[0] / width, shape[1] / height
        size = self.size * (across + down) / 2
        return replace(self, pixels=pixels, x=self.x * across, y=self.y * down, size=size)

    def trimmed(self, context: float, largest: float) -> "Tile":
        """`context` face sizes on each side of the centre, the face being at most `largest`."""
        left, top = (max(int(centre - context * self.size), 0) for centre in (self.x, self.y))
        right, bottom = (max(int(centre + context * self.size), 0) for centre in (self.x, self.y))
        pixels = self.pixels[top:bottom, left:right].copy()
        tile = replace(self, pixels=pixels, x=self.x - left, y=self.y - top)
        return tile.resized(largest) if self.size > largest and pixels.size else tile


def place_face(photo: Photo, picture: np.ndarray, on_box: bool = False) -> Tile:
    """Centred on the face as the edge's patches are, or with `on_box`, on the box as given."""
    x, y, size = photo.square
    right, down = (0.0, 0.0) if on_box else face_offset(photo.yaw, photo.pitch or 0.0)
    orientation = to_facing(photo.yaw, photo.pitch or 0.0, photo.roll or 0.0)
    certainty = 1 / (1 + ((photo.spread or 0.0) / 6) ** 2)
    return Tile(picture, x + right * size, y + down * size, size, orientation, certainty)


def cut_tile(photo: Photo, picture: np.ndarray, on_box: bool = False) -> Tile:
    tile = place_face(photo, picture, on_box).trimmed(_CONTEXT, _LARGEST_FACE)
    if min(*tile.pixels.shape, tile.size) < 8:
        raise InputError(f"{photo.path}: the face box is outside the picture, or too small")
    return tile


@dataclass(frozen=True)
class TileSet:
    """Tiles as the rendering kernels take them."""

    pixels: np.ndarray  # end to end
    extents: np.ndarray  # start, height and width
    boxes: np.ndarray  # x, y and size
    orientations: np.ndarray
    certainties: np.ndarray

    @classmethod
    def pack(cls, tiles: Iterable[Tile], face_pixels: float) -> "TileSet":
        """At the resolution that the edge would read for patches of this scale."""
        # The edge reduces by whole factors, then interpolates the remaining 1 to 2.
        random = np.random.default_rng(0)
        pixels, shapes, labels = bytearray(), [], []
        for tile in tiles:
            tile = tile.resized(min(face_pixels * random.uniform(1.15, 1.75), tile.size))
            pixels += tile.pixels.data
            shapes.append(tile.pixels.shape)
            labels.append((tile.x, tile.y, tile.size, *tile.orientation, tile.certainty))
        areas, table = np.prod(shapes, axis=1), np.array(labels)
        extents = np.column_stack([areas.cumsum() - areas, shapes])
        return cls(
            np.frombuffer(pixels, np.uint8), extents, table[:, :3], table[:, 3:6], table[:, 6]
        )


def balance_poses(tiles: Sequence[Tile]) -> np.ndarray:
    """Chances of drawing each tile: more for rare poses, whole heads and sure labels.

    People seen many times count more too: they show what changes with the pose alone.
    """
    facing = np.array([tile.orientation[:2] for tile in tiles])
    bins = np.column_stack([np.abs(facing[:, 0]) // 15, facing[:, 1] // 15])
    _, pose_of, pose_counts = np.unique(bins, axis=0, return_inverse=True, return_counts=True)
    crowding = pose_counts[pose_of.ravel()] + len(tiles) / 200
    chances = np.array([tile.shown_share() for tile in tiles]) ** 0.75 * crowding**-0.5
    chances *= [tile.certainty**0.5 * tile.views**0.1 for tile in tiles]
    return chances / chances.sum()
