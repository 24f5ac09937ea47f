"""Grey patches cut from a frame. Only the pixels that a patch needs are read or converted."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..errors import InputError
from ..face import MAX_SIDE
from ..kernels.loader import kernels


class Raster(NamedTuple):
    """A frame as the kernels take it: flat bytes, with rows `stride` apart."""

    data: np.ndarray
    width: int
    height: int
    stride: int
    channels: int
    reduction: int = 1  # the frame's pixels across one of these; places are always in the frame's


def as_raster(frame: np.ndarray) -> Raster:
    """Check a grey or BGR frame. Padded rows, as a camera's buffer has, are not copied."""
    if not isinstance(frame, np.ndarray):
        raise InputError(f"a frame must be a numpy array, not {type(frame).__name__}")
    shape = frame.shape
    if frame.dtype != np.uint8 or len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(f"a frame must be uint8 grey or BGR, not {frame.dtype} of shape {shape}")
    height, width = shape[:2]
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise InputError(f"a frame's sides must be 1 to {MAX_SIDE} pixels, not {width}×{height}")
    channels = shape[2] if len(shape) == 3 else 1
    row = width * channels
    if not frame.flags.c_contiguous and frame.strides[0] > row and frame[0].flags.c_contiguous:
        stride = frame.strides[0]
        data = as_strided(frame, ((height - 1) * stride + row,), (1,))
        return Raster(data, width, height, stride, channels)
    return Raster(frame.ravel(), width, height, row, channels)


def crop(frame: np.ndarray, x: float, y: float, size: float, lean: float, side: int) -> np.ndarray:
    """The square of `size` around (x, y), as side×side grey, undoing a clockwise `lean`."""
    return cut_patches(as_raster(frame), np.array([[x, y, size, lean]], np.float64), 1.0, side)[0]


def cut_patches(raster: Raster, places: np.ndarray, reach: float, side: int) -> np.ndarray:
    """Grey patches, shape (places, side, side), each `reach` times its place's size across.

    A place is a row that begins with centre x, centre y, size and lean.
    """
    return kernels.cut_patches(*raster, places, reach, side)


def shrink(raster: Raster, step: float, margin: int = 0) -> np.ndarray:
    """The whole frame in grey at `step` pixels to one, its edge repeated for `margin` more."""
    return kernels.shrink(*raster[:5], step / raster.reduction, margin)


def reduce(raster: Raster, factor: int) -> Raster:
    """A small grey copy of a frame, from which coarse patches are cut faster."""
    return as_raster(shrink(raster, factor))._replace(reduction=factor)
