"""Whole pictures to search for false faces: backgrounds, and parts and wrong views of portraits.

Any photo may show a second, unlabelled face, and a model that is taught that faces are false goes
blind. So a portrait is searched only where no upright face can be: on the labelled head and its
neck, or anywhere once it is upside down. A held child or a framed photo can still slip in, so what
a stage is very sure of is not held against it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import radians, sin
from typing import TypeVar

import cv2
import numpy as np

from headpose_edge.vision.sampling import crop

from .canvas import SKULL_CENTRE
from .tiles import Tile

_NEAR = 0.45  # face sizes
_LIKE_SIZE = 0.6  # the logarithm of a ratio
_PROFILE = 60  # degrees
_UPRIGHT = 45  # degrees of lean
_LARGEST_SIDE = 256

Square = tuple[float, float, float]  # centre x, centre y and size
Item = TypeVar("Item")


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray
    face: Square | None = None
    skull: Square | None = None  # if given, nothing but this head and its neck is searched
    upside_down: bool = False

    @property
    def ceiling(self) -> float:
        """The log odds above which a find here may well be a real face."""
        return np.inf if self.upside_down else 2.5 if self.skull else 5.5

    def is_faceless(self, places: np.ndarray) -> np.ndarray:
        """Which places surely hold no face."""
        xs, ys, sizes, leans = places[:, :4].T
        faceless = np.abs(leans) < (_UPRIGHT if self.upside_down else np.inf)
        if self.face:
            x, y, size = self.face
            is_far = np.hypot(xs - x, ys - y) > _NEAR * size
            faceless &= is_far | (np.abs(np.log(sizes / size)) > _LIKE_SIZE)
        if self.skull:
            x, y, size = self.skull
            below = np.clip(ys - y, 0, 0.7 * size)
            faceless &= np.hypot(xs - x, ys - y - below) < 0.45 * size
        return faceless


class Scenes:
    def __init__(self, backgrounds: Sequence[np.ndarray], portraits: Sequence[Tile]) -> None:
        self._backgrounds = backgrounds
        self._portraits = portraits
        self._whole = [tile for tile in portraits if tile.shown_share() > 0.9] or portraits
        self._profiles = [tile for tile in self._whole if abs(tile.orientation[0]) > _PROFILE]

    def draw(self, random: np.random.Generator) -> Scene:
        kind = random.uniform(0, 1 if self._backgrounds else 0.3)
        if kind < 0.12:
            scene = _upside_down(
                _pick(_pick([self._whole, self._portraits], random), random), random
            )
        elif kind < 0.17 and self._profiles:
            scene = _from_behind(_pick(self._profiles, random), random)
        elif kind < 0.3:
            scene = _portrait(_pick(self._whole, random), random)
        else:
            scene = Scene(self._clutter(random))
        if random.random() < 0.15:
            grain = random.standard_normal(scene.pixels.shape, np.float32) * random.uniform(0, 2)
            dark = scene.pixels * np.float32(random.uniform(0.15, 0.6)) + grain
            return replace(scene, pixels=dark.clip(0, 255).astype(np.uint8))
        return scene

    def _clutter(self, random: np.random.Generator) -> np.ndarray:
        """Now and then symmetric, doubly exposed or inverted, since backgrounds are so few."""
        pixels, kind = _view(_pick(self._backgrounds, random), random), random.random()
        if kind < 0.15:
            pixels = _reflect(pixels, pixels.shape[1] // 2)
        elif kind < 0.27:
            other = cv2.resize(_view(_pick(self._backgrounds, random), random), pixels.shape[::-1])
            pixels = _pick([np.minimum, np.maximum], random)(pixels, other)
        return 255 - pixels if random.random() < 0.15 else pixels


def _pick(items: Sequence[Item], random: np.random.Generator) -> Item:
    return items[int(random.integers(len(items)))]


def _view(picture: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Turned, zoomed, stretched and perhaps mirrored."""
    height, width = picture.shape
    size = min(height, width) * random.uniform(0.25, 1.0)
    x, y = (random.uniform(0.45 * size, length - 0.45 * size) for length in (width, height))
    lean = random.normal(0, 8) if random.random() < 0.4 else random.uniform(-180, 180)
    side = min(max(round(size * random.uniform(0.8, 1.3)), 64), _LARGEST_SIDE)
    pixels = cv2.resize(
        crop(picture, x, y, size, lean, side), None, fx=random.uniform(0.75, 1.3), fy=1
    )
    return pixels[:, :: random.choice([-1, 1])].copy()


def _reflect(pixels: np.ndarray, column: int) -> np.ndarray:
    return np.hstack([pixels[:, :column], pixels[:, column - 1 :: -1]])


def _zoom(tile: Tile, random: np.random.Generator) -> Tile:
    """Mirrored if need be, so that it faces to the picture's right."""
    tile = tile.resized(tile.size * random.uniform(0.6, 1.2))
    across, rise, lean = tile.orientation
    if across >= 0:
        return tile
    pixels = tile.pixels[:, ::-1].copy()
    return replace(
        tile, pixels=pixels, x=pixels.shape[1] - tile.x, orientation=(-across, rise, -lean)
    )


def _skull(tile: Tile) -> Square:
    _, up, ahead = SKULL_CENTRE
    return (
        tile.x + ahead * sin(radians(tile.orientation[0])) * tile.size,
        tile.y - up * tile.size,
        tile.size,
    )


def _portrait(tile: Tile, random: np.random.Generator) -> Scene:
    tile = _zoom(tile, random)
    return Scene(tile.pixels, (tile.x, tile.y, tile.size), _skull(tile))


def _upside_down(tile: Tile, random: np.random.Generator) -> Scene:
    size = max(tile.pixels.shape) * random.uniform(1, 1.3)
    lean = tile.orientation[2] + 180 + np.clip(random.normal(0, 18), -40, 40)
    side = round(size * random.uniform(0.5, 1))
    return Scene(crop(tile.pixels, tile.x, tile.y, size, lean, side), upside_down=True)


def _from_behind(tile: Tile, random: np.random.Generator) -> Scene:
    """The back half of a profile beside its mirror image: hair, a neck and perhaps two ears."""
    tile = _zoom(tile, random)
    x, y, size = _skull(tile)
    column = max(round(x + size * random.uniform(-0.2, 0.05)), 12)
    column = min(column, tile.pixels.shape[1])
    return Scene(_reflect(tile.pixels, column), skull=(column, y, size))
