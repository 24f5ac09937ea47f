"""Reading a face's pose, with a stage that knows angles or one that knows only classes."""

from math import exp

import numpy as np

from ..face import Face
from ..model.format import Model
from ..model.refined import RefinedForest
from ..model.stage import ClassStage
from .classes import PoseClasses
from .reading import FACE, SIZE, Place, Reading, read
from .rotation import face_offset, from_facing
from .sampling import Raster, cut_patches

_SMALL = 32  # pixels
_HOPELESS, _CLEAR = -3.0, 6.5  # log odds of a face
_SHIFT_GAIN, _GROWTH_GAIN = 1.3, 2.0
# x, y and size in face sizes, and lean in degrees.
NUDGES = np.array([(0.025, 0.02, 0, 3), (-0.025, -0.02, 0.04, 0), (0.01, -0.01, -0.04, -3)])


class PoseReader:
    """Places, verifies and describes a face with a refined pose stage."""

    floor = 3.5  # log odds of a face at which one counts as found; chosen on validation photos

    def __init__(self, stage: RefinedForest) -> None:
        self._stage = stage
        self.classes = PoseClasses()

    def read(self, raster: Raster, place: Place | Reading, mirror: bool = False) -> Reading:
        return Reading._make(self._read(raster, np.array([place]), mirror).tolist()[0])

    def step(self, raster: Raster, place: Reading, mirror: bool = False) -> Reading:
        """A reading whose correction of the place is enlarged, as the stage's own are timid."""
        x, y, size, lean, *rest = self.read(raster, place, mirror)
        return Reading(
            place.x + _SHIFT_GAIN * (x - place.x),
            place.y + _SHIFT_GAIN * (y - place.y),
            place.size * (size / place.size) ** _GROWTH_GAIN,
            lean,
            *rest,
        )

    def _read(self, raster: Raster, places: np.ndarray, mirror: bool) -> np.ndarray:
        """Grain is as large as a small face's features, so a doubtful one is also tried blurred."""
        rows = read(self._stage, raster, places, mirror)
        if places[0, SIZE] < _SMALL and _HOPELESS < rows[:, FACE].mean() < _CLEAR:
            blurred = read(self._stage, raster, places, mirror, smooth=True)
            return max(rows, blurred, key=lambda each: each[:, FACE].sum())
        return rows

    def is_found(self, reading: Reading) -> bool:
        return reading.face > self.floor

    def is_clear(self, reading: Reading) -> bool:
        return reading.face > _CLEAR

    def read_beside(self, raster: Raster, reading: Reading, nudges: slice) -> np.ndarray:
        """Readings from slightly wrong places. A face bears those, and clutter seldom does."""
        x, y, size, lean = reading[:4]
        places = (x, y, size, lean) + NUDGES[nudges] * (size, size, size, 1)
        return self._read(raster, places, mirror=True)

    def steady(self, raster: Raster, reading: Reading) -> Reading:
        """Settle on a face and average it over nearby places, as a tracker does over frames."""
        reading = self.step(raster, reading, mirror=True)
        others = self.read_beside(raster, reading, slice(None))
        return Reading._make(np.mean([reading, *others], axis=0).tolist())

    def describe(self, raster: Raster, reading: Reading, face_id: int, eyes: float | None) -> Face:
        head, yaw, pitch = _locate_head(reading)
        confidence = 1 / ((1 + exp(-reading.face)) * (1 + exp(-reading.trust)))
        return Face(
            _box(head), yaw, pitch, head.lean, self.classes.name(yaw), confidence, face_id, eyes
        )


class ClassReader(PoseReader):
    """A stage that knows only classes cannot place or verify a face, so the aligner does."""

    floor = 3.0

    def __init__(self, aligner: RefinedForest, classifier: ClassStage) -> None:
        super().__init__(aligner)
        self._classifier = classifier
        self.classes = PoseClasses((classifier.yaw_centres / 10).tolist())

    def step(self, raster: Raster, place: Reading, mirror: bool = False) -> Reading:
        """The aligner learns from large misplacements, so its corrections are whole."""
        return self.read(raster, place, mirror)

    def describe(self, raster: Raster, reading: Reading, face_id: int, eyes: float | None) -> Face:
        head, _, _ = _locate_head(reading)
        patch = cut_patches(raster, np.array([head]), 1.0, self._classifier.side)[0]
        yaw, pitch, confidence = self._classifier.classify(patch)
        return Face(_box(head), yaw, pitch, None, self.classes.name(yaw), confidence, face_id, eyes)


def pose_reader(model: Model) -> PoseReader:
    if isinstance(model.pose, ClassStage):
        return ClassReader(model.aligner, model.pose)
    return PoseReader(model.pose)


def _locate_head(reading: Reading) -> tuple[Place, float, float]:
    """The place of the face's box, which leans by the head's roll; then yaw and pitch."""
    yaw, pitch, roll = from_facing(reading.facing_x, reading.facing_y, reading.lean)
    yaw = min(max(yaw, -90.0), 90.0)
    right, down = face_offset(yaw, pitch)
    size = reading.size
    return Place(reading.x - right * size, reading.y - down * size, size, roll), yaw, pitch


def _box(head: Place) -> tuple[int, int, int, int]:
    x, y, size, _ = head
    return round(x - size / 2), round(y - size / 2), round(size), round(size)
