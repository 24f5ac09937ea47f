"""The folder for the event queue, the calibration and the control socket."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

log = logging.getLogger(__name__)

SERVICE_STATE = Path("/var/lib/headpose")


def state_directory() -> Path:
    if folders := os.environ.get("STATE_DIRECTORY"):
        return Path(folders.split(":")[0])
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(home, "headpose")


@contextmanager
def claim(folder: Path) -> Iterator[Path | None]:
    """Yields the folder while this process alone uses it, or None if it cannot be had."""
    with ExitStack() as stack:
        claimed = None
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Locking the folder itself works on a read-only disk too.
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            claimed = folder
        except OSError as error:
            taken = isinstance(error, BlockingIOError)
            log.warning(
                "state folder %s: %s; this run stores nothing, has no calibration and cannot be"
                " reached (give each service its own STATE_DIRECTORY and --device)",
                folder,
                "another `headpose run` is using it" if taken else error.strerror,
            )
        yield claimed
