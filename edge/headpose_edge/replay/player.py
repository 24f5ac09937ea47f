"""A recording's faces through the monitor, to the events that `run` would publish."""

import logging
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass

from tqdm import tqdm

from ..attention import Monitor
from ..mqtt.events import Numbering, Payload, is_durable
from ..mqtt.publisher import Publisher
from ..mqtt.settings import Topic
from ..service.config.loading import Config
from ..service.reporter import Reporter
from ..sources.recorded import Recording
from ..system.clock import Clock
from ..vision.tracker import Tracker
from .marked_video import MarkedVideo
from .speed import SpeedLog
from .timeline import Timeline
from .tracks import CacheMiss, Step, Tracks

log = logging.getLogger(__name__)

_BAR = "{percentage:3.0f}%|{bar}| {n:.0f} of {total:.0f} s, {remaining} to go"
_BAR_WITHOUT_END = "{n:.0f} s played in {elapsed}"


@dataclass
class Outcome:
    events: list[Payload]
    summary: Payload
    timeline: Timeline | None
    warnings: list[str]


@dataclass
class Player:
    recording: Recording
    tracker: Tracker
    config: Config
    speeds: SpeedLog | None = None
    video: MarkedVideo | None = None
    keeps_timeline: bool = False

    def play(self) -> Outcome:
        tracks = Tracks(self.recording, self.tracker, self.config)
        if not self.video:  # a copy could not start again after a miss
            with suppress(CacheMiss):
                outcome = self._play(tracks.recalled())
                outcome.warnings = tracks.cached_warnings
                for warning in outcome.warnings:
                    log.warning("%s", warning)
                return outcome
        return self._play(tracks.tracked())

    def _play(self, steps: Generator[Step, None, None]) -> Outcome:
        monitor = Monitor(self.config, None, self.tracker.classes)
        collector = _Collector()
        reporter = Reporter(self.config, collector, Clock(), dict, is_recording=True)
        timeline = Timeline(list(self.config.all_zones())) if self.keeps_timeline else None
        speeds, video, length = self.speeds, self.video, self.recording.seconds
        bar_format = _BAR if length else _BAR_WITHOUT_END
        bar = tqdm(total=length, bar_format=bar_format, disable=None, leave=False)
        with closing(steps), bar:
            shown = 0
            for sighting, view in steps:
                seconds = sighting.seconds
                if speeds:
                    monitor.set_speed(speeds.at(seconds))
                observation = monitor.update(sighting.faces, view, seconds)
                if observation.events:
                    reporter.publish_events(observation.events, ())
                if timeline:
                    timeline.add(observation)
                if video:
                    video.add(observation)
                if shown + 1 <= seconds <= (length or seconds):
                    bar.update(int(seconds) - shown)
                    shown = int(seconds)
        reporter.publish_events(monitor.finish(), ())
        return Outcome(collector.events, monitor.totals(), timeline, self.recording.warnings)


class _Collector(Publisher):
    def __init__(self) -> None:
        super().__init__()
        self.events: list[Payload] = []
        self._numbering = Numbering()

    def start(self, wait: bool) -> None:
        pass

    def publish(self, topic: Topic, payload: Payload) -> None:
        if topic == "event":
            self.events.append(self._numbering.number(payload) if is_durable(payload) else payload)

    def close(self, hurry: bool) -> None:
        pass
