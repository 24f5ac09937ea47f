"""Appended to the guest's picamera2/__init__.py, to fit it to libcamera's virtual camera.

Two files in /run stand in for the faults of a cable.
"""

from pathlib import Path

from picamera2 import Picamera2
from picamera2.allocators import LibcameraAllocator

_configure = Picamera2.configure
_list_cameras = Picamera2.global_camera_info
_hand_over_request = Picamera2.capture_request_


def _configure_with_planes(camera, configuration):
    camera.allocator = LibcameraAllocator(camera.camera)  # it needs one buffer for each plane
    _configure(camera, configuration)


def _list_unless_unplugged():
    cameras = _list_cameras()
    return [] if Path("/run/unplugged").exists() else cameras


def _hand_over_unless_loose(camera):
    return (False, None) if Path("/run/loose-cable").exists() else _hand_over_request(camera)


Picamera2.configure = _configure_with_planes
Picamera2.global_camera_info = staticmethod(_list_unless_unplugged)
Picamera2.capture_request_ = _hand_over_unless_loose
# It has no raw stream; these are the answers for a USB camera, which has none either.
Picamera2._get_raw_modes = lambda camera: [{"format": "NV12", "size": (640, 480)}]
Picamera2.sensor_modes = [{"format": "NV12"}]
