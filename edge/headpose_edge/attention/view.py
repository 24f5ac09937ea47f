"""What the monitor needs of a frame: its shape, its lens, and whether the camera can see."""

import weakref
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

_CELLS = 24  # along each side
_SAMPLES = 4  # along each side of a cell; their mean is nearly free of sensor noise
_SIDE = _CELLS * _SAMPLES
_DARKEST = 32  # video black is 16
_LEAST_DETAIL = 20


class View(NamedTuple):
    width: int
    height: int
    fov: float  # degrees across
    obstruction: Callable[[], str | None]  # seldom asked, and only while the frame is current

    @classmethod
    def of(cls, pixels: np.ndarray, fov: float) -> Self:
        # A view may outlive its frame, and picamera2 cannot take back a buffer that is still held.
        current = weakref.proxy(pixels)
        return cls(pixels.shape[1], pixels.shape[0], fov, lambda: obstruction(current))


def obstruction(pixels: np.ndarray) -> str | None:
    """`dark`, `covered`, or None for a usable picture. It reads about 9,000 pixels."""
    rows, columns = (np.arange(_SIDE) * length // _SIDE for length in pixels.shape[:2])
    grey = pixels if pixels.ndim == 2 else pixels[:, :, min(1, pixels.shape[2] - 1)]  # green
    sparse = grey[rows][:, columns].reshape(_CELLS, _SAMPLES, _CELLS, _SAMPLES)
    cells = sparse.sum(1, np.int16).sum(2) // _SAMPLES**2
    if _nearly_largest(cells) < _DARKEST:
        return "dark"
    # Light through a finger or tape has gradients, but no edges.
    neighbours = cells[:-2, 1:-1] + cells[2:, 1:-1] + cells[1:-1, :-2] + cells[1:-1, 2:]
    detail = np.abs(neighbours - 4 * cells[1:-1, 1:-1])
    return "covered" if _nearly_largest(detail) < _LEAST_DETAIL else None


def _nearly_largest(values: np.ndarray) -> int:
    """The 95th percentile, so that one lamp or a chink of light does not count."""
    return int(np.sort(values, axis=None)[values.size * 95 // 100])
