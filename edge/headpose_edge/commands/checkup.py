"""The checks of `headpose doctor`. Each fault comes with how to mend it."""

from __future__ import annotations

import os
import secrets
import time
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ..errors import InputError
from ..service import control
from ..system import board
from ..system.state import state_directory

if TYPE_CHECKING:
    from ..service.config.loading import Config

CHECKS = ("service", "model", "camera", "broker", "clock", "throttling")

_CAMERA_SECONDS = 20.0
_HOT_CELSIUS = 80


class Finding(NamedTuple):
    verdict: Literal["ok", "warn", "FAIL"]
    text: str


class Checkup:
    def __init__(self, config: Config, names_a_source: bool) -> None:
        self._config = config
        self._names_a_source = names_a_source

    def check(self, name: str) -> Iterator[Finding]:
        try:
            yield from getattr(self, f"_check_{name}")()
        except InputError as error:
            yield Finding("FAIL", str(error))

    @cached_property
    def _answer(self) -> dict[str, Any] | InputError:
        try:
            return control.ask("status")
        except InputError as error:
            return error

    @property
    def _status(self) -> dict[str, Any]:
        """The running service's, if there is one that answers."""
        return self._answer if isinstance(self._answer, dict) else {}

    def _check_service(self) -> Iterator[Finding]:
        if isinstance(self._answer, control.NotRunningError):
            yield Finding("warn", "not running; start it with `headpose run`, or with systemctl")
            folder = state_directory().absolute()
            nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
            if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
                yield Finding("warn", f"cannot write {folder}; set STATE_DIRECTORY elsewhere")
            return
        if isinstance(self._answer, InputError):
            raise self._answer
        status = self._status
        calibration = status["calibration"]
        yield Finding("ok", f"running model {status['model'][:12]}, {calibration['state']}")
        if status["paused"]:
            yield Finding("warn", "paused; send `resume`, or restart it")
        if calibration["problem"]:
            yield Finding("warn", calibration["problem"])
        elif status["profile"] and calibration["state"] == "uncalibrated":
            yield Finding("warn", "unless the camera is straight ahead, run `headpose calibrate`")
        if problem := status["queue_problem"]:
            yield Finding("FAIL", f"events are not stored ({problem}); free or repair the disk")
        if dropped := status["events_dropped"]:
            yield Finding("warn", f"{dropped} events were dropped; raise mqtt.queue_events")

    def _check_model(self) -> Iterator[Finding]:
        from ..service.process import load_tracker

        try:
            tracker = load_tracker(self._config)
        except InputError as error:
            raise InputError(f"{error}; copy the file again, or use the default model") from error
        checksum = tracker.model.checksum
        yield Finding("ok", f"{self._config.model}, checksum {checksum[:12]}")
        if self._status.get("model", checksum) != checksum:
            yield Finding("warn", "the service runs another; `headpose reload` reads its config")

    def _check_camera(self) -> Iterator[Finding]:
        from ..sources import open_source

        status = self._status
        if self._names_a_source or not status:
            with open_source(self._config.camera) as source:
                # A camera serves one process, so if the service has it, the service must tell.
                if source.describe() != status.get("source"):
                    deadline = time.monotonic() + _CAMERA_SECONDS
                    for frame in source.frames():
                        if frame:
                            height, width = frame.pixels.shape[:2]
                            yield Finding("ok", f"{source.describe()} gives {width}x{height}")
                            return
                        if source.problem or time.monotonic() > deadline:
                            break
                    silence = f"{source.describe()}: no frame came; check its cable and power"
                    raise InputError(source.problem or silence)
        if status["camera_problem"]:
            raise InputError(status["camera_problem"])
        text = f"{status['source']} is {status['camera']} in the service, {status['fps']:.0f} fps"
        yield Finding("ok" if status["camera"] == "ok" else "warn", text)

    def _check_broker(self) -> Iterator[Finding]:
        from ..mqtt.connection import BrokerError, Connector

        # The service's own view also shows refused topics, which connecting alone does not.
        in_service = {broker["url"]: broker for broker in self._status.get("brokers", ())}
        for url, broker in in_service.items():
            state = broker["problem"] or ("connected" if broker["connected"] else "connecting")
            verdict: Any = "FAIL" if broker["problem"] else "ok"
            yield Finding(verdict, f"{url}: {state} ({broker['events_queued']} events wait)")
        for settings in self._config.broker:
            if settings.name in in_service:
                continue
            try:
                # Under its own id and with no will, so that it disturbs no service.
                connection = Connector(settings).connect(f"headpose-doctor-{secrets.token_hex(3)}")
            except (BrokerError, InputError) as error:
                yield Finding("FAIL", f"{settings.name}: {error}")
            else:
                connection.client.disconnect()
                yield Finding("ok", f"{settings.name} accepts our connection")
        if not (in_service or self._config.broker):
            yield Finding("warn", "none is set, so messages are only printed; add a [[broker]]")

    def _check_clock(self) -> Iterator[Finding]:
        now = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
        if board.clock_synced():
            yield Finding("ok", f"{now}, synchronised")
        else:
            yield Finding(
                "warn",
                f"{now}, not synchronised, so dates may be wrong and TLS may fail;"
                " go online and run `sudo timedatectl set-ntp true`",
            )

    def _check_throttling(self) -> Iterator[Finding]:
        causes, celsius = board.throttling(), board.temperature()
        heat = "" if celsius is None else f", {celsius:.0f} °C"
        if causes:
            is_power = any(cause.startswith("undervoltage") for cause in causes)
            cure = "use a stronger supply and a shorter cable" if is_power else "add cooling"
            is_now = any(not cause.endswith("_since_boot") for cause in causes)
            yield Finding("FAIL" if is_now else "warn", f"{', '.join(causes)}{heat}; {cure}")
        elif celsius is not None and celsius >= _HOT_CELSIUS:
            yield Finding("warn", f"hot{heat}; add cooling")
        else:
            yield Finding("ok", ("this board reports nothing" if causes is None else "none") + heat)
