"""USB cameras and network streams, through OpenCV."""

import os
import re
import sys
import time
from abc import abstractmethod
from pathlib import Path
from urllib.parse import quote

import cv2

from ..errors import InputError
from ..system import systemd
from ..system.passwords import read_password
from .live import Camera, Fault
from .settings import CameraSettings
from .source import Frame

OPEN_TIMEOUT_SECONDS = 10  # a stream opens at its next key frame
READ_TIMEOUT_SECONDS = 3
USB_TIMEOUT_SECONDS = 5  # some webcams take seconds over their first frame
SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "rtp", "srt", "tcp", "udp")


class _Capture(Camera):
    def __init__(self) -> None:
        self._capture = cv2.VideoCapture()
        self._delivered = False

    @abstractmethod
    def _fault(self) -> Fault: ...

    def _open(self, target: int | str, backend: int, options: list[int]) -> None:
        if not self._capture.open(target, backend, options):
            raise self._fault()

    def read(self) -> Frame:
        delivered, pixels = self._capture.read()
        if not delivered:
            raise self._fault()
        self._delivered = True
        return Frame(pixels, time.monotonic())

    def close(self) -> None:
        self._delivered = False
        self._capture.release()


class UsbCamera(_Capture):
    def __init__(self, device: int | Path, settings: CameraSettings) -> None:
        super().__init__()
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(USB_TIMEOUT_SECONDS))
        if isinstance(device, int) and sys.platform == "linux":
            device = Path(f"/dev/video{device}")
        self._device = device
        self._settings = settings
        self.name = f"camera {device}"

    def open(self) -> None:
        if isinstance(self._device, Path):
            self._open(str(self._device), cv2.CAP_V4L2, [])
        else:
            self._open(self._device, cv2.CAP_ANY, [])
        width = self._settings.width
        height = self._settings.height or width * 3 // 4
        if width * height > 640 * 480:  # USB 2 carries no more than this uncompressed at 30 fps
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        self._capture.set(cv2.CAP_PROP_FPS, self._settings.fps)

    def read(self) -> Frame:
        frame = super().read()
        if len(frame.pixels) == 1:  # OpenCV 4.11 gives a BGR camera's frame as a single row
            height = int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
            frame.pixels = frame.pixels.reshape(height, -1, 3)
        return frame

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


class Stream(_Capture):
    def __init__(self, url: str, settings: CameraSettings) -> None:
        super().__init__()
        scheme, rest = url.strip().split("://", 1)
        scheme = scheme.lower()
        if scheme not in SCHEMES:
            raise InputError(f"a stream URL starts with one of {', '.join(SCHEMES)}")
        self.name = f"{scheme}://{_host_only(rest)}"
        if settings.password_file is not None:
            rest = _with_password(rest, settings.password_file)
        self._url = f"{scheme}://{rest}"

    def open(self) -> None:
        # Over UDP, lost packets smear the picture. One decoder thread, as each holds a frame back.
        os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp")
        options = [
            *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, OPEN_TIMEOUT_SECONDS * 1000),
            *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, READ_TIMEOUT_SECONDS * 1000),
            *(cv2.CAP_PROP_N_THREADS, 1),
        ]
        self._open(self._url, cv2.CAP_FFMPEG, options)

    def _fault(self) -> Fault:
        if self._delivered:
            return Fault("frozen", "frames have stopped; check the network and the camera's power")
        return Fault("absent", "no video; check the address, the password and the network")


def _host_only(rest: str) -> str:
    """Cameras take secrets before the host, in the path and in the query, so show none of them."""
    authority = re.split("[/?#]", rest)[0]
    if "@" in rest[len(authority) :]:
        return "..."  # a password with a bare slash cannot be told from a host
    return authority.rpartition("@")[2]


def _with_password(rest: str, password_file: str) -> str:
    user, at, address = rest.partition("@")
    if not at or re.search("[:/]", user):
        raise InputError("camera.password_file needs a URL with a user only: rtsp://user@host/path")
    file = systemd.credential(password_file)
    if file is None:
        raise InputError(f"camera.password_file: found no such file in {systemd.CREDENTIALS}")
    password = read_password(file, "camera.password_file")
    return f"{user}:{quote(password, safe='')}@{address}"
