"""The checks of `headpose doctor`. Each fault comes with how to mend it."""

from __future__ import annotations

import os
import secrets
import time
from base64 import b64decode
from collections.abc import Iterator
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from msgspec import structs

from ..errors import InputError
from ..service import control
from ..sources.settings import CameraSettings
from ..system import board
from ..system.state import state_directory

if TYPE_CHECKING:
    import numpy as np

    from ..service.config.loading import Config
    from ..sources import Source

CHECKS = ("service", "kernels", "model", "camera", "broker", "clock", "throttling")

_CAMERA_SECONDS = 20.0
_N_SAMPLES = 8  # frames, at least _SAMPLE_SECONDS apart: long enough to see one freeze or lag
_SAMPLE_SECONDS = 0.4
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
        for problem in (status.get("seat", {}).get("problem"), status.get("speed_problem")):
            if problem:
                yield Finding("warn", problem)
        if problem := status["queue_problem"]:
            yield Finding("FAIL", f"{problem}; free or repair the disk")
        if damaged := status["events_damaged"]:
            yield Finding("warn", f"{damaged} stored events were damaged; replace the card")
        if dropped := status["events_dropped"] - damaged:
            yield Finding("warn", f"{dropped} events were dropped; raise mqtt.queue_events")
        for url, count in status["events_kept"].items():
            yield Finding("warn", f"{count} events are kept for {url}, which is no longer set")

    def _check_kernels(self) -> Iterator[Finding]:
        from ..kernels.loader import kernels

        kernels.load()
        yield Finding("ok" if kernels.built else "warn", kernels.origin)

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
            with open_source(structs.replace(self._config.camera, fast=True)) as source:
                # A camera serves one process, so if the service has it, the service must tell.
                if source.describe() != status.get("source"):
                    yield from self._watch(source)
                    return
        if status["camera_problem"]:
            raise InputError(status["camera_problem"])
        text = f"{status['source']} is {status['camera']} in the service, {status['fps']:.0f} fps"
        yield Finding("ok" if status["camera"] == "ok" else "warn", text)
        if status["camera"] == "ok":
            layout = control.ask("layout")
            in_force = CameraSettings(rotation=layout["rotation"], mirror=layout["mirror"])
            yield from self._check_mounting(_pictures_of_service(), in_force)

    def _watch(self, source: Source) -> Iterator[Finding]:
        samples, due = [], -inf
        deadline = time.monotonic() + _CAMERA_SECONDS
        for frame in source.frames():
            if frame and frame.seconds >= due:
                samples.append(frame.pixels.copy())
                due = frame.seconds + _SAMPLE_SECONDS
            if source.problem or len(samples) == _N_SAMPLES or time.monotonic() > deadline:
                break
        if source.problem or not samples:
            silence = f"{source.describe()}: no frame came; check its cable and power"
            raise InputError(source.problem or silence)
        height, width = samples[-1].shape[:2]
        yield Finding("ok", f"{source.describe()} gives {width}x{height}, {source.fov:.0f}° across")
        yield from self._check_mounting(samples, source.settings)

    def _check_mounting(
        self, pictures: list[np.ndarray], camera: CameraSettings
    ) -> Iterator[Finding]:
        from ..sources.mounting import corrected_rotation, suggest_rotation
        from ..vision.estimator import Estimator

        if turn := suggest_rotation(pictures, Estimator(None, self._config.vision)):
            lie = "upside down" if turn == 180 else "on their side"
            rotation = corrected_rotation(camera, turn)
            yield Finding("warn", f"faces are {lie}; set rotation = {rotation} in [camera]")

    def _check_broker(self) -> Iterator[Finding]:
        from ..mqtt.transport.connection import BrokerError
        from ..mqtt.transport.connector import Connector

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
                connection.disconnect()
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
        reports = (board.firmware_throttling(), self._status.get("throttling"), board.throttling())
        causes = next((report for report in reports if report is not None), None)
        celsius = board.temperature()
        heat = "" if celsius is None else f", {celsius:.0f} °C"
        if causes:
            is_power = any(cause.startswith("undervoltage") for cause in causes)
            cure = "use a stronger supply and a shorter cable" if is_power else "add cooling"
            is_now = any(not cause.endswith("_since_boot") for cause in causes)
            yield Finding("FAIL" if is_now else "warn", f"{', '.join(causes)}{heat}; {cure}")
        elif celsius is not None and celsius >= _HOT_CELSIUS:
            yield Finding("warn", f"hot{heat}; add cooling")
        elif causes is not None and reports[0] is None:
            yield Finding("ok", f"none seen{heat}; vcgencmd, which knows more, did not answer")
        else:
            yield Finding("ok", ("this board reports nothing" if causes is None else "none") + heat)


def _pictures_of_service() -> list[np.ndarray]:
    import cv2
    import numpy as np

    pictures: list[Any] = []
    for _ in range(3):
        if picture := control.ask("snapshot")["picture"]:  # a paused service shows none
            jpeg = np.frombuffer(b64decode(picture["jpeg"]), np.uint8)
            pictures.append(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
        time.sleep(_SAMPLE_SECONDS)
    return pictures
