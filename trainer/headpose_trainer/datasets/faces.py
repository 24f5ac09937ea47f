"""Making sure that each photo can be read, and has a face box."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import dist
from typing import TypeVar

import numpy as np

from headpose_edge.errors import InputError
from headpose_edge.face import Face
from headpose_edge.model.format import Model
from headpose_edge.sources.pictures import read_picture

from ..workers import run_all
from . import Photo

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_BATCH = 32
_SMALLEST_BOX = 8


class FaceFinder:
    """Runs a whole model on labelled photos, from any thread. None is the bundled model."""

    def __init__(self, model: Model | None = None) -> None:
        self._model = model
        self._local = threading.local()

    def find(self, photo: Photo, picture: np.ndarray) -> Face | None:
        """The face that the photo's box is about, or without a box, the largest."""
        if not hasattr(self._local, "estimator"):
            from headpose_edge import Estimator

            self._local.estimator = Estimator(self._model)
        faces = self._local.estimator.estimate(picture)
        if photo.box is None or not faces:
            return next(iter(faces), None)
        centre = _centre(photo.box)
        face = min(faces, key=lambda face: dist(_centre(face.box), centre))
        return face if dist(_centre(face.box), centre) <= photo.box[3] / 2 else None


def for_each_picture(
    work: Callable[[Photo, np.ndarray], Result], photos: Sequence[Photo], title: str
) -> list[Result]:
    """Run `work` on grey pictures. A photo that raises InputError is named and left out."""

    def attempt(photo: Photo) -> Result | InputError:
        try:
            return work(photo, read_picture(photo.path, grey=True))
        except InputError as error:
            return error.with_traceback(None)

    batches = [photos[start : start + _BATCH] for start in range(0, len(photos), _BATCH)]
    attempts = run_all(lambda batch: [attempt(photo) for photo in batch], batches, title)
    results = [each for batch in attempts for each in batch if not isinstance(each, InputError)]
    faults = [each for batch in attempts for each in batch if isinstance(each, InputError)]
    if faults and not results:
        raise InputError(
            f"none of the {len(photos):,} photos can be used; the first is {faults[0]}"
        )
    for fault in faults:
        log.warning("skipped %s", fault)
    return results


def locate_faces(photos: Sequence[Photo], replace_boxes: bool = False) -> list[Photo]:
    """The usable photos, all with boxes. The bundled model finds those that are missing."""
    finder = FaceFinder()

    def locate(photo: Photo, picture: np.ndarray) -> Photo:
        if photo.box is None or replace_boxes:
            face = finder.find(photo, picture)
            if face is None:
                raise InputError(f"{photo.path}: no face found")
            photo = replace(photo, box=face.box)
        x, y, size = photo.square
        height, width = picture.shape
        if not (0 <= x <= width and 0 <= y <= height and size <= 4 * max(width, height)):
            raise InputError(f"{photo.path}: the box is outside the {width}×{height} picture")
        if min(size, width, height) < _SMALLEST_BOX:
            raise InputError(f"{photo.path}: the face is under {_SMALLEST_BOX} pixels")
        return photo

    return for_each_picture(locate, photos, "reading photos")


def _centre(box: Sequence[float]) -> tuple[float, float]:
    return box[0] + box[2] / 2, box[1] + box[3] / 2
