from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from headpose_edge.sources import CameraSettings, open_source, usb
from support.watching import reach_state


@pytest.mark.parametrize("name", [987, "987", "/dev/video987", "/dev/v4l/by-id/none", "/dev/cab"])
def test_a_missing_usb_camera_is_waited_for(name):
    with open_source(CameraSettings(source=name)) as source:
        reach_state(source, "absent")
        assert source.live
        assert "plug it in" in source.problem


def test_a_frame_that_opencv_flattened_gets_its_shape_back(monkeypatch):
    picture = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    capture = Mock(
        read=lambda: (True, picture.reshape(1, -1)), get={cv2.CAP_PROP_FRAME_HEIGHT: 48.0}.get
    )
    monkeypatch.setattr(cv2, "VideoCapture", lambda: capture)
    assert np.array_equal(usb.UsbCamera("0", CameraSettings()).read().pixels, picture)
