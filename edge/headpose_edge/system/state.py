"""The folders for the event queue, the calibration and the control socket."""

import fcntl
import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

log = logging.getLogger(__name__)

SERVICE_STATE = Path("/var/lib/headpose")
RECORDING_FOLDER = "recording"  # within the state folder, for runs that play a video or a folder


def state_directory() -> Path:
    if folders := os.environ.get("STATE_DIRECTORY"):
        return Path(folders.split(":")[0])
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(home, "headpose")


@contextmanager
def claim(folder: Path) -> Iterator[Path | None]:
    """Yields the folder, even one that cannot be made yet, or None if another process uses it."""
    with ExitStack() as stack:
        claimed: Path | None = folder
        try:
            make_private(folder)
            _lock(folder, stack)
        except BlockingIOError:
            claimed = None
            log.warning(
                "state folder %s: another `headpose run` is using it; this run stores nothing, has"
                " no calibration and cannot be reached (give each service its own STATE_DIRECTORY"
                " and --device)",
                folder,
            )
        except OSError as error:
            log.warning("state folder %s: %s", folder, error.strerror)
        yield claimed


def make_private(folder: Path) -> None:
    if folder.name == RECORDING_FOLDER:  # mkdir gives parents the usual, open mode
        make_private(folder.parent)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


@contextmanager
def runtime_folder(state: Path) -> Iterator[Path | None]:
    """A folder in the kernel's memory for this state folder. It is removed once it is empty."""
    name = hashlib.sha256(os.fsencode(os.path.realpath(state))).hexdigest()[:16]
    folder = Path(os.environ.get("RUNTIME_DIRECTORY") or "/dev/shm", f"headpose-queue-{name}")
    with ExitStack() as stack:
        claimed = None
        with suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            # Anyone may create a name in /dev/shm.
            if folder.lstat().st_uid == os.geteuid() and not folder.is_symlink():
                _lock(folder, stack)
                claimed = folder
        yield claimed
        if claimed:
            with suppress(OSError):
                claimed.rmdir()


def _lock(folder: Path, stack: ExitStack) -> None:
    # Locking the folder itself works on a read-only disk too.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    stack.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
