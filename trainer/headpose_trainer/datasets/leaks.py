"""Catching a photo that would be both learned and tested, which flatters the score."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain

from headpose_edge.errors import InputError

from .photo import Photo

log = logging.getLogger(__name__)


def check_splits(photos: Iterable[Photo]) -> None:
    if copies := _copies_across(photos, lambda photo: photo.split):
        sides = {photo.split: photo.path for photo in copies[0]}
        raise InputError(
            f"{len(copies):,} of the photos are in both train and test, such as {sides['train']} "
            f"and {sides['test']}; keep each on one side"
        )


def drop_copies(photos: list[Photo]) -> list[Photo]:
    """Folds keep a person's photos together, so a copy leaks only under another subject."""
    dropped = set()
    for first, *others in _copies_across(photos, lambda photo: photo.subject):
        for other in others:
            if other.subject != first.subject and other.box == first.box:  # or it shows two people
                log.warning(
                    "skipped %s: a copy of %s, with another subject", other.path, first.path
                )
                dropped.add(id(other))
    return [photo for photo in photos if id(photo) not in dropped]


def _copies_across(photos: Iterable[Photo], side: Callable[[Photo], str]) -> list[list[Photo]]:
    """Groups with the same bytes and more than one side. Only files of equal size are read."""

    def mixed(photos: Iterable[Photo], key: Callable[[Photo], object]) -> list[list[Photo]]:
        groups = defaultdict(list)
        for photo in photos:
            with suppress(OSError):  # it is named later, with the other unreadable ones
                groups[key(photo)].append(photo)
        return [group for group in groups.values() if len(set(map(side, group))) > 1]

    same_size = mixed(photos, lambda photo: photo.path.stat().st_size)
    return mixed(chain.from_iterable(same_size), _digest)


def _digest(photo: Photo) -> bytes:
    with photo.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
