"""Whole pictures to search for false faces: backgrounds, and all of a portrait but its face."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from headpose_edge.vision.sampling import crop

from .tiles import Tile

_PORTRAIT_SHARE = 0.4
_NEAR = 0.45  # face sizes
_LIKE_SIZE = 0.6  # the logarithm of a ratio
_ROOMY = 2  # face sizes across a portrait that also shows hair, neck and clothes


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray
    face: tuple[float, float, float] | None = None  # centre x, centre y, size

    def is_faceless(self, places: np.ndarray) -> np.ndarray:
        """Which places are too far from the face, in position or in size, to count as it."""
        if self.face is None:
            return np.ones(len(places), bool)
        x, y, size = self.face
        distances = np.hypot(places[:, 0] - x, places[:, 1] - y)
        return (distances > _NEAR * size) | (np.abs(np.log(places[:, 2] / size)) > _LIKE_SIZE)


class Scenes:
    def __init__(self, backgrounds: Sequence[np.ndarray], portraits: Sequence[Tile]) -> None:
        self._backgrounds = backgrounds
        self._portraits = portraits
        self._roomy = [tile for tile in portraits if min(tile.pixels.shape) > _ROOMY * tile.size]

    def draw(self, random: np.random.Generator) -> Scene:
        if self._backgrounds and random.random() > _PORTRAIT_SHARE:
            scene = self._background(random)
        else:
            scene = self._portrait(random)
        if random.random() < 0.15:
            grain = random.standard_normal(scene.pixels.shape, np.float32) * random.uniform(0, 2)
            dark = scene.pixels * np.float32(random.uniform(0.15, 0.6)) + grain
            return Scene(dark.clip(0, 255).astype(np.uint8), scene.face)
        return scene

    def _background(self, random: np.random.Generator) -> Scene:
        """Turned, zoomed, stretched and now and then inverted, since there are so few."""
        picture = self._backgrounds[int(random.integers(len(self._backgrounds)))]
        height, width = picture.shape
        size = min(height, width) * random.uniform(0.3, 1.0)
        x, y = (random.uniform(0.45 * size, length - 0.45 * size) for length in (width, height))
        lean = random.normal(0, 8) if random.random() < 0.5 else random.uniform(-180, 180)
        pixels = crop(picture, x, y, size, lean, min(max(round(size), 64), 256))
        pixels = cv2.resize(pixels, None, fx=random.uniform(0.75, 1.3), fy=1)
        pixels = pixels[:, :: random.choice([-1, 1])]
        return Scene(255 - pixels if random.random() < 0.15 else pixels.copy())

    def _portrait(self, random: np.random.Generator) -> Scene:
        tiles = self._roomy if self._roomy and random.random() < 0.5 else self._portraits
        tile = tiles[int(random.integers(len(tiles)))]
        zoom = random.uniform(1, 1.7)
        pixels = cv2.resize(tile.pixels, None, fx=zoom, fy=zoom)
        return Scene(pixels, (tile.x * zoom, tile.y * zoom, tile.size * zoom))
