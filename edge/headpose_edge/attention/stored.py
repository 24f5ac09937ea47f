"""Small checked files in the state folder, written off the frame loop."""

import logging
import threading
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any, Generic, TypeVar

import msgspec

from ..errors import InputError
from ..system.atomic import write_atomically

log = logging.getLogger(__name__)

Value = TypeVar("Value", bound=msgspec.Struct)

VERSION = 2  # version 1 had no checksum
RETRY_SECONDS = 10.0
_MOST_BYTES = 4096
_WRITER = ThreadPoolExecutor(1, "state")


class StoredFile(Generic[Value]):
    """One struct, as JSON. Nothing here raises: what went wrong is in `problem`."""

    def __init__(self, folder: Path | None, name: str, kind: type[Value]) -> None:
        self._path = folder / name if folder else None
        self._kind = kind
        self._wanted: Value | None = None
        self._is_unread = self._is_waiting = False
        self.problem: str | None = None

    def load(self) -> Value | None:
        if self._path is None:
            return None
        try:
            if not S_ISREG(self._path.stat().st_mode):  # opening a pipe would block the start
                raise ValueError("it is not a regular file")
            with self._path.open("rb") as file:
                return self._decode(file.read(_MOST_BYTES))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            self._report(f"cannot read {self._path}: {error.strerror}")
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            self._report(f"{self._path} is damaged or too new ({error}), so it is not used")
        self._is_unread = True
        return None

    def store(self, value: Value | None) -> Future[None]:
        """Replace or remove the file. The future raises InputError if the first try fails."""
        self._wanted = value
        return _WRITER.submit(self._write)

    def _retry(self) -> None:
        self._is_waiting = False
        with suppress(RuntimeError):  # the process is ending
            _WRITER.submit(self._write)

    def _decode(self, data: bytes) -> Value:
        fields = msgspec.json.decode(data, type=dict[str, Any])
        checksum = fields.pop("crc32", None)
        is_intact = checksum == _checksum(fields)
        version = fields.pop("version", None)
        if version not in (1, VERSION):
            raise ValueError(f"version {version}, and this release reads up to {VERSION}")
        is_first_format = version == 1 and checksum is None
        if not (is_intact or is_first_format):
            raise ValueError("wrong checksum")
        value = msgspec.convert(fields, self._kind)
        if is_first_format:
            self.store(value)
        return value

    def _write(self) -> None:
        path, value = self._path, self._wanted
        if path is None:
            return
        try:
            if self._is_unread and path.exists():  # a newer release may want it back
                path.replace(path.with_name(f"{path.name}.unread"))
            self._is_unread = False
            if value is None:
                path.unlink(missing_ok=True)
            else:
                fields = {"version": VERSION, **msgspec.to_builtins(value)}
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, msgspec.json.encode(fields | {"crc32": _checksum(fields)}))
        except OSError as error:
            self._report(f"cannot write {path}: {error.strerror}; the change is not stored yet")
            if not self._is_waiting:
                self._is_waiting, timer = True, threading.Timer(RETRY_SECONDS, self._retry)
                timer.daemon = True
                timer.start()
            raise InputError(self.problem) from error
        self.problem = None

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem


def _checksum(fields: dict[str, Any]) -> int:
    return zlib.crc32(msgspec.json.encode(fields))
