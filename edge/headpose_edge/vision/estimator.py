"""Head pose in single pictures."""

import numpy as np

from ..face import Face
from .pipeline import Pipeline
from .sampling import as_raster

# Log odds of a face, chosen on validation photos. A stream asks more, as clutter gets many tries.
_FLOOR = 3.0


class Estimator(Pipeline):
    """`model` is a path, a bundled model's name or a loaded model."""

    _leeway = 1.6  # a face is judged by its average over nearby places

    def estimate(self, frame: np.ndarray) -> list[Face]:
        """The faces in a uint8 grey or BGR picture, largest first, with ids from 1."""
        raster = as_raster(frame)
        found = self._find(raster, self._search.plan(raster))
        readings = [r for each in found if (r := self._pose.steady(raster, each)).face > _FLOOR]
        return [
            self._pose.describe(raster, reading, number, self._read_eyes(raster, reading, True))
            for number, reading in enumerate(sorted(readings, key=lambda each: -each.size), 1)
        ]
