"""Head pose in single pictures."""

import numpy as np

from ..face import Face
from ..model.stage import ClassStage
from .pipeline import Pipeline
from .reading import LEAN, SIZE, TRUST, Reading, read
from .sampling import Raster, as_raster

_DOUBTFUL = 4.5  # log odds that the direction is right
_NUDGES = np.array([(0.02, 0.02, 0), (-0.02, -0.02, 0.03), (0.02, -0.02, -0.03)])  # x, y and size


class Estimator(Pipeline):
    """`model` is a path, "default", "mblbp" or a loaded model."""

    def estimate(self, frame: np.ndarray) -> list[Face]:
        """The faces in a uint8 grey or BGR picture, largest first, with ids from 1."""
        raster = as_raster(frame)
        found = self._find(raster, self._search.plan(raster))
        readings = sorted((self._steady(raster, each) for each in found), key=lambda r: -r[SIZE])
        return [self._describe(raster, reading, i) for i, reading in enumerate(readings, 1)]

    def _steady(self, raster: Raster, reading: Reading) -> Reading:
        """Average a doubtful face over nearby places, as a tracker does over frames."""
        stage = self.model.pose
        if reading[TRUST] > _DOUBTFUL or isinstance(stage, ClassStage):
            return reading
        places = np.tile(reading, (len(_NUDGES), 1))
        places[:, :LEAN] += _NUDGES * reading[SIZE]
        return np.mean([reading, *read(stage, raster, places, mirror=True)], axis=0).tolist()
