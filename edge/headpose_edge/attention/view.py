"""Telling a dark or covered camera from an empty scene."""

import cv2
import numpy as np

_CELLS = 24  # along each side
_SAMPLES = 4  # along each side of a cell; their mean is nearly free of sensor noise
_DARKEST = 32  # video black is 16
_LEAST_DETAIL = 20


def obstruction(pixels: np.ndarray) -> str | None:
    """`dark`, `covered`, or None for a usable picture. It reads about 9,000 pixels."""
    side = _CELLS * _SAMPLES
    sparse = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_NEAREST)
    cells = cv2.resize(sparse, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    if cells.ndim == 3:
        cells = cv2.cvtColor(cells, cv2.COLOR_BGR2GRAY)
    if _nearly_largest(cells) < _DARKEST:
        return "dark"
    # Light through a finger or tape has gradients, but no edges.
    detail = np.abs(cv2.Laplacian(cells, cv2.CV_16S)[1:-1, 1:-1])
    return "covered" if _nearly_largest(detail) < _LEAST_DETAIL else None


def _nearly_largest(values: np.ndarray) -> int:
    """The 95th percentile, so that one lamp or a chink of light does not count."""
    return int(np.sort(values, axis=None)[values.size * 95 // 100])
