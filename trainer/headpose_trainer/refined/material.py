"""What `--method refined` learns from, and what it holds out."""

import hashlib
import logging
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from headpose_edge.errors import InputError
from headpose_edge.model.format import Model
from headpose_edge.sources.pictures import list_pictures, read_picture
from headpose_edge.vision.sampling import as_raster, shrink

from ..datasets import Photo
from ..datasets.faces import FaceFinder, for_each_picture
from .checkpoints import Checkpoint
from .synthesis.eye_tiles import OPEN, SHUT, Eye, balance_closures, cut_eyes
from .synthesis.nodding import drop_heads
from .synthesis.sampler import EyeSampler, Jitter, Sampler, make_scenery
from .synthesis.scenes import Scenes
from .synthesis.tiles import Tile, TileSet, balance_poses, cut_tile

log = logging.getLogger(__name__)

_BACKGROUND_SIDE = 512
_EYE_AUGMENTATION = 0.8


@dataclass
class Material:
    """What all stages of one run learn from."""

    tiles: list[Tile]
    eyes: list[Eye]
    backgrounds: list[np.ndarray]
    seed: int
    checkpoints: Path | None = None

    def __post_init__(self) -> None:
        self.scenes = Scenes(self.backgrounds, self.tiles)
        self._scenery = make_scenery(self.backgrounds)
        tiles = [*self.tiles, *(eye.tile for eye in self.eyes)]
        pictures = [zlib.crc32(p.data) for p in (*self.backgrounds, *(t.pixels for t in tiles))]
        labels = [(t.x, t.y, t.size, t.orientation, t.certainty, t.views) for t in tiles]
        identity = (self.seed, labels, [eye.closure for eye in self.eyes], pictures)
        self._identity = hashlib.sha256(repr(identity).encode()).hexdigest()

    def sample_faces(self, side: int, reach_percent: int, jitter: Jitter) -> Sampler:
        reach, tiles = reach_percent / 100, self.tiles + drop_heads(self.tiles)
        packed = TileSet.pack(tiles, side / reach)
        return Sampler(packed, balance_poses(tiles), self._scenery, side, reach, jitter)

    def sample_eyes(self, side: int, reach_percent: int, jitter: Jitter) -> Sampler:
        reach, closures = reach_percent / 100, np.array([eye.closure for eye in self.eyes])
        packed = TileSet.pack((eye.tile for eye in self.eyes), side / reach)
        chances = balance_closures(closures)
        return EyeSampler(
            packed,
            chances,
            self._scenery,
            side,
            reach,
            jitter,
            _EYE_AUGMENTATION,
            closures=closures,
        )

    def count_eyes(self) -> int:
        """The shut eyes or the open ones, whichever are fewer."""
        closures = np.array([eye.closure for eye in self.eyes])
        return int(min((closures > SHUT).sum(), (closures < OPEN).sum()))

    def checkpoint(self, name: str, *inputs: object) -> Checkpoint:
        return Checkpoint(self.checkpoints, name, self._identity, inputs)


def split_backgrounds(folder: Path) -> tuple[list[Path], list[Path]]:
    """Hold out one in ten, if there are hundreds, for choosing the runtime's thresholds."""
    paths = sorted(list_pictures(folder))
    held = paths[::10] if len(paths) > 200 else []
    return sorted(set(paths) - set(held)), held


def cut_tiles(photos: Sequence[Photo], on_box: bool = False) -> tuple[list[Tile], list[Eye]]:
    cuts = for_each_picture(
        lambda photo, picture: (cut_tile(photo, picture, on_box), cut_eyes(photo, picture)),
        photos,
        "cutting",
    )
    views = Counter(photo.subject for photo in photos)
    tiles = [
        replace(tile, views=views[p.subject]) for p, (tile, _) in zip(photos, cuts, strict=True)
    ]
    return tiles, [eye for _, eyes in cuts for eye in eyes]


def complete_labels(photos: Sequence[Photo], teacher: Model | None) -> list[Photo]:
    """Where a photo has no pitch or roll, an existing model's reading stands in."""
    finder = FaceFinder(teacher)

    def complete(photo: Photo, picture: np.ndarray) -> Photo:
        face = finder.find(photo, picture)
        if face is None:
            return photo
        pitch = face.pitch if photo.pitch is None else photo.pitch
        return replace(photo, pitch=pitch, roll=face.roll if photo.roll is None else photo.roll)

    whole = [photo for photo in photos if None not in (photo.pitch, photo.roll)]
    partial = [photo for photo in photos if None in (photo.pitch, photo.roll)]
    return whole + for_each_picture(complete, partial, "adding pitch and roll")


def read_backgrounds(folder: Path | None) -> list[np.ndarray]:
    if folder is None:
        return []
    pictures = []
    for path in split_backgrounds(folder)[0]:
        try:
            picture = read_picture(path, grey=True)
        except InputError as error:
            log.warning("left out %s", error)
            continue
        pictures.append(
            shrink(as_raster(picture), max(max(picture.shape) / _BACKGROUND_SIDE, 1), 0)
        )
    pictures = [picture for picture in pictures if min(picture.shape) >= 64]
    if not pictures:
        raise InputError(f"{folder}: no background pictures of 64 pixels or more in this folder")
    return pictures
