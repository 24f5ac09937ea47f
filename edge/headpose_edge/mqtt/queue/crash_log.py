"""Entries on their way to a store, kept where they outlive a crash of the process.

Storing an event takes tens of milliseconds, which the frame loop must not wait for. So it first
appends the event to a file in the kernel's memory, and the next start looks there.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .records import SEALED, Entry, seal, unseal

_MOST_BYTES = 2**26


class CrashLog:
    """Without a usable file it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._descriptor: int | None = None
        self._left_over = b""
        if path:
            with suppress(OSError):
                flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK
                self._descriptor = os.open(path, flags, 0o600)
                size = min(os.fstat(self._descriptor).st_size, _MOST_BYTES)
                self._left_over = os.read(self._descriptor, size)

    def recover(self, stored: Iterable[tuple[str, int]]) -> list[Entry]:
        """What earlier runs left after the last entries that were `stored`."""
        pieces = re.split(b"(%s)" % SEALED.pattern, self._left_over)
        self._left_over = b""
        entries = [unseal(piece, Entry) or Entry(damaged=True) for piece in pieces if piece]
        marks, start = list(stored), 0
        for index, entry in enumerate(entries):
            if any(entry.run == run and 0 < entry.number <= number for run, number in marks):
                start = index + 1
        return entries[start:]

    def append(self, entry: Entry) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.write(self._descriptor, seal(entry))

    def clear(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.ftruncate(self._descriptor, 0)

    def close(self) -> None:
        if self._path and self._descriptor is not None:
            with suppress(OSError):
                if not os.fstat(self._descriptor).st_size:
                    self._path.unlink()
            os.close(self._descriptor)
            self._descriptor = None
