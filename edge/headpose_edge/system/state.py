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
def claim(folder: Path, device: str) -> Iterator[Path | None]:
    """Yields the folder, even one that cannot be made yet. A second service gets one within it."""
    with ExitStack() as stack:
        places = folder, folder / f"beside-{device}"
        claimed = next((place for place in places if _is_free(place, stack)), None)
        if claimed != folder:
            log.warning(
                "state folder %s: another `headpose run` is using it, so this run %s"
                " (give each service its own STATE_DIRECTORY and --device)",
                folder,
                f"keeps its state in {claimed}" if claimed else "stores nothing",
            )
        yield claimed


def _is_free(folder: Path, stack: ExitStack) -> bool:
    try:
        make_private(folder)
        _lock(folder, stack)
    except BlockingIOError:
        return False
    except OSError as error:
        log.warning("state folder %s: %s", folder, error.strerror)
    return True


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
