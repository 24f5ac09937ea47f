from math import cos, radians, sin

import numpy as np
import pytest

from headpose_edge.errors import InputError
from headpose_edge.vision.sampling import as_raster, crop, shrink

RANDOM = np.random.default_rng(0)
BGR = RANDOM.integers(0, 256, (90, 130, 3), np.uint8)
GREY = BGR[..., 0].copy()


def plain_blocks(frame, factor):
    grey = frame.astype(int) @ (2, 9, 5) if frame.ndim == 3 else frame.astype(int) * 16
    rows, columns = np.array(grey.shape) // factor
    blocks = grey[: rows * factor, : columns * factor].reshape(rows, factor, columns, factor)
    taps = [factor // 8, 3 * factor // 8, factor - 1 - 3 * factor // 8, factor - 1 - factor // 8]
    return (blocks[:, taps][..., taps].sum(axis=(1, 3)) + 128) // 256


def plain_blend(blocks, x, y):
    """x and y are in 128ths of a block."""
    x, y = np.clip(x, 0, 128 * (blocks.shape[1] - 1)), np.clip(y, 0, 128 * (len(blocks) - 1))
    (left, across), (top, down) = divmod(x, 128), divmod(y, 128)
    corners = np.pad(blocks, (0, 1))[top : top + 2, left : left + 2]
    return ([128 - down, down] @ corners @ [128 - across, across] + 8192) // 16384


@pytest.mark.parametrize("frame", [GREY, BGR], ids=["grey", "bgr"])
@pytest.mark.parametrize("step", [0.8, 1, 2.5, 3, 9.1])
def test_shrink_equals_its_plain_twin(frame, step):
    factor = max(int(step), 1)
    blocks, small = plain_blocks(frame, factor), shrink(as_raster(frame), step, 2)
    assert small.shape == (int(90 / step) + 4, int(130 / step) + 4)
    for row, column in RANDOM.integers(small.shape, size=(200, 2)).tolist():
        x, y = (int(128 * ((i - 1.5) * (step / factor) - 0.5)) for i in (column, row))
        assert small[row, column] == plain_blend(blocks, x, y)


@pytest.mark.parametrize("frame", [GREY, BGR], ids=["grey", "bgr"])
@pytest.mark.parametrize(
    "place", [(60, 40, 12, 0), (61.3, 44.6, 55, 25), (3, 88, 70, -80), (-500, 900, 40, 10)]
)
def test_crop_matches_plain_sampling(frame, place):
    x, y, size, lean = place
    step = size / 16
    factor, patch = max(int(step), 1), crop(frame, *place, 16)
    blocks = plain_blocks(frame, factor)
    dx, dy = step * cos(radians(lean)), step * sin(radians(lean))
    for row, column in np.ndindex(16, 16):
        u = (x + (column - 7.5) * dx - (row - 7.5) * dy) / factor - 0.5
        v = (y + (column - 7.5) * dy + (row - 7.5) * dx) / factor - 0.5
        # The kernel steps in fixed point, which can land a 128th of a pixel away.
        assert abs(int(patch[row, column]) - plain_blend(blocks, int(128 * u), int(128 * v))) <= 3


def test_a_crop_at_the_frames_own_scale_is_a_slice():
    assert (crop(GREY, 40, 30, 20, 0, 20) == GREY[20:40, 30:50]).all()


@pytest.mark.parametrize(
    "view", [GREY[:, :100], BGR[5:, 7:90], BGR[::-1], BGR[:, ::2], GREY.T, BGR[..., ::-1]]
)
def test_any_view_reads_as_its_copy(view):
    assert (crop(view, 40, 50, 90, 9, 24) == crop(view.copy(), 40, 50, 90, 9, 24)).all()


def test_padded_rows_are_not_copied():
    assert np.shares_memory(as_raster(GREY[:, :100]).data, GREY)


@pytest.mark.parametrize(
    "frame", [None, GREY.astype(float), GREY[0], GREY[:0], BGR[..., :2], np.zeros((1, 20000), "u1")]
)
def test_what_is_not_a_frame_is_refused(frame):
    with pytest.raises(InputError, match="a frame"):
        as_raster(frame)
