"""`headpose setup`"""

from __future__ import annotations

import argparse
import ipaddress
import logging
import os
import shlex
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..service import control
from ..system.state import SERVICE_STATE
from .options import INSTALLED_CONFIG, add_flags, given_flags

if TYPE_CHECKING:
    from ..preview.setup.steps import Steps

NEW_CONFIG = Path("headpose.toml")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It works through the running service, or opens the camera itself if none runs. Then"
        " --profile and --device are saved, and so are --source and --broker in a new file."
    )
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help=f"the settings to change (default: the running service's, or else {NEW_CONFIG})",
    )
    add_flags(parser, "source", "broker", "profile", "device")
    parser.add_argument(
        "--listen",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="0.0.0.0 lets a phone on the same network in (default: this device only)",
    )
    parser.add_argument("--port", type=int, default=8091, help="default: 8091; 0 takes a free one")
    parser.add_argument(
        "--idle-minutes",
        type=float,
        default=15,
        metavar="N",
        help="close after this long without a touch (default: 15)",
    )


def run(arguments: argparse.Namespace) -> int:
    from ..system.logs import start_logging

    _check(arguments)
    start_logging(logging.WARNING)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    folder = control.find_service()
    with _beside_service(folder, arguments) if folder else _alone(arguments) as steps:
        _serve(steps, arguments)
    return 0


def _check(arguments: argparse.Namespace) -> None:
    try:
        ipaddress.ip_address(arguments.listen)
    except ValueError:
        raise InputError("--listen takes an IP address of this device, or 0.0.0.0") from None
    if not 0 <= arguments.port <= 65535:
        raise InputError("--port is from 0 to 65535")
    if not 0 < arguments.idle_minutes <= 1440:
        raise InputError("--idle-minutes is above 0, and at most 1440")


@contextmanager
def _beside_service(folder: Path, arguments: argparse.Namespace) -> Iterator[Steps]:
    from ..preview.setup.services import RunningService
    from ..preview.setup.settings_file import SettingsFile
    from ..preview.setup.steps import Steps

    if given_flags(arguments):
        raise InputError(
            "a service is running, and setup uses its camera and settings; "
            "leave out --source, --broker, --profile and --device, or stop it"
        )
    service = RunningService(folder)
    origin = service.ask("origin")
    if not origin:
        raise InputError("the running service has no file to save to; start it with --config FILE")
    path = Path(origin["path"])
    # Root does not let another user's process choose the file that it writes.
    is_ours = folder.stat().st_uid == os.geteuid()
    chosen = arguments.config or (path if is_ours else INSTALLED_CONFIG)
    if chosen.resolve() != path.resolve():
        raise InputError(f"the running service reads {path}; stop it, or name that with --config")
    file = SettingsFile(chosen, origin["flags"])
    file.check_writable()
    print(f"Setting up the running service. Changes go to {chosen}.")
    yield Steps(service, file)


@contextmanager
def _alone(arguments: argparse.Namespace) -> Iterator[Steps]:
    from ..preview.setup.services import OwnService
    from ..preview.setup.settings_file import SettingsFile
    from ..preview.setup.steps import Steps

    is_installed = not os.environ.get("STATE_DIRECTORY") and os.path.lexists(SERVICE_STATE)
    if is_installed and INSTALLED_CONFIG.exists() and arguments.config in (None, INSTALLED_CONFIG):
        # A service of our own would store the calibration where the installed one never looks.
        raise InputError("the installed service is not running: sudo systemctl start headpose")
    path, flags = arguments.config or NEW_CONFIG, given_flags(arguments)
    is_new = not os.path.lexists(path)
    # The page shows the profile and the name as saved, so they must be.
    to_save = {key: flags.pop(key) for key in [*flags] if is_new or key in ("profile", "device")}
    file = SettingsFile(path, flags)
    file.check_writable()
    with ExitStack() as if_unused:
        if is_new:
            file.create(_as_changes(to_save))
            if_unused.callback(path.unlink)  # or a mistyped --source would stay
        elif to_save:
            file.change(_as_changes(to_save))
        print(f"No service is running, so setup opens the camera. Changes go to {path}.")
        with closing(OwnService(file)) as service:
            steps = Steps(service, file)
            try:
                yield steps
            finally:  # also when the terminal has gone, so that printing fails
                if is_used := steps.saw_picture or steps.saved:
                    if_unused.pop_all()
        if is_used:
            print(f"Start the service with: headpose run --config {shlex.quote(str(path))}")


def _as_changes(flags: dict[str, Any]) -> dict[tuple[str, ...], Any]:
    settings = {tuple(key.split(".")): value for key, value in flags.items()}
    if (source := flags.get("camera.source")) and os.path.lexists(source):
        settings["camera", "source"] = str(Path(source).absolute())
    if urls := flags.get("broker"):
        settings["broker",] = [{"url": url} for url in urls]
    return settings


def _serve(steps: Steps, arguments: argparse.Namespace) -> None:
    from ..preview.setup.access import Access
    from ..preview.setup.links import Links
    from ..preview.setup.server import SetupServer

    access = Access(60 * arguments.idle_minutes, lambda *news: links.print_next(*news))
    try:
        server = SetupServer(arguments.listen, arguments.port, steps, access)
    except OSError as error:
        raise InputError(
            f"cannot listen on {arguments.listen}, port {arguments.port}: {error.strerror}; "
            "see --listen and --port"
        ) from error
    with closing(server), suppress(KeyboardInterrupt):
        links = Links(arguments.listen, server.port)
        links.print_first(access.token)
        print("Press Ctrl-C to close the page.", flush=True)
        if not access.wait():
            print(f"The page was idle for {arguments.idle_minutes:g} minutes.")
    print("Setup is closed." + (" Your changes are saved." if steps.saved else ""))
