"""The service behind the page: one that is running already, or else one of our own."""

import logging
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Protocol

from msgspec import structs

from ...service import control
from ...service.config.loading import load_config
from ...service.operator import Operator
from ...service.operator import log as reload_log
from ...service.process import Origin, open_service
from ...sources import CameraSettings, Frame, Source, open_source
from ...system.state import SERVICE_STATE, state_directory
from .settings_file import SettingsFile


class ServiceLink(Protocol):
    def ask(self, command: str) -> Any: ...

    def restart(self) -> bool:
        """False if that is not in our power."""


class RunningService:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def ask(self, command: str) -> Any:
        return control.ask(command, self.folder)

    def restart(self) -> bool:
        if not (self.folder.is_relative_to(SERVICE_STATE) and shutil.which("systemctl")):
            return False
        return subprocess.run(["systemctl", "restart", "headpose"]).returncode == 0


class OwnService:
    """What `headpose run` would start, on a thread, and printing nothing."""

    def __init__(self, file: SettingsFile) -> None:
        self._file = file
        reload_log.setLevel(logging.ERROR)  # the page reports each reload, and we do the restarts
        self._start()

    def ask(self, command: str) -> Any:
        return self._operator.result().handlers()[command]()

    def restart(self) -> bool:
        self.close()
        self._start()
        return True

    def close(self) -> None:
        if not self._operator.exception():
            self._operator.result().service.stop()
        self._thread.join(5)

    def _start(self) -> None:
        self._operator: Future[Operator] = Future()
        self._thread = threading.Thread(target=self._run, name="service", daemon=True)
        self._thread.start()
        self._operator.result()

    def _run(self) -> None:
        path, flags = self._file.path, dict(self._file.flags)
        try:
            with (
                Path(os.devnull).open("w") as nowhere,
                open_service(
                    lambda: load_config(path, flags),
                    state_directory(),
                    make_source=_endless,
                    origin=Origin(path=str(path.absolute()), flags=flags),
                    output=nowhere,
                ) as operator,
            ):
                self._operator.set_result(operator)
                operator.service.run()
        except Exception as error:
            if self._operator.done():
                self._operator = Future()
            self._operator.set_exception(error)  # every later request is told


def _endless(settings: CameraSettings) -> Source:
    settings = structs.replace(settings, fast=False)
    source = open_source(settings)
    return source if source.live else _Repeating(source, settings)


class _Repeating(Source):
    """A recording that starts again at its end, so that setup can be tried without a camera."""

    def __init__(self, recording: Source, settings: CameraSettings) -> None:
        self._recording = recording
        self.settings = settings

    def frames(self) -> Iterator[Frame | None]:
        seconds = 0.0
        while True:
            start, interval = seconds, 1 / self.settings.fps
            for frame in self._recording.frames():
                if frame:
                    self.fov = self._recording.fov
                    frame.seconds = seconds = start + frame.seconds
                yield frame
            seconds += interval
            time.sleep(interval)
            self._recording.close()
            self._recording = open_source(self.settings)

    def reconfigure(self, settings: CameraSettings) -> None:
        self.settings = structs.replace(settings, fast=False)
        self._recording.reconfigure(self.settings)

    def describe(self) -> str:
        return self._recording.describe()

    def close(self) -> None:
        self._recording.close()
