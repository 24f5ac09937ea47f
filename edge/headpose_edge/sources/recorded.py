"""Videos and folders of pictures. Every frame is delivered, so a replay is repeatable."""

import logging
import re
import time
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path

import cv2

from ..errors import InputError
from .orientation import upright, upright_fov
from .pictures import is_picture, list_pictures, read_picture
from .settings import DEFAULT_FOV, CameraSettings
from .source import Frame, Source

log = logging.getLogger(__name__)

LONGEST_WAIT_SECONDS = 1.0  # a longer gap in a clip is cut short, so that a stop is not held up


def open_recording(path: Path, settings: CameraSettings) -> Source:
    try:
        if path.is_dir():
            return Pictures(path, list_pictures(path), settings)
        path.open("rb").close()
    except FileNotFoundError:
        if "@" in str(path):  # likely a mistyped stream URL, with a password
            raise InputError("the source is no file, and a stream URL needs ://") from None
        raise InputError(
            f"{path}: no such file or folder (a source is picamera, a camera's number or path, "
            "a stream URL, a video or a folder)"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return Pictures(path, [path], settings) if is_picture(path) else Video(path, settings)


class Recording(Source):
    def __init__(self, path: Path, settings: CameraSettings) -> None:
        self._path = path
        self._settings = settings
        self.fov = self._lens_fov = settings.fov or DEFAULT_FOV
        self._closed = False

    @abstractmethod
    def _decode(self) -> Iterator[Frame]: ...

    def frames(self) -> Iterator[Frame]:
        start = None  # the clock's reading at the clip's time zero
        for frame in self._decode():
            frame.pixels = upright(frame.pixels, self._settings)
            self.fov = upright_fov(self._lens_fov, frame.pixels.shape, self._settings)
            if not self._settings.fast:
                now = time.monotonic()
                latest = now + LONGEST_WAIT_SECONDS - frame.seconds
                start = now - frame.seconds if start is None else min(start, latest)
                time.sleep(max(0.0, start + frame.seconds - now))
            yield frame
            if self._closed:
                return

    def describe(self) -> str:
        return str(self._path)

    def close(self) -> None:
        self._closed = True


class Video(Recording):
    def __init__(self, path: Path, settings: CameraSettings) -> None:
        super().__init__(path, settings)
        name = str(path.absolute())  # FFmpeg takes "12:30.mp4" for a protocol
        if re.search("[\ud800-\udfff]", name):  # undecodable bytes, which crash OpenCV
            raise InputError(f"{name!a}: its path is not UTF-8; rename it")
        self._capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # phones store a rotation flag
        if not self._capture.grab():
            raise InputError(f"{path}: not a video, or damaged")

    def _decode(self) -> Iterator[Frame]:
        capture = self._capture
        fps = capture.get(cv2.CAP_PROP_FPS)
        interval = 1 / (fps if 0 < fps <= 1000 else self._settings.fps)
        length = capture.get(cv2.CAP_PROP_FRAME_COUNT) * interval
        seconds = -interval
        decoded, pixels = capture.retrieve()
        while decoded:
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            seconds = stamp if stamp > seconds else seconds + interval  # raw H.264 has no stamps
            yield Frame(pixels, seconds)
            decoded, pixels = capture.read()
        if seconds + interval < 0.9 * length - 1:  # the stated length is often an estimate
            log.warning("%s: cut short or damaged at %.1f s of %.1f s", self._path, seconds, length)

    def close(self) -> None:
        super().close()
        self._capture.release()


class Pictures(Recording):
    def __init__(self, path: Path, files: list[Path], settings: CameraSettings) -> None:
        super().__init__(path, settings)
        if not files:
            raise InputError(f"{path}: no pictures in this folder (subfolders are not searched)")
        self._files = files

    def _decode(self) -> Iterator[Frame]:
        skipped = 0
        for index, file in enumerate(self._files):
            try:
                pixels = read_picture(file)
            except InputError as error:
                if file == self._path:
                    raise
                log.warning("skipped %s", error)
                skipped += 1
            else:
                yield Frame(pixels, index / self._settings.fps)
        if skipped == len(self._files):
            raise InputError(f"{self._path}: none of its pictures could be read")
