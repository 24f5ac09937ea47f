"""Batches of patches with their targets: tiles placed as badly as a stage must forgive."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from .canvas import DOWN_X, DOWN_Y, FACE_Y, ORIGIN_X, ORIGIN_Y
from .render import render_eyes, render_faces
from .tiles import TileSet

_SCENERY_SIDE = 128


class Jitter(NamedTuple):
    """Standard deviations of a placement's error. Each sample scales all three alike."""

    shift: float  # face sizes
    growth: float  # natural logarithm of the size
    lean: float  # degrees
    wide_share: float = 0.0  # this share of the samples is placed two to `widest` times as badly
    widest: float = 4.0


class Batch(NamedTuple):
    patches: np.ndarray
    targets: np.ndarray  # a column for each output that has a label; NaN where there is none
    certainties: np.ndarray


class Draws(Protocol):
    def draw(self, count: int, random: np.random.Generator) -> Batch: ...


@dataclass(frozen=True)
class Sampler:
    tiles: TileSet
    chances: np.ndarray  # of each tile, in any unit
    scenery: np.ndarray
    side: int
    reach: float
    jitter: Jitter
    augmentation: float = 1.0

    @cached_property
    def _thresholds(self) -> np.ndarray:
        totals = np.cumsum(self.chances)
        return totals / totals[-1]

    def draw(self, count: int, random: np.random.Generator) -> Batch:
        """The targets are facing x and y, lean, shift x and y, and growth."""
        chosen, views, targets = self._aim(count, random)
        patches = np.empty((count, self.side, self.side), np.uint8)
        render_faces(*self._tiles(chosen), views, *self._damage(random), patches)
        return Batch(patches, targets, self.tiles.certainties[chosen])

    def _tiles(self, chosen: np.ndarray) -> tuple[np.ndarray, ...]:
        return self.tiles.pixels, self.tiles.extents[chosen], self.tiles.boxes[chosen]

    def _damage(self, random: np.random.Generator) -> tuple[object, ...]:
        return self.scenery, _NOISE, self.augmentation, random.integers(2**31)

    def _aim(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Which tiles to draw, their views, and how each view misses its face."""
        chosen = self._thresholds.searchsorted(random.random(count))
        side, jitter = self.side, self.jitter
        boxes, orientations = self.tiles.boxes[chosen], self.tiles.orientations[chosen]
        is_wide = random.random(count) < jitter.wide_share
        spread = np.where(is_wide, random.uniform(2, jitter.widest, count), 1.0)
        shift_x, shift_y, growth, lean, stretch = random.standard_normal((5, count)).clip(-2.6, 2.6)
        shift_x, shift_y = shift_x * spread * jitter.shift, shift_y * spread * jitter.shift
        growth, lean = growth * spread * jitter.growth, lean * spread * jitter.lean
        mirror = random.choice([-1.0, 1.0], count)
        stretch = np.exp(stretch * 0.02 * self.augmentation)

        # The patch's axes in the tile, where y runs down. `lean` is what the face keeps.
        turn = np.radians(orientations[:, 2] - mirror * lean)
        cos, sin = np.cos(turn), np.sin(turn)
        step = boxes[:, 2] * np.exp(-growth) * self.reach / side
        across = np.array([cos, sin]) * step * mirror * stretch
        down = np.array([-sin, cos]) * step / stretch
        box_pixels = side / self.reach
        face_x, face_y = ((side - 1) / 2 + shift * box_pixels for shift in (shift_x, shift_y))
        origin = boxes[:, :2].T - 0.5 - across * face_x - down * face_y
        facing_x = mirror * (orientations[:, 0] * cos - orientations[:, 1] * sin)
        facing_y = orientations[:, 0] * sin + orientations[:, 1] * cos

        face = [face_x, face_y, box_pixels * np.exp(growth), facing_x, facing_y, lean]
        views = np.column_stack([*origin, *across, *down, *face])
        return chosen, views, np.column_stack([facing_x, facing_y, lean, shift_x, shift_y, growth])


@dataclass(frozen=True, kw_only=True)
class EyeSampler(Sampler):
    closures: np.ndarray  # of each tile, from 0 to 1; NaN where the eye is hidden

    def draw(self, count: int, random: np.random.Generator) -> Batch:
        """The one target is the closure."""
        chosen, views, _ = self._aim(count, random)
        # Narrow eyes, and any seen from above, are open though little of them shows.
        extra = views[:, DOWN_X : DOWN_Y + 1] * random.triangular(-0.12, 0, 0.45, (count, 1))
        views[:, ORIGIN_X : ORIGIN_Y + 1] -= extra * views[:, [FACE_Y]]
        views[:, DOWN_X : DOWN_Y + 1] += extra
        patches, closures = np.empty((count, self.side, self.side), np.uint8), self.closures[chosen]
        known = np.nan_to_num(closures, nan=-1)  # the kernel's fast arithmetic has no NaN
        hidden = render_eyes(*self._tiles(chosen), known, views, *self._damage(random), patches)
        closures[hidden] = np.nan
        return Batch(patches, closures[:, None], self.tiles.certainties[chosen])


@dataclass(frozen=True)
class Mixture:
    faces: Sampler
    false_faces: Sampler
    false_share: float

    def draw(self, count: int, random: np.random.Generator) -> Batch:
        false = round(count * self.false_share)
        parts = self.faces.draw(count - false, random), self.false_faces.draw(false, random)
        parts[1].targets[:] = np.nan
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
