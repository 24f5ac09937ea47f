"""Mirrored, shifted, scaled and rolled crops of labelled faces, for the papers' forests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from headpose_edge.errors import InputError
from headpose_edge.sources.pictures import read_picture
from headpose_edge.vision.sampling import crop

from ..classes import Classes, nearest_class
from ..datasets import Photo
from ..workers import run_all
from .options import BprlOptions, MblbpOptions

# The limits of uniform jitter, which teaches a forest to forgive the aligner.
SHIFT = 0.04  # of the face's size
SCALE = 0.06
LEAN = 6.0  # degrees
SLOPE = 0.7  # with `shade`: the change in light from one side of the face to the other
NOISE = 3.0  # and the noise's standard deviation, in grey levels

COPIES = 16  # crops of a photo by default, within the next two limits
MIN_CROPS, USUAL_CROPS, MAX_CROPS = 2_000, 200_000, 1_000_000

_BATCH = 256
_REPEAT, _REFLECT = -1, -2


@dataclass(frozen=True)
class Crops:
    """A plan of crops, ordered by photo. Each array has a row for each crop."""

    photos: Sequence[Photo]
    origins: np.ndarray  # indices into `photos`
    places: np.ndarray  # centre x, centre y, size and lean
    mirrored: np.ndarray
    fills: np.ndarray  # for what lies outside the picture: a grey level, _REFLECT or _REPEAT
    yaw: np.ndarray
    pitch: np.ndarray  # NaN where the photo has none
    shade_seeds: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.origins)

    def cut(self, side: int, take: Callable[[slice, list[np.ndarray]], None]) -> None:
        """Hand the crops to `take` in batches, from several threads, without keeping them."""

        def cut_batch(start: int) -> None:
            rows = slice(start, min(start + _BATCH, len(self)))
            patches = []
            for row in range(rows.start, rows.stop):
                if row == start or self.origins[row] != self.origins[row - 1]:
                    picture = read_picture(self.photos[self.origins[row]].path, grey=True)
                patch = _crop_filled(picture, self.places[row], int(self.fills[row]), side)
                if self.shade_seeds is not None:
                    patch = _shade(patch, np.random.default_rng(self.shade_seeds[row]))
                patches.append(
                    np.ascontiguousarray(patch[:, ::-1]) if self.mirrored[row] else patch
                )
            take(rows, patches)

        run_all(cut_batch, range(0, len(self), _BATCH), "cropping")


def place_of(photo: Photo) -> tuple[float, float, float, float]:
    """The centre, size and lean of the photo's face, as `crop` takes them. The edge undoes roll."""
    return *photo.square, photo.roll or 0.0


def plan_crops(
    photos: Sequence[Photo],
    classes: Classes,
    options: MblbpOptions | BprlOptions,
    rng: np.random.Generator,
) -> Crops:
    """Jittered crops, or without augmentation, one plain crop of each photo."""
    yaw = np.array([photo.yaw for photo in photos])
    pitch = np.array([photo.pitch for photo in photos], float)
    places = np.array([place_of(photo) for photo in photos])
    if not options.augment:
        never, repeat = np.zeros(len(photos), bool), np.full(len(photos), _REPEAT)
        return Crops(photos, np.arange(len(photos)), places, never, repeat, yaw, pitch)

    n_crops = options.samples or max(min(COPIES * len(photos), USUAL_CROPS), MIN_CROPS)
    if n_crops > MAX_CROPS:
        raise InputError(f"--samples is limited to {MAX_CROPS:,} for this method")
    # Rare poses get more copies, but not a full share, which would move the classes' borders.
    pitch_bands = np.rint(np.nan_to_num(pitch) / 15)
    poses = nearest_class(classes.yaw, yaw) + len(classes.yaw) * pitch_bands
    _, pose_of, counts = np.unique(poses, return_inverse=True, return_counts=True)
    ends = np.cumsum((counts[pose_of] + len(photos) / 200) ** -0.5)
    origins = np.searchsorted(ends, (np.arange(n_crops) + 0.5) * ends[-1] / n_crops)

    places = places[origins]
    jitter = options.jitter * rng.uniform(-1, 1, places.shape)
    places[:, :2] += SHIFT * jitter[:, :2] * places[:, 2:3]
    places[:, 2] *= 1 + SCALE * jitter[:, 2]
    places[:, 3] += LEAN * jitter[:, 3]
    # With classes on one side only, a mirror image would belong to none of them.
    mirrored = (rng.random(n_crops) < 0.5) & classes.symmetric
    yaw = np.where(mirrored, -yaw[origins], yaw[origins])
    fills = rng.choice([_REPEAT, _REFLECT, 0], n_crops)
    fills = np.where(fills == 0, rng.integers(256, size=n_crops), fills)
    seeds = rng.integers(2**31, size=n_crops) if options.shade else None
    return Crops(photos, origins, places, mirrored, fills, yaw, pitch[origins], seeds)


def _shade(patch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """On a plain wall or cheek, the faintest slope of light decides a large block's code."""
    ramp = np.linspace(-0.5, 0.5, len(patch), dtype=np.float32)
    across, down = rng.uniform(-SLOPE, SLOPE, 2).tolist()
    light = (1 + across * ramp + down * ramp[:, None]) / (1 + SLOPE / 2)
    noise = rng.uniform(0, NOISE) * rng.standard_normal(patch.shape, np.float32)
    return np.clip(patch * light + noise, 0, 255).astype(np.uint8)


def _crop_filled(picture: np.ndarray, place: np.ndarray, fill: int, side: int) -> np.ndarray:
    """Tight photos cut off turned faces more, so one kind of fill would give the label away."""
    x, y, size, lean = place.tolist()
    height, width = picture.shape
    margin = int(min(0.6 * size - min(x, y, width - x, height - y), width, height))
    if margin > 0 and fill != _REPEAT:
        kind = cv2.BORDER_REFLECT if fill == _REFLECT else cv2.BORDER_CONSTANT
        picture = cv2.copyMakeBorder(picture, margin, margin, margin, margin, kind, value=[fill])
        x, y = x + margin, y + margin
    return crop(picture, x, y, size, lean, side)
