"""What `--method refined` learns from, and what it holds out."""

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
from .synthesis.sampler import Jitter, Sampler, make_scenery
from .synthesis.scenes import Scenes
from .synthesis.tiles import Tile, TileSet, balance_poses, cut_tile

log = logging.getLogger(__name__)

_BACKGROUND_SIDE = 512


@dataclass
class Material:
    """What all stages of one run learn from."""

    tiles: list[Tile]
    subjects: list[str]
    backgrounds: list[np.ndarray]
    seed: int
    checkpoints: Path | None = None

    def __post_init__(self) -> None:
        self.scenes = Scenes(self.backgrounds, self.tiles)
        self._scenery = make_scenery(self.backgrounds)
        self._chances = balance_poses(self.tiles, self.subjects)
        pictures = [*self.backgrounds, *(tile.pixels for tile in self.tiles)]
        labels = [(tile.x, tile.y, tile.size, tile.swing, tile.certainty) for tile in self.tiles]
        self._identity = (self.seed, self.subjects, labels, [zlib.crc32(p.data) for p in pictures])

    def faces(self, side: int, reach_percent: int, jitter: Jitter) -> Sampler:
        reach = reach_percent / 100
        tiles = TileSet(self.tiles, side / reach)
        return Sampler(tiles, self._chances, self._scenery, side, reach, jitter)

    def checkpoint(self, name: str, *inputs: object) -> Checkpoint:
        return Checkpoint(self.checkpoints, name, self._identity, inputs)


def split_validation(photos: Sequence[Photo]) -> tuple[list[Photo], list[Photo]]:
    """Hold out one in 32 of the people seen only once, if there are thousands of them."""
    counts = Counter(photo.subject for photo in photos)
    singles = sorted(subject for subject, count in counts.items() if count == 1)
    held = set(singles[::32]) if len(singles) > 2000 else set()
    return [p for p in photos if p.subject not in held], [p for p in photos if p.subject in held]


def split_backgrounds(folder: Path) -> tuple[list[Path], list[Path]]:
    """Hold out one in ten, if there are hundreds, for choosing the runtime's thresholds."""
    paths = sorted(list_pictures(folder))
    held = paths[::10] if len(paths) > 200 else []
    return sorted(set(paths) - set(held)), held


def cut_tiles(photos: Sequence[Photo], on_box: bool = False) -> tuple[list[Tile], list[str]]:
    cuts = for_each_picture(
        lambda photo, picture: (cut_tile(photo, picture, on_box), photo.subject), photos, "cutting"
    )
    return [tile for tile, _ in cuts], [subject for _, subject in cuts]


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
