"""Writing a file so that a power cut leaves the old contents or the new, never a mix."""

import os
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """A file that exists keeps its mode and owner, and a link to one stays a link."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    old = path.stat() if path.is_file() else None
    try:
        draft.unlink(missing_ok=True)  # left by a power cut
        # Private from the first moment: the old file may be, for a password in it.
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if old else 0o666)) as file:
            if old and os.name == "posix":
                _copy_access(old, file.fileno())
            file.write(data)
        replace_durably(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def replace_durably(draft: Path, path: Path) -> None:
    _sync(draft)
    draft.replace(path)
    _sync(path.parent)


def _copy_access(old: os.stat_result, descriptor: int) -> None:
    with suppress(PermissionError):  # only root may give a file away
        os.fchown(descriptor, -1, old.st_gid)
        os.fchown(descriptor, old.st_uid, -1)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def _sync(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
