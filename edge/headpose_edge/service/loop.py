"""The frame loop: source, tracker, monitor, reporter.

Everything here runs on one thread, which waits for nothing but the next frame. Other threads
reach it through `call` and `stop`.
"""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from time import perf_counter
from typing import TYPE_CHECKING, Any, TypeVar

from ..attention import View
from ..attention.vehicle.gpsd import Gpsd
from ..mqtt.incoming import read_speed
from ..preview.snapshots import Snapshots
from ..system import systemd
from .meter import Meter
from .reporter import Reporter

if TYPE_CHECKING:
    from ..attention import Monitor, Observation
    from ..mqtt.events import Payload
    from ..mqtt.incoming import Request
    from ..mqtt.publisher import Publisher
    from ..sources import Frame, Source
    from ..system.clock import Clock
    from ..vision.tracker import Tracker
    from .config.loading import Config

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_CHORE_SECONDS = 1.0


class Service:
    def __init__(
        self,
        config: Config,
        source: Source,
        tracker: Tracker,
        monitor: Monitor,
        publisher: Publisher,
        clock: Clock,
    ) -> None:
        self.config = config
        self.monitor = monitor
        self._source = source
        self._tracker = tracker
        self._publisher = publisher
        self._clock = clock
        self.snapshots = Snapshots(self.status)
        self._reporter = Reporter(config, publisher, clock, self._describe, not source.live)
        self._watchdog = systemd.Watchdog()
        self._calls: deque[Callable[[], None]] = deque()
        self._gpsd: Gpsd | None = None
        self._stopping = False
        self._own_seconds = {"attention": 0.0, "publish": 0.0}
        self._frames = 0
        self._restart_meter()
        self._camera_state = "starting" if source.live else source.state
        self._calibration_state = monitor.status()["calibration"]["state"]

    def run(self) -> bool:
        """Until the recording ends (True) or `stop` is called. What is open is then ended."""
        self._publish_events([])
        self._reporter.publish_status()
        self._publisher.start(wait=not self._source.live)
        self._follow_gpsd(self.config.vehicle.gpsd)
        systemd.ready()
        played_out = False
        try:
            self._restart_meter()
            for frame in self._source.frames():
                if self._stopping:
                    break
                self._step(frame)
            played_out = not self._stopping
        finally:
            systemd.stopping()
            self._follow_gpsd(None)
            self._finish(hurry=not played_out)
        return played_out

    def stop(self) -> None:
        self._stopping = True

    def call(self, function: Callable[[], Result]) -> Future[Result]:
        """Have the frame loop call `function` before its next frame."""
        outcome: Future[Result] = Future()

        def settle() -> None:
            try:
                outcome.set_result(function())
            except Exception as error:
                outcome.set_exception(error)

        self._calls.append(settle)
        return outcome

    def reconfigure(self, config: Config, tracker: Tracker) -> Payload:
        """Go on with these settings, and give the status that follows."""
        # A tracker that would do the same stays, and with it the faces that it follows.
        is_same = tracker.model.checksum == self._tracker.model.checksum
        if not is_same or config.vision != self.config.vision or config.vision.yunet:
            self._tracker = tracker
            self.monitor.tracker_changed(tracker.classes)
            self._restart_meter()
        self.config = config
        self._source.reconfigure(config.camera)
        self.monitor.configure(config)
        self._follow_gpsd(config.vehicle.gpsd)
        self._reporter.use_config(config)
        self._reporter.publish_status()
        return self.status()

    def status(self) -> Payload:
        return self._reporter.status()

    def _describe(self) -> Payload:
        source = self._source
        return {
            "fps": self._meter.fps,
            "frames": self._frames,
            "stage_ms": self._meter.stage_ms,
            "source": source.describe().encode(errors="replace").decode(),  # may be a file name
            "camera": source.state,
            "camera_problem": source.problem,
            "model": self._tracker.model.checksum,
            "classes": list(self._tracker.classes.names),
            "zones": list(self.config.all_zones()),
            **self.monitor.status(),
            **({"speed_problem": self._gpsd.problem} if self._gpsd else {}),
        }

    def _step(self, frame: Frame | None) -> None:
        source, monitor, requests = self._source, self.monitor, self._publisher.requests
        while self._calls:
            self._calls.popleft()()
        while requests:
            self._obey(requests.popleft())

        if frame is None:
            observation = monitor.no_frame(source.state, source.problem, self._clock.uptime())
            self._report(observation)
        else:
            observation = self._watch(frame)
        self.snapshots.offer(frame.pixels if frame else None, observation)

        if source.state != self._camera_state:
            self._notice_camera()
        if observation.calibration != self._calibration_state:
            self._calibration_state = observation.calibration
            self._reporter.publish_status()
        if (now := self._clock.uptime()) >= self._chores_due:
            self._do_chores(now)
        if not source.hung:
            self._watchdog.feed()

    def _watch(self, frame: Frame) -> Observation:
        pixels, seconds = frame.pixels, frame.seconds
        faces = [] if self.monitor.paused else self._tracker.update(pixels, seconds)
        tracked = perf_counter()
        observation = self.monitor.update(faces, View.of(pixels, self._source.fov), seconds)
        observed = perf_counter()
        self._report(observation)
        self._own_seconds["attention"] += observed - tracked
        self._own_seconds["publish"] += perf_counter() - observed
        self._frames += 1
        self._meter.frames += 1
        self._source.expose_for(observation.subject.box if observation.subject else None)
        return observation

    def _report(self, observation: Observation) -> None:
        self._reporter.publish_pose(observation)
        if observation.events:
            self._publish_events(observation.events)
        if observation.checkpoint:
            self._reporter.keep_checkpoint(observation.checkpoint)

    def _publish_events(self, events: list[Payload]) -> None:
        self._reporter.publish_events(events, self.monitor.active_alerts)

    def _obey(self, request: Request) -> None:
        if request.name == "speed":
            self.monitor.set_speed(request.speed)
            return
        log.info("command: %s", request.name)
        if request.name == "calibrate":
            self.monitor.start_calibration().add_done_callback(_log_calibration)
        elif request.name == "pause":
            self._publish_events(self.monitor.pause())
        else:
            self.monitor.resume()
        self._reporter.publish_status()

    def _follow_gpsd(self, address: str | None) -> None:
        def deliver(report: bytes) -> None:
            if request := read_speed(report):
                self._publisher.requests.append(request)

        if self._gpsd and self._gpsd.address != address:
            self._gpsd.close()
            self._gpsd = None
        if address and not self._gpsd:
            self._gpsd = Gpsd(address, deliver)

    def _notice_camera(self) -> None:
        source = self._source
        self._camera_state = source.state
        if source.problem:
            log.warning("%s", source.problem)
        else:
            log.info("%s: %s", source.describe(), source.state)
        self._restart_meter()
        self._reporter.publish_status()

    def _do_chores(self, now: float) -> None:
        self._chores_due = now + _CHORE_SECONDS
        self._publisher.check()
        self._meter.read(now, self._stage_seconds())
        self._reporter.refresh_status()

    def _stage_seconds(self) -> dict[str, float]:
        return self._tracker.stage_seconds | self._own_seconds

    def _restart_meter(self) -> None:
        now = self._clock.uptime()
        self._meter = Meter(now, self._stage_seconds())
        self._chores_due = now + _CHORE_SECONDS

    def _finish(self, hurry: bool) -> None:
        try:
            self._publish_events(self.monitor.finish())
            if not self._meter.fps:  # a recording that took under a second
                self._meter.read(self._clock.uptime(), self._stage_seconds())
            self._reporter.publish_status()
        finally:
            self._publisher.close(hurry)


def _log_calibration(outcome: Future[Any]) -> None:
    log.info("%s", outcome.exception() or "calibrated")
