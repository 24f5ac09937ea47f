"""One way to train a pose stage and to read a face with it, whatever the method."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from headpose_edge.errors import InputError
from headpose_edge.model.stage import ClassStage
from headpose_edge.vision.reading import read_angles
from headpose_edge.vision.rotation import from_facing, to_facing
from headpose_edge.vision.sampling import crop

from ..classes import Classes, nearest_class
from ..datasets import Photo
from .augment import place_of
from .options import BprlOptions, MblbpOptions, Options

if TYPE_CHECKING:
    from headpose_edge.model.refined import RefinedForest

PoseStage: TypeAlias = "RefinedForest | ClassStage"


def prepare(
    photos: Sequence[Photo], classes: Classes, options: Options, seed: int
) -> Callable[[np.ndarray], PoseStage]:
    """Do the work that all folds share. The result trains on a mask of the photos."""
    # Each learner is imported on use, because that compiles its kernels.
    if isinstance(options, MblbpOptions):
        from .mblbp import MblbpLearner

        _require_two_classes(photos, classes)
        return MblbpLearner(photos, classes, options, seed).fit
    if isinstance(options, BprlOptions):
        from .bprl import BprlLearner

        _require_two_classes(photos, classes)
        return BprlLearner(photos, classes, options, seed).fit
    from ..refined.recipe import fit_pose_stage

    upright = [_assume_upright(photo) if photo.roll is None else photo for photo in photos]
    return lambda chosen: fit_pose_stage(
        list(compress(upright, chosen)), seed=seed, samples=options.samples
    )


def read_pose(
    stage: PoseStage, photo: Photo, picture: np.ndarray
) -> tuple[float | None, float | None]:
    """Yaw and pitch from the photo's own box, with no detector or aligner."""
    if isinstance(stage, ClassStage):
        return stage.classify(crop(picture, *place_of(photo), stage.side))[:2]
    assert photo.box is not None
    return read_angles(stage, picture, photo.box)[:2]


def _assume_upright(photo: Photo) -> Photo:
    """A roll of zero would say that a raised profile leans far over, and turn its crop."""
    facing_x, facing_y, _ = to_facing(photo.yaw, photo.pitch or 0.0, 0.0)
    return replace(photo, roll=from_facing(facing_x, facing_y, 0.0)[2])


def _require_two_classes(photos: Sequence[Photo], classes: Classes) -> None:
    labels = np.unique(nearest_class(classes.yaw, np.array([photo.yaw for photo in photos])))
    if len(labels) < 2:
        raise InputError(
            f"every photo is in the class at {classes.yaw[labels[0]]:g}°; "
            "add other poses, or choose closer --classes"
        )
    if classes.pitch and all(photo.pitch is None for photo in photos):
        raise InputError("--pitch-classes needs photos with a pitch")
