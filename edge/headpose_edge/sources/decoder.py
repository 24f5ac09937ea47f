"""Video from a file or a URL, through OpenCV's FFmpeg, in the shape that the video declares.

OpenCV squeezes every frame to the size of the first, and cannot say that it did. So where the
container does not fix the size, OpenCV only unpacks the packets, and they are decoded apart:
each JPEG alone, and H.264, H.265 or MPEG-2 by a new decoder for each new sequence header.
"""

import heapq
import io
import os
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from .pictures import cv2, silence_opencv
from .source import Frame

_OPTIONS_VARIABLE = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
_USERS_OPTIONS = os.environ.get(_OPTIONS_VARIABLE)
_MADE_UP_CLOCKS = (25, 1_200_000)  # the ticks a second that FFmpeg gives bare JPEGs and H.264
_ONE_THREAD = [cv2.CAP_PROP_N_THREADS, 1]
_LUMA_FIRST = (b"I420", b"Y42B", b"444P")
_MOST_DECODING = 32  # packets; any more that have given no frame were lost to damage


class _Codec(NamedTuple):
    header: re.Pattern[bytes]  # the sequence parameter set, which holds the size
    delimiter: bytes  # ends a frame, which the decoder would otherwise hold until the next


_CODECS = {
    b"h264": _Codec(
        re.compile(rb"\0\0\x01[\x27\x47\x67].+?\0\0[\0\x01]", re.S), b"\0\0\0\1\x09\xf0"
    ),
    b"hevc": _Codec(re.compile(rb"\0\0\x01\x42\x01.+?\0\0[\0\x01]", re.S), b"\0\0\0\1\x46\1\x50"),
    b"mpg2": _Codec(re.compile(rb"\0\0\x01\xb3.{7}", re.S), b""),
}


class Decoder:
    """`options` are FFmpeg's, and `properties` OpenCV's. A `live` one holds no frame back.

    Unless `colour` is asked for, frames are grey where that saves converting them.
    """

    def __init__(
        self,
        target: str,
        options: Mapping[str, str] = {},
        properties: Sequence[int] = (),
        live: bool = False,
        colour: bool = True,
    ) -> None:
        silence_opencv()
        self._live, self._colour = live, colour
        self._threads = _ONE_THREAD if live else []
        capture = _open(target, options, [*properties, *self._threads])
        if not live and _is_light(capture):  # handing it between threads costs more than decoding
            self._threads = _ONE_THREAD
            capture = _open(target, options, [*properties, *self._threads])
        self._capture = capture
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # phones store a rotation flag
        self.is_open = capture.isOpened()
        self.fps = capture.get(cv2.CAP_PROP_FPS)
        self.n_frames = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)  # may be an estimate
        ticks = round(1 / (capture.get(cv2.CAP_PROP_POS_AVI_RATIO) or 1))
        self.has_timestamps = self.n_frames > 0 or ticks not in _MADE_UP_CLOCKS
        self._codec = _tag(capture, cv2.CAP_PROP_FOURCC)
        self.is_jpeg = self._codec == b"MJPG"

    def frames(self) -> Generator[Frame, None, None]:
        """With square pixels, at the video's own times, until it ends or fails."""
        capture = self._capture
        is_turned = capture.get(cv2.CAP_PROP_ORIENTATION_META) > 0
        if self.is_jpeg and not is_turned:
            return self._jpegs()
        if self._codec in _CODECS:
            _, header = capture.retrieve(flag=int(capture.get(cv2.CAP_PROP_CODEC_EXTRADATA_INDEX)))
            if header is not None and header.tobytes().startswith(b"\0\0"):  # not MP4 or the like
                return self._sequences(_CODECS[self._codec], header.tobytes())
        return (Frame(pixels, _seconds(capture)) for pixels in self._pictures(capture))

    def count_packets(self) -> int:
        return sum(1 for _ in self._packets())

    def close(self) -> None:
        self._capture.release()

    def _packets(self) -> Iterator[np.ndarray]:
        self._capture.set(cv2.CAP_PROP_FORMAT, -1)
        while (packet := self._capture.read()[1]) is not None:
            yield packet

    def _pictures(self, capture: cv2.VideoCapture) -> Iterator[np.ndarray]:
        if not self._colour and _tag(capture, cv2.CAP_PROP_CODEC_PIXEL_FORMAT) in _LUMA_FIRST:
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # it then gives the first plane
        aspect = _pixel_aspect(capture)
        while (pixels := capture.read()[1]) is not None:
            yield _square(pixels, aspect)

    def _jpegs(self) -> Generator[Frame, None, None]:
        aspect = _pixel_aspect(self._capture)
        flags = cv2.IMREAD_COLOR if self._colour else cv2.IMREAD_GRAYSCALE
        for packet in self._packets():
            if (pixels := cv2.imdecode(packet, flags)) is not None:
                yield Frame(_square(pixels, aspect), _seconds(self._capture))

    def _sequences(self, codec: _Codec, header: bytes) -> Generator[Frame, None, None]:
        if not self._live:
            codec = codec._replace(delimiter=b"")  # it costs a sequence its last frames
        feed = _Feed(self._capture, self._packets(), codec, header)
        while feed.start_sequence():
            capture = _open(feed, {"probesize": "32"}, self._threads)
            try:
                for pixels in self._pictures(capture):
                    yield Frame(pixels, feed.next_time())
            finally:
                capture.release()


class _Feed(io.BufferedIOBase):
    """Packets as a file for a decoder, which ends where the sequence header changes."""

    def __init__(
        self, capture: cv2.VideoCapture, packets: Iterator[np.ndarray], codec: _Codec, header: bytes
    ) -> None:
        self._capture, self._packets, self._codec = capture, packets, codec
        self._header = header  # RTSP may send it only once, ahead of the packets
        self._first_packet = b""
        self._unread = io.BytesIO()
        self._times: list[float] = []
        self._most_pending = 0
        self._held: bytes | None = None  # the first packet of the next sequence

    def start_sequence(self) -> bool:
        """Move on to a key frame. False at the end of the video."""
        packet, self._held = self._held, None
        while packet is None or not self._is_key():
            if (packet := self._next_packet()) is None:
                return False
        if not self._codec.header.search(packet):
            packet = self._header + packet
        self._first_packet = packet
        self._times, self._most_pending = [_seconds(self._capture)], 0
        self._unread = io.BytesIO(packet + self._codec.delimiter)
        return True

    def next_time(self) -> float:
        """Frames are shown in the order of their times, whatever their packets' order."""
        self._most_pending = self._most_pending or len(self._times) + _MOST_DECODING
        while len(self._times) > self._most_pending:
            heapq.heappop(self._times)
        return heapq.heappop(self._times) if self._times else 0.0

    def read(self, size: int | None = -1) -> bytes:
        if (data := self._unread.read(size)) or self._held:
            return data
        if (packet := self._next_packet()) is None:
            return b""
        header = self._is_key() and self._codec.header.search(packet)
        if header and header[0][:-3] not in self._first_packet:
            self._held = packet
            return b""
        heapq.heappush(self._times, _seconds(self._capture))
        self._unread = io.BytesIO(packet + self._codec.delimiter)
        return self._unread.read(size)

    def seek(self, offset: int, whence: int = 0) -> int:
        return -1

    def _next_packet(self) -> bytes | None:
        packet = next(self._packets, None)
        return None if packet is None else packet.tobytes()

    def _is_key(self) -> bool:
        return bool(self._capture.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME))


def ffmpeg_name(path: Path) -> str:
    """Absolute, or "12:30.mp4" would be a protocol; and UTF-8, or OpenCV would crash."""
    try:
        return os.fsencode(path.absolute()).decode()
    except UnicodeError:
        raise InputError(f"{str(path.absolute())!a}: its path is not UTF-8; rename it") from None


def _open(target: Any, options: Mapping[str, str], properties: list[int]) -> cv2.VideoCapture:
    """OpenCV takes FFmpeg's options from the environment alone."""
    pairs = [key + ";" + re.sub(r"(\W)", r"\\\1", value) for key, value in options.items()]
    os.environ[_OPTIONS_VARIABLE] = "|".join(filter(None, [_USERS_OPTIONS, *pairs]))
    try:
        return cv2.VideoCapture(target, cv2.CAP_FFMPEG, properties)
    finally:
        os.environ[_OPTIONS_VARIABLE] = _USERS_OPTIONS or ""


def _is_light(capture: cv2.VideoCapture) -> bool:
    """Whether frames are small and nearly still: under half a megapixel, and 8 kilobits."""
    pixels = capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    return pixels < 5e5 and 0 < capture.get(cv2.CAP_PROP_BITRATE) < 8 * capture.get(
        cv2.CAP_PROP_FPS
    )


def _tag(capture: cv2.VideoCapture, name: int) -> bytes:
    return (int(capture.get(name)) % 2**32).to_bytes(4, "little")


def _seconds(capture: cv2.VideoCapture) -> float:
    return capture.get(cv2.CAP_PROP_POS_MSEC) / 1000


def _pixel_aspect(capture: cv2.VideoCapture) -> float:
    """A pixel's width over its height, in the picture as it is turned."""
    width, height = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    if not (0 < width <= 8 * height and height <= 8 * width):
        return 1.0
    return height / width if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 else width / height


def _square(pixels: np.ndarray, aspect: float) -> np.ndarray:
    """Stretch the side that has too few pixels, so that no detail is lost."""
    if abs(aspect - 1) < 0.005:
        return pixels
    return cv2.resize(pixels, None, fx=max(aspect, 1), fy=max(1 / aspect, 1))
