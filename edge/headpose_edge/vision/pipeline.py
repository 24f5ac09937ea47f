"""The steps from a frame to faces that the estimator and the tracker share."""

from collections.abc import Sequence
from math import exp
from pathlib import Path
from time import perf_counter

import numpy as np

from ..classes import PoseClasses
from ..face import Face
from ..model.format import Model, load_model
from ..model.stage import ClassStage
from ..rotation import face_offset, from_swing
from .reading import FACE, SIZE, X, Y, read
from .sampling import Raster, cut_patches
from .search import CascadeSearch
from .settings import VisionSettings

Reading = list[float]

# Log odds of a face, chosen on validation photos: what each pass of the aligner must reach,
# and what the pose stage must reach after them.
_ALIGNER_FLOORS = (-2.0, 0.0)
_ALIGNER_ALONE_FLOOR = 4.0
_POSE_FLOOR = 4.5
_SECOND_LOOK = 3.0  # a first reading this far below the floor gets no second
_SMALLEST_FACE = 12  # pixels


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
        self, raster: Raster, parts: Sequence[list[float]], known: Sequence[Reading] = ()
    ) -> list[Reading]:
        """Search for faces other than the `known`, and read the pose of each."""
        start = perf_counter()
        places = self._search.propose(raster, parts)
        if known:
            places = places[[is_apart(place, known) for place in places.tolist()]]
        for floor in _ALIGNER_FLOORS:
            if len(places):
                places = read(self.model.aligner, raster, places)
                places = places[places[:, FACE] > floor]
        found: list[Reading] = []
        for place in sorted(places.tolist(), key=lambda place: -place[FACE]):
            if is_apart(place, [*known, *found]) and (reading := self._confirm(raster, place)):
                # A supposed face inside this one was only an eye or a mouth.
                found = [other for other in found if is_apart(other, [reading])]
                found.append(reading)
        self.stage_seconds["search"] += perf_counter() - start
        found.sort(key=lambda reading: -reading[SIZE])
        found = [reading for reading in found if is_apart(reading, known)]
        return found[: self.settings.max_faces - len(known)]

    def _confirm(self, raster: Raster, place: Reading) -> Reading | None:
        reading = self._read_pose(raster, np.array([place]))[0]
        if reading[FACE] < self._floor - _SECOND_LOOK:
            return None
        reading = self._read_pose(raster, np.array([reading]), mirror=True)[0]
        return reading if reading[FACE] > self._floor and is_plausible(reading, raster) else None

    def _read_pose(self, raster: Raster, places: np.ndarray, mirror: bool = False) -> list[Reading]:
        """A stage that knows only classes cannot place or verify a face, so the aligner does."""
        pose = self.model.pose
        stage = self.model.aligner if isinstance(pose, ClassStage) else pose
        return read(stage, raster, places, mirror).tolist()

    def _describe(self, raster: Raster, reading: Reading, face_id: int) -> Face:
        x, y, size, lean, facing_x, facing_y, face_odds, trust_odds = reading
        yaw, pitch, roll = from_swing(facing_x, facing_y, lean)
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


def is_plausible(reading: Reading, raster: Raster) -> bool:
    return (
        0 < reading[X] < raster.width
        and 0 < reading[Y] < raster.height
        and _SMALLEST_FACE < reading[SIZE] < 2 * max(raster.width, raster.height)
    )


def is_apart(place: Reading, faces: Sequence[Reading]) -> bool:
    """Whether the place's centre lies outside all of these faces."""
    return all(
        max(abs(place[X] - face[X]), abs(place[Y] - face[Y])) > 0.45 * face[SIZE] for face in faces
    )
