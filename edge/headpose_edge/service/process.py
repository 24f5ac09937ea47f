"""The service as a process: built from the config, and steered by signals and the socket."""

from __future__ import annotations

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import structs

from ..errors import InputError
from ..mqtt.publisher import PrintingPublisher, Publisher
from ..sources import CameraSettings, Source, open_source
from ..system.clock import Clock
from ..system.state import claim
from . import control
from .config.loading import Config, ConfigError
from .loop import Service

if TYPE_CHECKING:
    from ..vision.tracker import Tracker

log = logging.getLogger(__name__)

Result = TypeVar("Result")

STOP_SECONDS = 1.8
_ANSWER_SECONDS = 60.0


def load_tracker(config: Config) -> Tracker:
    from ..vision.tracker import Tracker

    return Tracker(config.model, config.vision)


def run_service(
    read_config: Callable[[], Config],
    state_directory: Path,
    make_tracker: Callable[[Config], Tracker] = load_tracker,
    make_source: Callable[[CameraSettings], Source] = open_source,
) -> None:
    """Raises ConfigError for what a restart cannot mend."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a reload during the start must not end it
    with ExitStack() as stack:
        try:
            config = read_config()
            # The camera warms up while the kernels load, and its mistakes are told sooner.
            source = stack.enter_context(make_source(config.camera))
            folder = stack.enter_context(claim(state_directory))
            clock = Clock()
            publisher = _make_publisher(config, folder, clock)
            tracker = make_tracker(config)
            preview = None
            if config.preview.enabled:
                from ..preview import Preview

                preview = stack.enter_context(
                    closing(Preview(config.preview, config, config.device))
                )
                log.info("the preview is at %s", preview.url)
        except InputError as error:
            raise ConfigError(str(error)) from error
        from ..attention import Monitor

        monitor = Monitor(config, folder, tracker.classes)
        service = Service(config, source, tracker, monitor, publisher, clock, preview)
        operator = Operator(service, read_config, make_tracker)
        del tracker  # a reload frees it
        stack.enter_context(control.serve(folder, operator.handlers()))
        _handle_signals(service, operator)
        gc.freeze()  # a full collection would walk all of numba between two frames
        service.run()


def _make_publisher(config: Config, folder: Path | None, clock: Clock) -> Publisher:
    if not config.broker:
        log.info("no broker is set, so the messages are printed")
        return PrintingPublisher(config.device, sys.stdout)
    from ..mqtt.brokers import BrokerPublisher

    return BrokerPublisher(config, folder, clock)


class Operator:
    """What can be asked of a running service. Each call waits on its asker's own thread."""

    def __init__(
        self,
        service: Service,
        read_config: Callable[[], Config],
        make_tracker: Callable[[Config], Tracker],
    ) -> None:
        self._service = service
        self._read_config = read_config
        self._make_tracker = make_tracker
        self._reloading = threading.Lock()

    def handlers(self) -> control.Handlers:
        monitor = self._service.monitor
        return {
            "status": lambda: self._in_loop(self._service.status),
            "reload": self.reload,
            "calibrate": lambda: _wait(self._in_loop(monitor.start_calibration).result),
            "reset-calibration": lambda: _wait(self._in_loop(monitor.reset_calibration).result),
        }

    def reload(self) -> dict[str, Any]:
        """Take `model` and `[vision]` from the config. The old ones run until the new are ready."""
        with self._reloading:
            try:
                config = self._read_config()
                tracker = self._make_tracker(config)
            except InputError as error:
                log.warning("reload refused, so the old model keeps running: %s", error)
                raise InputError(f"{error}; the old model keeps running") from error
            checksum = tracker.model.checksum
            in_force = structs.replace(
                self._service.config, model=config.model, vision=config.vision
            )
            self._in_loop(lambda: self._service.use_config(in_force))
            self._in_loop(lambda: self._service.use_tracker(tracker))
        waiting = [
            key
            for key in config.__struct_fields__
            if key not in ("model", "vision")
            and getattr(config, key) != getattr(self._service.config, key)
        ]
        log.info("reloaded: model %s", checksum[:12])
        if waiting:
            log.warning("changes to %s take effect at the next restart", ", ".join(waiting))
        return {"model": checksum, "needs_restart": waiting}

    def _in_loop(self, function: Callable[[], Result]) -> Result:
        return _wait(self._service.call(function).result)


def _wait(result: Callable[[float], Result]) -> Result:
    try:
        return result(_ANSWER_SECONDS)
    except TimeoutError as error:
        raise InputError("the service's frame loop does not answer; restart it") from error


def _handle_signals(service: Service, operator: Operator) -> None:
    had_terminal = os.isatty(2)

    def give_up() -> None:
        log.warning("the stop did not finish within %g s; leaving anyway", STOP_SECONDS)
        os._exit(0)  # the brokers send the will, and the next start ends what is open

    def stop(*_: object) -> None:
        service.stop()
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
