"""Getting a prediction for each photo: from folds by person, or from a whole model."""

import logging
from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from headpose_edge.errors import InputError
from headpose_edge.model.format import Model

from ..classes import Classes
from ..datasets import Photo
from ..datasets.faces import FaceFinder, for_each_picture
from ..papers.methods import PoseStage, prepare, read_pose
from ..papers.options import Options

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """Yaw is None where the face was missed or the forest gave no answer."""

    photo: Photo
    yaw: float | None
    pitch: float | None
    eyes_closed: float | None = None


class Fold(NamedTuple):
    stage: PoseStage
    held_out: list[Photo]


def assign_folds(photos: Sequence[Photo], n_folds: int) -> np.ndarray:
    """Each photo's fold. People are dealt out in turn, in the order of their names."""
    people, person_of = np.unique([photo.subject for photo in photos], return_inverse=True)
    if len(people) < n_folds:
        raise InputError(f"{n_folds} folds need {n_folds} people, but there are {len(people)}")
    return person_of % n_folds


def train_folds(
    photos: Sequence[Photo], classes: Classes, options: Options, n_folds: int, seed: int
) -> list[Fold]:
    fold_of = assign_folds(photos, n_folds)
    fit = prepare(photos, classes, options, seed)
    folds = []
    for fold in range(n_folds):
        log.info("fold %d of %d", fold + 1, n_folds)
        folds.append(Fold(fit(fold_of != fold), list(compress(photos, fold_of == fold))))
    return folds


def run_folds(
    folds: Sequence[Fold], alter: Callable[[Photo, np.ndarray], np.ndarray] | None = None
) -> list[Outcome]:
    """Read each photo with the stage that never saw its person, after `alter` if given."""
    stages = {id(photo): fold.stage for fold in folds for photo in fold.held_out}

    def read(photo: Photo, picture: np.ndarray) -> Outcome:
        picture = alter(photo, picture) if alter else picture
        return Outcome(photo, *read_pose(stages[id(photo)], photo, picture))

    return for_each_picture(read, [photo for fold in folds for photo in fold.held_out], "testing")


def run_model(model: Model, photos: Sequence[Photo]) -> list[Outcome]:
    """Detect, align and read each photo, as a device would."""
    finder = FaceFinder(model)

    def read(photo: Photo, picture: np.ndarray) -> Outcome:
        face = finder.find(photo, picture)
        if face is None:
            return Outcome(photo, None, None)
        return Outcome(photo, face.yaw, face.pitch, face.eyes_closed)

    return for_each_picture(read, photos, "testing")
