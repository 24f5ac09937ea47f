"""Videos and folders of pictures. Every frame is delivered, so a replay is repeatable."""

import logging
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from ..errors import InputError
from .decoder import Decoder, ffmpeg_name
from .pacer import Pacer
from .pictures import is_picture, list_pictures, read_picture
from .settings import CameraSettings
from .source import Frame, Source
from .strobe import WINDOW, Strobe, sample_of

log = logging.getLogger(__name__)


def open_recording(path: Path, settings: CameraSettings, colour: bool = False) -> "Recording":
    """Without `colour`, a video may give only its luma, which is all that the tracker reads."""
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
    return Pictures(path, [path], settings) if is_picture(path) else Video(path, settings, colour)


class Recording(Source):
    fps: float
    seconds: float | None = None  # its length, where it says

    def __init__(self, path: Path, files: list[Path], settings: CameraSettings) -> None:
        self._path = path
        self.files = files
        self.settings = settings
        self.fov = settings.fov or self.fov
        self.warnings: list[str] = []
        self.logs_warnings = True
        self._closed = False

    @abstractmethod
    def _decode(self) -> Iterator[Frame]: ...

    def frames(self) -> Iterator[Frame]:
        pacer = Pacer()
        for frame in self._decode():
            self._orient(frame)
            if not self.settings.fast:
                pacer.wait_for(frame.seconds)
            yield frame
            if self._closed:
                return

    def describe(self) -> str:
        return str(self._path)

    def close(self) -> None:
        self._closed = True

    def _warn(self, text: str) -> None:
        self.warnings.append(text)
        if self.logs_warnings:
            log.warning("%s", text)


class Video(Recording):
    def __init__(self, path: Path, settings: CameraSettings, colour: bool) -> None:
        super().__init__(path, [path], settings)
        self._name = ffmpeg_name(path)
        decoder = self._decoder = Decoder(self._name, colour=colour)
        self._frames = decoder.frames()
        self._first = list(islice(self._frames, 1))
        if not self._first:
            raise InputError(f"{path}: not a video, or damaged or cut short")
        self.fps = (
            decoder.fps if decoder.has_timestamps and 0 < decoder.fps <= 1000 else settings.fps
        )
        self.seconds = decoder.n_frames / self.fps or None

    def _decode(self) -> Iterator[Frame]:
        strobe = Strobe()
        frames = self._timed()
        opening = deque(islice(frames, WINDOW))
        for frame in opening:  # so that even the first unlit frames are known
            strobe.is_unlit(sample_of(frame.pixels))
        for frame in chain((opening.popleft() for _ in range(len(opening))), frames):
            if not strobe.is_unlit(sample_of(frame.pixels)):
                yield frame

    def _timed(self) -> Iterator[Frame]:
        has_timestamps, interval = self._decoder.has_timestamps, 1 / self.fps
        if not has_timestamps:
            self._warn(f"{self._path}: no timestamps, so it plays at camera.fps = {self.fps:g}")
        seconds, offset, n_decoded = -interval, 0.0, 0
        for frame in chain([self._first.pop()], self._frames):
            if not has_timestamps:
                frame.seconds = n_decoded * interval
            elif frame.seconds + offset <= seconds:  # joined recordings each start their own clock
                offset = seconds + interval - frame.seconds
            seconds = frame.seconds = frame.seconds + offset
            n_decoded += 1
            yield frame
        if self._is_cut_short(seconds + interval, n_decoded):
            self._warn(
                f"{self._path}: cut short or damaged: "
                f"its pictures end at {seconds + interval:.1f} s of {self.seconds:.1f} s"
            )

    def _is_cut_short(self, seconds: float, n_decoded: int) -> bool:
        n_stated, length = self._decoder.n_frames, self.seconds or 0
        # The stated length may be that of the sound, which runs a little longer.
        if n_decoded >= n_stated - 2 or seconds >= length - min(0.5, length / 20):
            return False
        with closing(Decoder(self._name)) as decoder:  # a trimmed MP4 keeps frames that it hides
            return decoder.count_packets() < n_stated

    def close(self) -> None:
        super().close()
        self._frames.close()
        self._decoder.close()


class Pictures(Recording):
    def __init__(self, path: Path, files: list[Path], settings: CameraSettings) -> None:
        super().__init__(path, files, settings)
        if not files:
            raise InputError(f"{path}: no pictures in this folder (subfolders are not searched)")
        self.fps = settings.fps
        self.seconds = len(files) / self.fps

    def _decode(self) -> Iterator[Frame]:
        skipped = 0
        for index, file in enumerate(self.files):
            try:
                pixels = read_picture(file)
            except InputError as error:
                if file == self._path:
                    raise
                self._warn(f"skipped {error}")
                skipped += 1
            else:
                yield Frame(pixels, index / self.fps)
        if skipped == len(self.files):
            raise InputError(f"{self._path}: none of its pictures could be read")
