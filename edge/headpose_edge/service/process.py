"""The service as a process: built from the config, and steered by signals and the socket."""

from __future__ import annotations

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, TypedDict

from ..errors import InputError
from ..mqtt.publisher import PrintingPublisher, Publisher
from ..sources import CameraSettings, Source, open_source
from ..system.clock import Clock
from ..system.hardening import deny_write_execute
from ..system.state import RECORDING_FOLDER, claim
from . import control
from .config.loading import Config, ConfigError
from .operator import Operator

if TYPE_CHECKING:
    from ..vision.tracker import Tracker

log = logging.getLogger(__name__)

STOP_SECONDS = 1.8


class Origin(TypedDict):
    """Where the settings come from, which `headpose setup` asks."""

    path: str
    flags: dict[str, Any]


def load_tracker(config: Config) -> Tracker:
    from ..kernels.loader import kernels
    from ..vision.tracker import Tracker

    tracker = Tracker(config.model, config.vision)
    if kernels.built:
        deny_write_execute()
    else:
        log.warning("the kernels are %s", kernels.origin)
    return tracker


def run_service(
    read_config: Callable[[], Config],
    state_directory: Path,
    make_tracker: Callable[[Config], Tracker] = load_tracker,
    make_source: Callable[[CameraSettings], Source] = open_source,
    origin: Origin | None = None,
) -> bool:
    """True if a recording played to its end. Raises ConfigError for what a restart cannot mend."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a reload during the start must not end it
    with open_service(read_config, state_directory, make_tracker, make_source, origin) as operator:
        _handle_signals(operator)
        gc.freeze()  # a full collection would walk every module between two frames
        return operator.service.run()


@contextmanager
def open_service(
    read_config: Callable[[], Config],
    state_directory: Path,
    make_tracker: Callable[[Config], Tracker] = load_tracker,
    make_source: Callable[[CameraSettings], Source] = open_source,
    origin: Origin | None = None,
    output: TextIO | None = None,
) -> Iterator[Operator]:
    """A service that is ready to run. With no broker it prints to `output`, or else to stdout."""
    with ExitStack() as stack:
        try:
            config = read_config()
            # The camera warms up while the kernels load, and its mistakes are told sooner.
            source = stack.enter_context(make_source(config.camera))
            if not source.live:
                state_directory /= RECORDING_FOLDER
            folder = stack.enter_context(claim(state_directory, config.device))
            clock = Clock()
            if config.broker:
                publisher = _connect(
                    config, source, folder, clock, origin["flags"] if origin else {}
                )
            else:
                log.info("no broker is set, so the messages are printed")
                publisher = PrintingPublisher(config.device, output or sys.stdout)
            tracker = make_tracker(config)
            from ..attention import Monitor
            from .loop import Service

            monitor = Monitor(config, folder if source.live else None, tracker.classes)
            service = Service(config, source, tracker, monitor, publisher, clock)
            operator = stack.enter_context(closing(Operator(service, read_config, make_tracker)))
            del tracker  # a reload frees it
        except InputError as error:
            raise ConfigError(str(error)) from error
        stack.enter_context(
            control.serve(folder, {**operator.handlers(), "origin": lambda: origin})
        )
        yield operator


def _connect(
    config: Config, source: Source, folder: Path | None, clock: Clock, flags: dict[str, Any]
) -> Publisher:
    from ..mqtt.brokers import BrokerPublisher
    from ..mqtt.transport.identity import identify

    # A config whose source a flag replaces describes a camera, and so does the name in it.
    named = "device" in flags or "camera.source" not in flags
    identity = identify(config.device, folder, not source.live, named)
    if identity.device != config.device:
        log.info("this is a recording, so it publishes as %s", identity.device)
    return BrokerPublisher(config, identity, folder, clock)


def _handle_signals(operator: Operator) -> None:
    had_terminal = os.isatty(2)

    def give_up() -> None:
        log.warning("the stop did not finish within %g s; leaving anyway", STOP_SECONDS)
        os._exit(0)  # the brokers send the will, and the next start ends what is open

    def stop(*_: object) -> None:
        operator.service.stop()
        timer = threading.Timer(STOP_SECONDS, give_up)
        timer.daemon = True
        timer.start()

    def reload() -> None:
        with suppress(InputError):  # it has been logged
            operator.reload()

    def hang_up(*_: object) -> None:
        if had_terminal and not os.isatty(2):  # a closed terminal must not leave the camera on
            stop()
        else:
            threading.Thread(target=reload, name="reload", daemon=True).start()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGHUP, hang_up)
