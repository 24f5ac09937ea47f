"""Durable events on their way to the disk, kept where they outlive a crash of the process.

Storing an event takes tens of milliseconds, which the frame loop must not wait for. So it first
appends the event to a file in the kernel's memory, and the next start looks there.
"""

import hashlib
import logging
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from .events import Payload

log = logging.getLogger(__name__)


class Handover:
    """Without a state folder, or without such memory, it keeps nothing."""

    def __init__(self, state_directory: Path | None) -> None:
        self._descriptor: int | None = None
        if state_directory is None:
            return
        name = hashlib.sha256(bytes(state_directory.resolve())).hexdigest()[:16]
        self._path = Path(os.environ.get("RUNTIME_DIRECTORY") or "/dev/shm", f"headpose-{name}")
        try:
            flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
            descriptor = os.open(self._path, flags, 0o600)
        except OSError as error:
            log.debug("cannot open %s: %s", self._path, error.strerror)
            return
        if os.fstat(descriptor).st_uid == os.geteuid():  # anyone may create a file in /dev/shm
            self._descriptor = descriptor
        else:
            os.close(descriptor)

    def recover(self, stored_id: int) -> list[Payload]:
        """Remove and return the events that followed the last stored one."""
        events: list[Payload] = []
        if self._descriptor is not None:
            with suppress(OSError, msgspec.DecodeError):  # a line is cut if memory ran out
                for line in self._path.read_bytes().splitlines():
                    event_id, event = msgspec.json.decode(line, type=tuple[int, Payload])
                    if event_id == stored_id + len(events) + 1:
                        events.append(event)
        self.clear()
        return events

    def keep(self, event_id: int, event: Payload) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.write(self._descriptor, msgspec.json.encode((event_id, event)) + b"\n")

    def clear(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.ftruncate(self._descriptor, 0)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
            with suppress(OSError):
                self._path.unlink()
