"""Head pose in single pictures."""

import numpy as np

from ..face import Face
from .pipeline import Pipeline
from .sampling import as_raster


class Estimator(Pipeline):
    """`model` is a path, a bundled model's name or a loaded model."""

    def estimate(self, frame: np.ndarray) -> list[Face]:
        """The faces in a uint8 grey or BGR picture, largest first, with ids from 1."""
        raster = as_raster(frame)
        found = self._find(raster, self._search.plan(raster))
        readings = [self._pose.steady(raster, reading) for reading in found]
        readings.sort(key=lambda reading: -reading.size)
        return [self._pose.describe(raster, reading, i) for i, reading in enumerate(readings, 1)]
