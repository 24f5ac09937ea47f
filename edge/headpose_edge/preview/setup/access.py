"""Who may use the setup page, and for how long."""

import secrets
import threading
import time
from collections.abc import Callable


class Access:
    """A browser trades the printed token for a key of its own, so a link that leaks is spent.

    `announce` is given each new token, and the address that used the one before it.
    """

    def __init__(self, idle_seconds: float, announce: Callable[[str, str], None]) -> None:
        self._idle_seconds = idle_seconds
        self._announce = announce
        self._lock = threading.Lock()
        self._keys: list[str] = []
        self._finished = threading.Event()
        self.token = secrets.token_urlsafe(16)
        self.touch()

    def redeem(self, token: str, address: str) -> str | None:
        with self._lock:
            if not _matches(token, self.token):
                return None
            key, self.token = secrets.token_urlsafe(32), secrets.token_urlsafe(16)
            self._keys.append(key)
            self.touch()
            self._announce(self.token, address)
        return key

    def admits(self, key: str) -> bool:
        return any(_matches(key, known) for known in self._keys)

    def touch(self) -> None:
        """Someone did something. Watching does not count, or a forgotten tab would keep it open."""
        self._deadline = time.monotonic() + self._idle_seconds

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def finish(self) -> None:
        self._finished.set()

    def wait(self) -> bool:
        """True once the installer has finished, and False once the page has been left idle."""
        while (left := self.seconds_left) > 0:
            if self._finished.wait(left):
                return True
        return False


def _matches(given: str, secret: str) -> bool:
    return given.isascii() and secrets.compare_digest(given, secret)
