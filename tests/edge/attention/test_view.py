import mmap

import numpy as np

from headpose_edge.attention import View


def test_a_view_that_is_kept_does_not_hold_the_cameras_buffer():
    with mmap.mmap(-1, 120 * 160) as buffer:  # closing it raises while an array is on it
        pixels = np.frombuffer(buffer, np.uint8).reshape(120, 160)
        view = View.of(pixels, 65)
        assert view.obstruction() == "dark"
        del pixels
    assert view[:2] == (160, 120)
