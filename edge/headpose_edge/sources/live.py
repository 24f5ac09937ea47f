"""Cameras and streams: always the newest frame, and recovery from every fault.

One thread makes every driver call, so a driver that hangs cannot keep the fault from being told.
"""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from .repeats import Repeats
from .settings import CameraSettings
from .source import Box, Frame, Source, State
from .strobe import Strobe

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.25  # between Nones while there is no frame
FROZEN_SECONDS = 2.0  # without a frame, after which a working camera counts as frozen
REPEAT_SECONDS = 2.0  # of one picture, after which it does too
STILL_SCENE_SECONDS = 60.0  # the same, for an encoder that has no face in view
REOPEN_REPEATING_SECONDS = 10.0
RETRY_SECONDS = (0.5, 1.0, 2.0, 4.0)  # between attempts to open; the last one repeats
OPEN_LIMIT_SECONDS = 45.0  # a driver call that outlasts its limit has hung
CALL_LIMIT_SECONDS = 12.0
CLOSE_SECONDS = 1.0
_FIRST_INTERVAL = 1.0  # allowed for until a second frame shows the pace


class Fault(Exception):
    """A camera's failure, with a line that says how to mend it."""

    def __init__(self, state: State, problem: str) -> None:
        super().__init__(problem)
        self.state = state


class Camera(ABC):
    """One kind of driver. After a fault it is closed and opened again."""

    name: str
    fov: float | None = None  # degrees across its frames, if it knows
    repeats_still_scenes = False  # as a video encoder does between its key frames

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def read(self) -> Frame:
        """Wait for the next frame, or raise Fault."""

    def release(self, frame: Frame) -> None:  # noqa: B027 (for drivers that lend buffers)
        """Take back a frame that nobody reads any more."""

    def expose_for(self, frame: Frame, box: Box | None, enabled: bool) -> None:  # noqa: B027
        """Called on the consumer's thread, so it must not wait for the driver."""

    @abstractmethod
    def close(self) -> None:
        """Also called after an `open` that failed."""


class LiveSource(Source):
    live = True

    def __init__(self, camera: Camera, settings: CameraSettings) -> None:
        self._camera = camera
        self.settings = settings
        self.fov = settings.fov or self.fov
        self.state = "starting"
        self._changed = threading.Condition()
        self._newest: Frame | None = None  # waiting for the consumer
        self._lent: Frame | None = None  # in the consumer's hands
        self._held: list[Frame] = []  # read, and not yet released
        self._last_frame_at: float | None = None
        self._interval = 0.0  # between the last two frames; a slow stream is not a frozen one
        self._strobe = Strobe()
        self._repeats = Repeats()
        self._sees_face = False
        self._opened_at = 0.0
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
                self._orient(frame, self._camera.fov)
            yield frame

    def describe(self) -> str:
        return self._camera.name

    def expose_for(self, box: Box | None) -> None:
        self._sees_face = box is not None
        if self._lent is not None:
            self._camera.expose_for(self._lent, box, self.settings.face_exposure)

    def close(self) -> None:
        with self._changed:
            self._closed, self._lent = True, None
            self._changed.notify_all()
        self._thread.join(CLOSE_SECONDS)

    def _notice_silence(self) -> None:
        silence = time.monotonic() - (self._last_frame_at or 0)
        if self.hung:
            self._report("frozen", "its driver hangs; restart the service, or else the board")
        elif self.state == "ok" and silence > FROZEN_SECONDS + 1.5 * self._interval:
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
                self._opened_at = time.monotonic()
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
        if not (self._strobe.is_unlit(frame.pixels) or self._is_frozen(frame)):
            now = time.monotonic()
            with self._changed:
                is_first = (self._last_frame_at or 0) < self._opened_at
                self._interval = _FIRST_INTERVAL if is_first else now - (self._last_frame_at or 0)
                self._newest, self._last_frame_at = frame, now
                self._changed.notify_all()
        self._release_unused()

    def _is_frozen(self, frame: Frame) -> bool:
        may_be_still = self._camera.repeats_still_scenes and not self._sees_face
        limit = STILL_SCENE_SECONDS if may_be_still else REPEAT_SECONDS
        overdue = self._repeats.seconds_unchanged(frame) - limit
        if overdue < 0:
            return False
        problem = "it repeats one picture; restart the camera"
        if min(overdue, time.monotonic() - self._opened_at) > REOPEN_REPEATING_SECONDS:
            raise Fault("frozen", problem)
        self._report("frozen", problem)
        return True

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
