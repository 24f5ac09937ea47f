"""USB cameras, through OpenCV."""

import os
import sys
import time
from pathlib import Path

from .live import Camera, Fault
from .pictures import cv2, silence_opencv
from .settings import CameraSettings
from .source import Frame

TIMEOUT_SECONDS = 5  # some webcams take seconds over their first frame


class UsbCamera(Camera):
    def __init__(self, device: str, settings: CameraSettings) -> None:
        """`device` is a path or a number."""
        silence_opencv()
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(TIMEOUT_SECONDS))
        if device.isdecimal() and sys.platform == "linux":
            device = f"/dev/video{int(device)}"
        self._device = int(device) if device.isdecimal() else Path(device)
        self._settings = settings
        self._capture = cv2.VideoCapture()
        self._delivered = False
        self.name = f"camera {device}"

    def open(self) -> None:
        capture, device = self._capture, self._device
        if isinstance(device, Path):
            capture.open(str(device), cv2.CAP_V4L2)
        else:
            capture.open(device, cv2.CAP_ANY)
        if not capture.isOpened():
            raise self._fault()
        width = self._settings.width
        height = self._settings.height or width * 3 // 4
        if width * height > 640 * 480:  # USB 2 carries no more than this uncompressed at 30 fps
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        capture.set(cv2.CAP_PROP_FPS, self._settings.fps)

    def read(self) -> Frame:
        delivered, pixels = self._capture.read()
        if not delivered:
            raise self._fault()
        self._delivered = True
        if len(pixels) == 1:  # OpenCV 4.11 gives a BGR camera's frame as a single row
            pixels = pixels.reshape(int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)), -1, 3)
        return Frame(pixels, time.monotonic())

    def close(self) -> None:
        self._delivered = False
        self._capture.release()

    def _fault(self) -> Fault:
        # OpenCV gives no reason, so ask the device file.
        device = self._device
        if isinstance(device, int):
            return Fault("absent", "not found; plug it in, and allow this program to use it")
        if not device.exists():
            return Fault("absent", "not found; plug it in, or find its name in /dev/v4l/by-id")
        if not os.access(device, os.R_OK | os.W_OK):
            return Fault("absent", "permission denied; add this user to the group video")
        if self._delivered:
            return Fault("frozen", "frames have stopped; check its cable and power")
        return Fault(
            "busy",
            f"in use, or not a USB camera; `sudo fuser -v {device}` names its user, "
            "and a ribbon camera is the source picamera",
        )
