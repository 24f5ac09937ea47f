"""Noticing a camera that sends one picture over and over."""

import zlib

from .source import Frame


class Repeats:
    def __init__(self) -> None:
        self._sample = b""
        self._checksum: int | None = None
        self._since = 0.0

    def seconds_unchanged(self, frame: Frame, sample: bytes) -> float:
        """A sensor's noise changes every frame, unless it sees only black or only white."""
        previous, self._sample = self._sample, sample
        if sample != previous or not sample.strip(sample[:1]):
            self._checksum = None
            return 0.0
        checksum = zlib.crc32(frame.pixels.tobytes())
        if checksum != self._checksum:
            self._checksum, self._since = checksum, frame.seconds
        return frame.seconds - self._since
