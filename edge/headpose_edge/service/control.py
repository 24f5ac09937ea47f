"""The Unix socket through which commands reach the running service.

A request is a command's name on one line. The answer is one JSON object: `result` or `error`.
"""

import logging
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from ..errors import InputError
from ..system.state import RECORDING_FOLDER, SERVICE_STATE, state_directory

log = logging.getLogger(__name__)

SOCKET_NAME = "control.sock"

_LONGEST_ADDRESS = 100
_ANSWER_SECONDS = 15.0
_WORK_SECONDS = 300.0  # a reload may have to compile kernels
_SLOW_COMMANDS = ("reload", "calibrate", "reset-calibration", "direction")

Handlers = Mapping[str, Callable[[], Any]]


class NotRunningError(InputError):
    """No service listens on the socket."""


def ask(command: str, folder: Path | None = None) -> Any:
    """Ask the service whose state is in `folder`, or else the one that `find_service` finds."""
    if not (folder := folder or find_service()):
        places = " or ".join(map(str, _folders()))
        raise NotRunningError(f"no service is running with its state in {places}")
    try:
        with _connect(folder) as channel:
            channel.settimeout(_WORK_SECONDS if command in _SLOW_COMMANDS else _ANSWER_SECONDS)
            channel.sendall(f"{command}\n".encode())
            with channel.makefile("rb") as line:
                answer = msgspec.json.decode(line.readline())
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"the service in {folder} gave no answer ({error})") from error
    if "error" in answer:
        raise InputError(answer["error"])
    return answer["result"]


def find_service() -> Path | None:
    """The state folder of the first service that listens."""
    for folder in _folders():
        try:
            _connect(folder).close()
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
            continue
        except PermissionError as error:
            raise InputError(
                f"the service in {folder} belongs to another user: use sudo"
            ) from error
        except OSError as error:
            raise InputError(f"the service in {folder} gave no answer ({error})") from error
        return folder
    return None


def _folders() -> list[Path]:
    """This user's service, the installed one unless STATE_DIRECTORY is set, then a recording."""
    folders = [state_directory()]
    if not os.environ.get("STATE_DIRECTORY"):
        folders.append(SERVICE_STATE)
    return [*folders, *(folder / RECORDING_FOLDER for folder in folders)]


@contextmanager
def serve(folder: Path | None, handlers: Handlers) -> Iterator[None]:
    """Answer requests, each on a thread of its own. The caller has claimed the folder."""
    listener = _listen(folder) if folder else None
    if not (folder and listener):
        yield
        return
    threading.Thread(target=_accept, args=(listener, handlers), name="control", daemon=True).start()
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / SOCKET_NAME).unlink()
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
        listener.close()


def _connect(folder: Path) -> socket.socket:
    with ExitStack() as on_failure:
        channel = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        channel.settimeout(_ANSWER_SECONDS)
        with _address(folder) as address:
            channel.connect(address)
        on_failure.pop_all()
    return channel


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's address is limited to about 100 bytes, so a long one goes by the open folder."""
    path = folder / SOCKET_NAME
    if len(bytes(path)) <= _LONGEST_ADDRESS or sys.platform != "linux":
        yield str(path)
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET_NAME}"
    finally:
        os.close(descriptor)


def _listen(folder: Path) -> socket.socket | None:
    path = folder / SOCKET_NAME
    listener = socket.socket(socket.AF_UNIX)
    try:
        path.unlink(missing_ok=True)
        with _address(folder) as address:
            listener.bind(address)
        path.chmod(0o600)  # nobody can connect before `listen`
        listener.listen()
    except OSError as error:
        listener.close()
        log.warning("no control socket at %s (%s); SIGHUP still reloads", path, error)
        return None
    return listener


def _accept(listener: socket.socket, handlers: Handlers) -> None:
    with suppress(OSError):  # raised once the listener is shut down
        while True:
            channel, _ = listener.accept()
            threading.Thread(target=_answer, args=(channel, handlers), daemon=True).start()


def _answer(channel: socket.socket, handlers: Handlers) -> None:
    with suppress(OSError), channel, channel.makefile("rb") as request:
        channel.settimeout(5)
        command = request.readline(100).decode(errors="replace").strip()
        try:
            if command not in handlers:
                raise InputError(f"the service knows only {', '.join(handlers)}")
            answer = {"result": handlers[command]()}
        except InputError as error:
            answer = {"error": str(error)}
        channel.sendall(msgspec.json.encode(answer) + b"\n")
