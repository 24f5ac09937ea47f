"""Batches of patches with their targets: tiles placed as badly as a stage must forgive."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from .render import render
from .tiles import TileSet

_SCENERY_SIDE = 128


class Jitter(NamedTuple):
    """Standard deviations of a placement's error. Each sample scales all three alike."""

    shift: float  # face sizes
    growth: float  # natural logarithm of the size
    lean: float  # degrees
    wide_share: float = 0.0  # this share of the samples is placed three times as badly


class Batch(NamedTuple):
    patches: np.ndarray
    targets: np.ndarray  # (n, 6): facing x, y, lean, shift x, y and growth; NaN facing if no face
    certainties: np.ndarray


@dataclass(frozen=True)
class Sampler:
    tiles: TileSet
    chances: np.ndarray | None  # of each tile; None for equal chances
    scenery: np.ndarray
    side: int
    reach: float
    jitter: Jitter
    hardship: float = 1.0

    @cached_property
    def _thresholds(self) -> np.ndarray:
        totals = np.cumsum(np.ones(len(self.tiles)) if self.chances is None else self.chances)
        return totals / totals[-1]

    def draw(self, count: int, random: np.random.Generator) -> Batch:
        chosen = self._thresholds.searchsorted(random.random(count))
        side, jitter = self.side, self.jitter
        boxes, swings = self.tiles.boxes[chosen], self.tiles.swings[chosen]
        spread = np.where(random.random(count) < jitter.wide_share, 3.0, 1.0)
        shift_x, shift_y, growth, lean, stretch = random.standard_normal((5, count)).clip(-2.6, 2.6)
        shift_x, shift_y = shift_x * spread * jitter.shift, shift_y * spread * jitter.shift
        growth, lean = growth * spread * jitter.growth, lean * spread * jitter.lean
        mirror = random.choice([-1.0, 1.0], count)
        stretch = np.exp(stretch * 0.02 * self.hardship)

        # The patch's axes in the tile, where y runs down. `lean` is what the face keeps.
        turn = np.radians(swings[:, 2] - mirror * lean)
        cos, sin = np.cos(turn), np.sin(turn)
        step = boxes[:, 2] * np.exp(-growth) * self.reach / side
        across = np.array([cos, sin]) * step * mirror * stretch
        down = np.array([-sin, cos]) * step / stretch
        box_pixels = side / self.reach
        face_x, face_y = ((side - 1) / 2 + shift * box_pixels for shift in (shift_x, shift_y))
        origin = boxes[:, :2].T - 0.5 - across * face_x - down * face_y
        facing_x = mirror * (swings[:, 0] * cos - swings[:, 1] * sin)
        facing_y = swings[:, 0] * sin + swings[:, 1] * cos

        face = [face_x, face_y, box_pixels * np.exp(growth), facing_x, facing_y, lean]
        views = np.nan_to_num(np.column_stack([*origin, *across, *down, *face]))
        patches = np.empty((count, side, side), np.uint8)
        extents, seed = self.tiles.extents[chosen], random.integers(2**31)
        render(
            self.tiles.pixels, extents, boxes, views, self.scenery, _NOISE, self.hardship, seed,
            patches,
        )  # fmt: skip
        targets = np.column_stack([facing_x, facing_y, lean, shift_x, shift_y, growth])
        return Batch(patches, targets, self.tiles.certainties[chosen])


@dataclass(frozen=True)
class Mixture:
    faces: Sampler
    false_faces: Sampler
    false_share: float

    def draw(self, count: int, random: np.random.Generator) -> Batch:
        false = round(count * self.false_share)
        parts = self.faces.draw(count - false, random), self.false_faces.draw(false, random)
        return Batch(*(np.concatenate(pair) for pair in zip(*parts, strict=True)))


_NOISE = np.random.default_rng(0).standard_normal(1 << 16, np.float32)


def make_scenery(backgrounds: list[np.ndarray]) -> np.ndarray:
    """Textures for backdrops and occluders; smooth noise when there are no backgrounds."""
    random = np.random.default_rng(0)
    pictures = backgrounds or [
        cv2.resize(random.integers(0, 256, (cells, cells), np.uint8), (256, 256))
        for cells in random.integers(3, 40, 64).tolist()
    ]
    shape = (_SCENERY_SIDE, _SCENERY_SIDE)
    return np.stack([cv2.resize(p, shape, interpolation=cv2.INTER_AREA) for p in pictures])
