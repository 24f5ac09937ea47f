"""The steps from a frame to faces that the estimator and the tracker share."""

from collections.abc import Sequence
from math import dist, exp
from pathlib import Path
from time import perf_counter

import numpy as np

from ..face import Face
from ..model.format import Model, load_model
from ..model.stage import ClassStage
from .classes import PoseClasses
from .reading import FACE, FACING_X, FACING_Y, SIZE, TRUST, Reading, X, Y, read_one
from .rotation import face_offset, from_swing
from .sampling import Raster, cut_patches
from .search import CascadeSearch
from .settings import VisionSettings

# Log odds of a face, chosen on validation photos: what each pass of the aligner must reach,
# and what the pose stage must reach after them.
_ALIGNER_FLOORS = (-3.0, -2.0)
_ALIGNER_ALONE_FLOOR = 4.0
_POSE_FLOOR = 3.5
_SECOND_LOOK = 3.0  # a first reading this far below the floor gets no second
_SURE_MARGIN = 5.0  # a face this far above the floor in merit is not read again from other places
_SMALLEST_FACE = 12  # pixels
_OWN = 0.45  # face sizes around a centre in which no other face can be
_FURTHER_PATIENCE = 0.28  # the share of a search's patience that is left once a face is known


class Pipeline:
    def __init__(
        self, model: Model | Path | str | None = None, settings: VisionSettings | None = None
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        self.settings = settings or VisionSettings()
        self.stage_seconds = {"search": 0.0, "align": 0.0, "pose": 0.0}
        pose = self.model.pose
        self.classes, self._floor = PoseClasses(), _POSE_FLOOR
        if isinstance(pose, ClassStage):
            self.classes = PoseClasses((pose.yaw_centres / 10).tolist())
            self._floor = _ALIGNER_ALONE_FLOOR
        if self.settings.yunet is None:
            self._search = CascadeSearch(self.model.detector, self.settings)
        else:
            from .yunet import YunetSearch

            self._search = YunetSearch(self.settings)  # type: ignore[assignment]

    def _find(
        self,
        raster: Raster,
        parts: Sequence[list[float]],
        known: Sequence[Reading] = (),
        effort: float = 1.0,
    ) -> list[Reading]:
        """Search for faces other than the `known`, and read the pose of each."""
        start = perf_counter()
        places, patience = self._search.propose(raster, parts)
        found = self._examine(raster, places.tolist(), known, effort * patience)
        heads = list(known)
        for reading in sorted(found, key=_merit, reverse=True):
            if is_another_head(reading, heads):
                heads.append(reading)
        self.stage_seconds["search"] += perf_counter() - start
        found = sorted(heads[len(known) :], key=lambda reading: -reading[SIZE])
        return found[: self.settings.max_faces - len(known)]

    def _examine(
        self, raster: Raster, places: list[Reading], known: Sequence[Reading], patience: float
    ) -> list[Reading]:
        """Try the places in turn until too many in a row fail. One head may be read twice."""
        found, sure, misses = [], list(known), 0
        for place in places:
            if misses >= patience * (_FURTHER_PATIENCE if sure else 1):
                break
            if not is_apart(place, sure):
                continue
            aligned = self._align(raster, place, sure)
            if reading := aligned and self._confirm(raster, aligned):
                found.append(reading)
                if _merit(reading) > self._floor + _SURE_MARGIN:
                    sure.append(reading)
            misses = 0 if reading else misses + 1
        return found

    def _align(self, raster: Raster, place: Reading, others: Sequence[Reading]) -> Reading | None:
        for floor in _ALIGNER_FLOORS:
            place = read_one(self.model.aligner, raster, place)
            if place[FACE] < floor or not is_apart(place, others):
                return None
        return place

    def _confirm(self, raster: Raster, place: Reading) -> Reading | None:
        reading = self._read_pose(raster, place)
        if reading[FACE] < self._floor - _SECOND_LOOK:
            return None
        reading = self._read_pose(raster, reading, mirror=True)
        return reading if reading[FACE] > self._floor and is_plausible(reading, raster) else None

    def _read_pose(self, raster: Raster, place: Reading, mirror: bool = False) -> Reading:
        """A stage that knows only classes cannot place or verify a face, so the aligner does."""
        pose = self.model.pose
        stage = self.model.aligner if isinstance(pose, ClassStage) else pose
        return read_one(stage, raster, place, mirror)

    def _describe(self, raster: Raster, reading: Reading, face_id: int) -> Face:
        x, y, size, lean, facing_x, facing_y, face_odds, trust_odds = reading
        yaw, pitch, roll = from_swing(facing_x, facing_y, lean)
        yaw = min(max(yaw, -90.0), 90.0)
        right, down = face_offset(yaw, pitch)
        x, y = x - right * size, y - down * size
        box = (round(x - size / 2), round(y - size / 2), round(size), round(size))
        stage = self.model.pose
        if not isinstance(stage, ClassStage):
            confidence = 1 / ((1 + exp(-face_odds)) * (1 + exp(-trust_odds)))
            return Face(box, yaw, pitch, roll, self.classes.name(yaw), confidence, face_id)
        patch = np.empty((1, stage.side, stage.side), np.uint8)
        cut_patches(*raster, np.array([[x, y, size, roll]]), 1.0, patch)
        verdict = stage.classify(patch[0])
        pose = self.classes.name(verdict.yaw)
        return Face(box, verdict.yaw, verdict.pitch, None, pose, verdict.confidence, face_id)


def _merit(reading: Reading) -> float:
    """An ear or a hairline can look like a face, but seldom like one whose pose is clear."""
    return reading[FACE] + reading[TRUST]


def is_another_head(reading: Reading, faces: Sequence[Reading]) -> bool:
    """Whether this is more than a part of one of these faces, or another view of its head."""
    return all(
        is_apart(reading, [face])
        and is_apart(face, [reading])
        and dist(_head_centre(reading), _head_centre(face)) > _OWN * max(reading[SIZE], face[SIZE])
        for face in faces
    )


def _head_centre(reading: Reading) -> tuple[float, float]:
    right, down = face_offset(reading[FACING_X], reading[FACING_Y])
    return reading[X] - right * reading[SIZE], reading[Y] - down * reading[SIZE]


def is_plausible(reading: Reading, raster: Raster) -> bool:
    return (
        0 < reading[X] < raster.width
        and 0 < reading[Y] < raster.height
        and _SMALLEST_FACE < reading[SIZE] < 2 * max(raster.width, raster.height)
    )


def is_apart(place: Reading, faces: Sequence[Reading]) -> bool:
    """Whether the place's centre lies outside all of these faces."""
    return all(
        max(abs(place[X] - face[X]), abs(place[Y] - face[Y])) > _OWN * face[SIZE] for face in faces
    )
