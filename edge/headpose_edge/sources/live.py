"""Cameras and streams: always the newest frame, and recovery from every fault.

One thread makes every driver call, so a driver that hangs cannot keep the fault from being told.
"""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue

from .repeats import Repeats
from .settings import CameraSettings
from .source import Box, Frame, Source, State
from .strobe import Strobe, sample_of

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
        self._lock = threading.Lock()
        self._doorbell: SimpleQueue[None] = SimpleQueue()  # lighter than a Condition
        self._closed = threading.Event()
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
        self._thread = threading.Thread(target=self._keep_running, name="camera", daemon=True)
        self._thread.start()

    @property
    def hung(self) -> bool:
        return time.monotonic() > self._call_deadline

    def frames(self) -> Iterator[Frame | None]:
        while not self._closed.is_set():
            self._lent = None
            try:
                self._doorbell.get(timeout=IDLE_SECONDS)
                has_rung = True
            except Empty:
                has_rung = False
            with self._lock:
                if self._closed.is_set():
                    return
                frame, self._lent, self._newest = self._newest, self._newest, None
                if frame is not None:
                    self.state, self.problem = "ok", None
            if frame is not None:
                self._orient(frame, self._camera.fov)
                yield frame
            elif not has_rung:  # a ring may outlast its frame
                self._notice_silence()
                yield None

    def describe(self) -> str:
        return self._camera.name

    def expose_for(self, box: Box | None) -> None:
        self._sees_face = box is not None
        if self._lent is not None:
            self._camera.expose_for(self._lent, box, self.settings.face_exposure)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._lent = None
        self._doorbell.put(None)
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
        with self._lock:
            self._newest = None
            self.state, self.problem = state, f"{self._camera.name}: {problem}"

    def _keep_running(self) -> None:
        while not self._closed.is_set():
            try:
                self._call(self._camera.open, OPEN_LIMIT_SECONDS)
                self._opened_at = time.monotonic()
                while not self._closed.is_set():
                    self._call(self._fetch, CALL_LIMIT_SECONDS)
            except Fault as fault:
                self._report(fault.state, str(fault))
            except Exception as error:  # drivers raise anything, and this thread must live on
                self._report("absent", f"{type(error).__name__}: {' '.join(str(error).split())}")
            with self._lock:
                self._newest = None
            while self._lent is not None:  # closing unmaps its pixels
                time.sleep(0.01)
            for step in (self._release_unused, self._camera.close):
                try:
                    self._call(step, CALL_LIMIT_SECONDS)
                except Exception:
                    log.debug("%s did not close cleanly", self._camera.name, exc_info=True)
            pause = RETRY_SECONDS[min(self._failures, len(RETRY_SECONDS) - 1)]
            self._failures += 1
            self._closed.wait(pause)

    def _fetch(self) -> None:
        frame = self._camera.read()
        self._held.append(frame)
        self._failures = 0
        sample, is_news = sample_of(frame.pixels), False
        if not (self._strobe.is_unlit(sample) or self._is_frozen(frame, sample)):
            now = time.monotonic()
            with self._lock:
                is_first = (self._last_frame_at or 0) < self._opened_at
                self._interval = _FIRST_INTERVAL if is_first else now - (self._last_frame_at or 0)
                is_news = self._newest is None
                self._newest, self._last_frame_at = frame, now
        self._release_unused()
        if is_news:  # last, so that the consumer does not wake only to wait for the GIL
            self._doorbell.put(None)

    def _is_frozen(self, frame: Frame, sample: bytes) -> bool:
        may_be_still = self._camera.repeats_still_scenes and not self._sees_face
        limit = STILL_SCENE_SECONDS if may_be_still else REPEAT_SECONDS
        overdue = self._repeats.seconds_unchanged(frame, sample) - limit
        if overdue < 0:
            return False
        problem = "it repeats one picture; restart the camera"
        if min(overdue, time.monotonic() - self._opened_at) > REOPEN_REPEATING_SECONDS:
            raise Fault("frozen", problem)
        self._report("frozen", problem)
        return True

    def _release_unused(self) -> None:
        with self._lock:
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
