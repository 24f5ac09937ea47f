"""Network cameras and other streams."""

import re
import time
from collections.abc import Generator
from urllib.parse import quote

from ..errors import InputError
from ..system import systemd
from ..system.passwords import read_password
from .decoder import Decoder
from .live import Camera, Fault
from .pacer import Pacer
from .pictures import cv2
from .settings import CameraSettings
from .source import Frame
from .tls import TLS_PORTS, Verifier

OPEN_TIMEOUT_SECONDS = 10  # a stream opens at its next key frame
READ_TIMEOUT_SECONDS = 3
SLOW_READ_TIMEOUT_SECONDS = 11
SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "rtp", "tcp", "udp")


class Stream(Camera):
    def __init__(self, url: str, settings: CameraSettings) -> None:
        scheme, rest = url.strip().split("://", 1)
        scheme = scheme.lower()
        if scheme not in SCHEMES:
            raise InputError(f"a stream URL starts with one of {', '.join(SCHEMES)}")
        self.name = f"{scheme}://{_host_only(rest)}"
        if settings.password_file is not None:
            rest = _with_password(rest, settings.password_file)
        self._url = f"{scheme}://{rest}"
        self._verifier = Verifier(self._url, settings.ca_file) if scheme in TLS_PORTS else None
        if settings.ca_file and not self._verifier:
            raise InputError(f"camera.ca_file does nothing for {scheme}://, which is not encrypted")
        self._decoder: Decoder | None = None
        self._frames: Generator[Frame, None, None] | None = None
        self._n_delivered = 0
        self._may_be_slow = self._gives_singles = False
        self._pacer: Pacer | None = None

    def open(self) -> None:
        # Over UDP, lost packets smear the picture.
        options = {"rtsp_transport": "tcp"}
        if self._verifier:
            options |= self._verifier.options()
        patience = SLOW_READ_TIMEOUT_SECONDS if self._may_be_slow else READ_TIMEOUT_SECONDS
        timeouts = [
            *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, OPEN_TIMEOUT_SECONDS * 1000),
            *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(patience * 1000)),
        ]
        decoder = self._decoder = Decoder(self._url, options, timeouts, live=True)
        self._n_delivered = 0
        if not decoder.is_open:
            raise self._fault()
        self.repeats_still_scenes = not decoder.is_jpeg
        self._frames = decoder.frames()
        # A file, or a playlist of them, comes as fast as the network can bring it.
        self._pacer = Pacer() if decoder.n_frames or ".m3u8" in self._url else None

    def read(self) -> Frame:
        if self._gives_singles and not self._n_delivered:
            self._next_frame()  # delivering it would end the fault for a moment at each retry
        frame = self._next_frame()
        if self._pacer:
            self._pacer.wait_for(frame.seconds)
        frame.seconds = time.monotonic()
        return frame

    def _next_frame(self) -> Frame:
        frame = next(self._frames, None) if self._frames else None
        if frame is None:
            self._gives_singles = self._n_delivered == 1 and self._may_be_slow
            self._may_be_slow = 0 < self._n_delivered < 10
            raise self._fault()
        self._n_delivered += 1
        return frame

    def close(self) -> None:
        if self._frames:
            self._frames.close()
        if self._decoder:
            self._decoder.close()

    def _fault(self) -> Fault:
        if self._n_delivered and self._gives_singles:
            return Fault("slow", "single pictures, or under 0.1 fps; give the address of its video")
        if self._n_delivered:
            return Fault("frozen", "frames have stopped; check the network and the camera's power")
        distrust = self._verifier.problem() if self._verifier else None
        return Fault(
            "absent", distrust or "no video; check the address, the password and the network"
        )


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
