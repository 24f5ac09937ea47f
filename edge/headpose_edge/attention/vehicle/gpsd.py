"""The vehicle's speed, straight from gpsd."""

import logging
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..settings import gpsd_address

log = logging.getLogger(__name__)

_WATCH = b'?WATCH={"enable":true,"json":true};\n'
_SILENCE_SECONDS = 30.0  # after which the connection is made anew
_RETRY_SECONDS = 2.0
_LONGEST_LINE = 2**16


class Gpsd:
    """Hands each of gpsd's reports to `deliver`, on a thread of its own, until it is closed."""

    def __init__(self, address: str, deliver: Callable[[bytes], None]) -> None:
        self.address = address
        self.problem: str | None = None
        self._deliver = deliver
        self._closed = threading.Event()
        self._connection: socket.socket | None = None
        threading.Thread(target=self._run, name="gpsd", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        if connection := self._connection:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                self._listen()
                cause = "it closed the connection"
            except TimeoutError:
                cause = "it is silent; check the receiver with `gpspipe -w`"
            except OSError as error:
                cause = error.strerror or str(error)
            if self.problem is None and not self._closed.is_set():
                self.problem = f"no speed from gpsd at {self.address}: {cause}"
                log.warning("%s", self.problem)
            self._closed.wait(_RETRY_SECONDS)

    def _listen(self) -> None:
        address = gpsd_address(self.address)
        with (
            socket.create_connection(address, _SILENCE_SECONDS) as link,
            link.makefile("rb") as file,
        ):
            self._connection = link
            link.sendall(_WATCH)
            for line in iter(partial(file.readline, _LONGEST_LINE), b""):
                if self._closed.is_set():
                    return
                if b'"TPV"' in line:
                    self.problem = None
                    self._deliver(line)
