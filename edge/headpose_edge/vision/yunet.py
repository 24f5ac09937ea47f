"""Proposing places with YuNet, which finds smaller faces and crowds at many times the cost."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ..errors import ModelError
from ..sources.pictures import silence_opencv
from .sampling import Raster, shrink
from .search import NO_PROPOSALS, Proposals
from .settings import VisionSettings

_REDUCED_FACE = 24  # pixels that the smallest wanted face is reduced to
_LEAST_SCORE = 0.5
_EVERY_PLACE = 10_000
_BOX_OVER_HEIGHT = 0.95


class YunetSearch:
    def __init__(self, settings: VisionSettings) -> None:
        self._settings = settings
        path = Path(str(settings.yunet))
        if not path.is_file():
            raise ModelError(f"YuNet model {path}: no such file")
        silence_opencv()
        try:
            self._network = cv2.FaceDetectorYN.create(str(path), "", (64, 64), _LEAST_SCORE)
            self._network.detect(np.zeros((64, 64, 3), np.uint8))
        except cv2.error as error:
            raise ModelError(f"YuNet model {path}: OpenCV cannot run it") from error

    def plan(self, raster: Raster) -> list[list[float]]:
        """One part, since YuNet looks for all sizes at once."""
        return [[self._settings.min_face * min(raster.width, raster.height)]]

    def propose(self, raster: Raster, parts: Sequence[list[float]]) -> Proposals:
        step = max(parts[0][0] / _REDUCED_FACE, 1.0)
        grey = shrink(raster, step)
        if min(grey.shape) < 8:
            return NO_PROPOSALS
        self._network.setInputSize(grey.shape[::-1])
        faces = self._network.detect(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))[1]
        if faces is None:
            return NO_PROPOSALS
        x, y, width, height = faces[:, :4].T.astype(np.float64) * step
        sizes = np.maximum(width, height) * _BOX_OVER_HEIGHT
        places = np.column_stack([x + width / 2, y + height / 2, sizes, np.zeros(len(sizes))])
        largest = 1.25 * self._settings.max_face * min(raster.width, raster.height)
        return Proposals(places[sizes < largest], patience=_EVERY_PLACE)
