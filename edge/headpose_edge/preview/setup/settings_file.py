"""The config file: checked before it is written, and put back if the service refuses it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...service.config.loading import load_config
from ...system.atomic import write_atomically
from .editing import Changes, edit

_HEADING = "# Written by `headpose setup`. docs/settings.md describes every setting.\n\n"
_MOUNTS = Path("/proc/mounts")


class SettingsFile:
    """`flags` are those that override the file in the service that reads it."""

    def __init__(self, path: Path, flags: Mapping[str, Any]) -> None:
        self.path = path
        self.flags = flags

    def check_writable(self) -> None:
        folder = self.path.resolve().parent
        if not folder.is_dir():
            raise InputError(f"{self.path}: there is no folder {folder}")
        if not os.access(folder, os.W_OK) or (
            self.path.exists() and not os.access(self.path, os.W_OK)
        ):
            remedy = "use sudo" if os.geteuid() else "is the disk read-only?"
            raise InputError(f"{self.path} cannot be written; {remedy}")
        if _is_under_overlay(folder):
            raise InputError(
                f"the root is read-only, so changes to {self.path} would vanish at the next boot; "
                "see firmware_config/read-only-root.md"
            )

    def create(self, changes: Changes) -> None:
        text = _HEADING + edit("", changes)
        load_config(self.path, text=text)
        if "@" in text or "?" in text:  # a URL with a login or a key
            self.path.touch(0o600)
        self._write(text.encode())

    def change(self, changes: Changes) -> bytes:
        """Gives the contents as they were."""
        load_config(self.path, self.flags)  # it may have been edited by hand meanwhile
        before = self.path.read_bytes()
        text = edit(self.path.read_text(encoding="utf-8-sig"), changes)
        load_config(self.path, self.flags, text=text)
        self._write(text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode())
        return before

    @contextmanager
    def changing(self, changes: Changes) -> Iterator[None]:
        """The file holds the changes from here on, unless the block raises InputError."""
        before = self.change(changes)
        try:
            yield
        except InputError:
            self._write(before)
            raise

    def _write(self, data: bytes) -> None:
        try:
            write_atomically(self.path.resolve(), data)  # a link stays a link
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from error


def _is_under_overlay(folder: Path) -> bool:
    """Raspberry Pi OS's read-only root takes writes, but keeps them only in memory."""
    mounts = _MOUNTS.read_bytes().splitlines() if _MOUNTS.exists() else []
    has_overlay = any(line.startswith(b"overlayroot / ") for line in mounts)
    return has_overlay and folder.stat().st_dev == Path("/").stat().st_dev
