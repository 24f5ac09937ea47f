"""Talking to systemd. Outside a unit, notices go nowhere and nothing fails."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

CREDENTIALS = Path("/etc/headpose/credentials")


def ready() -> None:
    _notify("READY=1")


def status(line: str) -> None:
    """Set the line that `systemctl status` shows."""
    _notify("STATUS=" + " ".join(line.split()))  # a line break would start another notice


def stopping() -> None:
    _notify("STOPPING=1")


class Watchdog:
    """Call `feed` on every sign of progress; systemd hears of it four times a period."""

    def __init__(self) -> None:
        ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        period = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 if ours else 0
        self._interval = period / 4
        self._due = 0.0

    def feed(self) -> None:
        if self._interval and (now := time.monotonic()) >= self._due:
            self._due = now + self._interval
            _notify("WATCHDOG=1")


def credential(name: str) -> Path | None:
    """The secret file of this name, or None. An absolute path elsewhere stands for itself.

    Only root can read `CREDENTIALS`. The unit hands the service a private copy of each file
    there, which systemd names headpose_NAME.
    """
    name = name.removeprefix(f"{CREDENTIALS}/")
    places = [CREDENTIALS / name]
    if copies := os.environ.get("CREDENTIALS_DIRECTORY"):
        places = [Path(copies, name), Path(copies, f"headpose_{name}"), *places]
    for place in places:
        with suppress(PermissionError):
            if place.is_file():
                return place
    return None


def _notify(notice: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.settimeout(0.2)
        channel.sendto(notice.encode(errors="replace"), address)
