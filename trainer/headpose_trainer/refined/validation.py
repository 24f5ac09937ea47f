"""Holding photos out of training, and judging the new model on them."""

import logging
import zlib
from collections import Counter
from collections.abc import Sequence
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from headpose_edge.errors import InputError
from headpose_edge.model.format import Model

from ..datasets import Photo
from ..datasets.faces import FaceFinder, for_each_picture

log = logging.getLogger(__name__)

_LEAST_FOUND = 0.3
_CROWD = 2000  # people seen once each
_ONE_IN, _ONE_IN_WHEN_ADAPTING = 24, 8
# Differences that chance does not explain.
_FEWER_FOUND, _LARGER_ERROR = 0.01, 1.05


class Score(NamedTuple):
    found: float  # share of the photos
    yaw: float  # mean errors, in degrees
    pitch: float | None

    def __str__(self) -> str:
        pitch = "" if self.pitch is None else f", pitch error {self.pitch:.2f}°"
        return f"{self.found:.1%} found, yaw error {self.yaw:.2f}°{pitch}"

    def is_worse_than(self, other: "Score") -> bool:
        return (
            self.found < other.found - _FEWER_FOUND
            or self.yaw > other.yaw * _LARGER_ERROR
            or (self.pitch or 0) > (other.pitch or inf) * _LARGER_ERROR
        )


def split_validation(
    photos: Sequence[Photo], adapting: bool = False
) -> tuple[list[Photo], list[Photo]]:
    """The photos to train on, and those held out.

    Of thousands of people who are seen once, a few are held out. Adapting always holds some out:
    whole people if there are enough, or else single photos.
    """
    counts = Counter(photo.subject for photo in photos)
    singles = [subject for subject, count in counts.items() if count == 1]
    people: set[str] = set()
    if len(singles) > _CROWD:
        # By the name alone, so that a person is held out whatever else is trained on.
        people = {subject for subject in singles if zlib.crc32(subject.encode()) % _ONE_IN == 0}
    elif adapting:
        people = set(
            sorted(counts, key=counts.__getitem__, reverse=True)[
                _ONE_IN_WHEN_ADAPTING - 1 :: _ONE_IN_WHEN_ADAPTING
            ]
        )
    held = [photo.subject in people for photo in photos]
    if adapting and not people:
        held = [(index + 1) % _ONE_IN_WHEN_ADAPTING == 0 for index in range(len(photos))]
    pairs = list(zip(photos, held, strict=True))
    return [p for p, is_held in pairs if not is_held], [p for p, is_held in pairs if is_held]


def validate(
    model: Model, start: Model | None, photos: Sequence[Photo], held_out: Sequence[Photo]
) -> dict[str, float]:
    """Figures for the provenance. With nothing held out, it only checks that the model works."""
    score = _score(model, held_out or photos[:: ceil(len(photos) / 200)])
    if score.found < _LEAST_FOUND:
        raise InputError(
            f"the new model finds only {score.found:.0%} of the faces in its own photos: "
            "check their labels, raise --samples, or start from --init default"
        )
    if not held_out:
        if start:
            log.warning("too few photos to hold any out, so the result is not compared with --init")
        return {}
    log.info("on %d held-out photos, the new model: %s", len(held_out), score)
    if start:
        before = _score(start, held_out)
        log.info("on the same photos, the starting model: %s", before)
        if score.is_worse_than(before):
            log.warning("the new model is worse than the one it started from: keep using that one")
    return {"validation_photos": len(held_out), "validation_yaw_error": round(score.yaw, 2)}


def _score(model: Model, photos: Sequence[Photo]) -> Score:
    finder = FaceFinder(model)
    pairs = for_each_picture(lambda p, picture: (p, finder.find(p, picture)), photos, "validating")
    found = [(photo, face) for photo, face in pairs if face]
    yaws = [abs((face.yaw or 0) - photo.yaw) for photo, face in found]
    pitches = [abs((face.pitch or 0) - p.pitch) for p, face in found if p.pitch is not None]
    return Score(
        len(found) / len(pairs),
        float(np.mean(yaws)) if yaws else inf,
        float(np.mean(pitches)) if pitches else None,
    )
