"""Head pose in single pictures."""

import numpy as np

from ..face import Face
from .pipeline import Pipeline
from .sampling import as_raster


class Estimator(Pipeline):
    """`model` is a path, "default", "mblbp" or a loaded model."""

    def estimate(self, frame: np.ndarray) -> list[Face]:
        """The faces in a uint8 grey or BGR picture, largest first, with ids from 1."""
        raster = as_raster(frame)
        readings = self._find(raster, self._search.plan(raster))
        return [self._describe(raster, reading, i) for i, reading in enumerate(readings, 1)]
