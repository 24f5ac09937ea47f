"""Cameras and streams: always the newest frame, and recovery from every fault.

One thread makes every driver call, so a driver that hangs cannot keep the fault from being told.
"""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from .orientation import upright, upright_fov
from .settings import DEFAULT_FOV, CameraSettings
from .source import Box, Frame, Source, State

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.25  # between Nones while there is no frame
FROZEN_SECONDS = 2.0  # without a frame, after which a working camera counts as frozen
RETRY_SECONDS = (0.5, 1.0, 2.0, 4.0)  # between attempts to open; the last one repeats
OPEN_LIMIT_SECONDS = 45.0  # a driver call that outlasts its limit has hung
CALL_LIMIT_SECONDS = 12.0
CLOSE_SECONDS = 1.0


class Fault(Exception):
    """A camera's failure, with a line that says how to mend it."""

    def __init__(self, state: State, problem: str) -> None:
        super().__init__(problem)
        self.state = state


class Camera(ABC):
    """One kind of driver. After a fault it is closed and opened again."""

    name: str
    fov = DEFAULT_FOV  # degrees across its frames, unless the settings say otherwise

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def read(self) -> Frame:
        """Wait for the next frame, or raise Fault."""

    def release(self, frame: Frame) -> None:  # noqa: B027 (for drivers that lend buffers)
        """Take back a frame that nobody reads any more."""

    def expose_for(self, frame: Frame, box: Box | None) -> None:  # noqa: B027 (optional)
        """Called on the consumer's thread, so it must not wait for the driver."""

    @abstractmethod
    def close(self) -> None:
        """Also called after an `open` that failed."""


class LiveSource(Source):
    live = True

    def __init__(self, camera: Camera, settings: CameraSettings) -> None:
        self._camera = camera
        self._settings = settings
        self.fov = settings.fov or camera.fov
        self.state = "starting"
        self._changed = threading.Condition()
        self._newest: Frame | None = None  # waiting for the consumer
        self._lent: Frame | None = None  # in the consumer's hands
        self._held: list[Frame] = []  # read, and not yet released
        self._last_frame_at: float | None = None
        self._failures = 0
        self._call_deadline = float("inf")
        self._closed = False
        self._thread = threading.Thread(target=self._keep_running, name="camera", daemon=True)
        self._thread.start()

    @property
    def hung(self) -> bool:
        return time.monotonic() > self._call_deadline

    def frames(self) -> Iterator[Frame | None]:
        while not self._closed:
            with self._changed:
                self._lent = None
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._newest or self._closed, IDLE_SECONDS)
                if self._closed:
                    return
                frame, self._lent, self._newest = self._newest, self._newest, None
                if frame is None:
                    self._notice_silence()
                else:
                    self.state, self.problem = "ok", None
            if frame is not None:
                frame.pixels = upright(frame.pixels, self._settings)
                fov = self._settings.fov or self._camera.fov
                self.fov = upright_fov(fov, frame.pixels.shape, self._settings)
            yield frame

    def describe(self) -> str:
        return self._camera.name

    def expose_for(self, box: Box | None) -> None:
        if self._lent is not None:
            self._camera.expose_for(self._lent, box)

    def close(self) -> None:
        with self._changed:
            self._closed, self._lent = True, None
            self._changed.notify_all()
        self._thread.join(CLOSE_SECONDS)

    def _notice_silence(self) -> None:
        silence = time.monotonic() - (self._last_frame_at or 0)
        if self.hung:
            self._report("frozen", "its driver hangs; restart the service, or else the board")
        elif self.state == "ok" and silence > FROZEN_SECONDS:
            self._report("frozen", "frames have stopped; check its cable, network and power")

    def _report(self, state: State, problem: str) -> None:
        if state == "absent" and self._last_frame_at is not None:
            state = "unplugged"
        with self._changed:
            self._newest = None
            self.state, self.problem = state, f"{self._camera.name}: {problem}"

    def _keep_running(self) -> None:
        while not self._closed:
            try:
                self._call(self._camera.open, OPEN_LIMIT_SECONDS)
                while not self._closed:
                    self._call(self._fetch, CALL_LIMIT_SECONDS)
            except Fault as fault:
                self._report(fault.state, str(fault))
            except Exception as error:  # drivers raise anything, and this thread must live on
                self._report("absent", f"{type(error).__name__}: {' '.join(str(error).split())}")
            with self._changed:
                self._newest = None
                self._changed.wait_for(lambda: self._lent is None)  # closing unmaps its pixels
            for step in (self._release_unused, self._camera.close):
                try:
                    self._call(step, CALL_LIMIT_SECONDS)
                except Exception:
                    log.debug("%s did not close cleanly", self._camera.name, exc_info=True)
            pause = RETRY_SECONDS[min(self._failures, len(RETRY_SECONDS) - 1)]
            self._failures += 1
            with self._changed:
                self._changed.wait_for(lambda: self._closed, pause)

    def _fetch(self) -> None:
        frame = self._camera.read()
        self._held.append(frame)
        self._failures = 0
        with self._changed:
            self._newest, self._last_frame_at = frame, time.monotonic()
            self._changed.notify_all()
        self._release_unused()

    def _release_unused(self) -> None:
        with self._changed:
            used = [frame for frame in (self._newest, self._lent) if frame is not None]
        unused = [frame for frame in self._held if frame not in used]
        self._held = used
        for frame in unused:
            self._camera.release(frame)

    def _call(self, step: Callable[[], None], limit: float) -> None:
        self._call_deadline = time.monotonic() + limit
        try:
            step()
        finally:
            self._call_deadline = float("inf")
