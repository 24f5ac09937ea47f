"""The real service with scripted frames and faces, in this process or in one of its own."""

import argparse
import json
import os
import subprocess
import sys
import time
from itertools import count, islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from headpose_edge.face import Face
from headpose_edge.service.config.loading import ConfigError, load_config
from headpose_edge.sources import Frame, Source
from headpose_edge.vision.classes import PoseClasses

CLASSES = PoseClasses()
PIXELS = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)

# The yaw at each second; None is nobody.
SCRIPTS = {
    "ahead": lambda seconds: 10.0,
    "away": lambda seconds: 60.0,
    "glances": lambda seconds: 60.0 if seconds % 8 >= 3 else 0.0,
}


class ScriptedTracker:
    classes = CLASSES
    model = SimpleNamespace(checksum="5" * 64)

    def __init__(self, yaw_at):
        self._yaw_at = yaw_at
        self.stage_seconds = {"search": 0.0, "align": 0.0, "pose": 0.0}

    def update(self, frame, seconds):
        self.stage_seconds["pose"] += 0.002
        yaw = self._yaw_at(seconds)
        if yaw is None:
            return []
        return [Face((50, 30, 60, 60), yaw, 0.0, 0.0, CLASSES.name(yaw), 0.99, 1)]


class ScriptedSource(Source):
    """Yields what `script(source)` does, so that a test can act between two frames."""

    hung = False

    def __init__(self, script, live=False):
        self._script = script
        self.live = live

    def frames(self):
        return self._script(self)

    def describe(self):
        return "script"

    def close(self):
        pass


class ServiceProcess:
    """`arguments` follow `python -m`. Its stderr goes to a file, and its state to the folder."""

    def __init__(self, folder, *arguments, state=None, stdout=None, **environment):
        self.environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(
                str(Path(__file__).parents[2] / folder) for folder in ("tests", "edge")
            ),
            "STATE_DIRECTORY": str(state or folder / "state"),
            "RUNTIME_DIRECTORY": str(folder),  # so that a kill leaves nothing in /dev/shm
            **environment,
        }
        self._log = folder / f"service-{time.monotonic_ns()}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *map(str, arguments)],
                env=self.environment,
                stdout=stdout or subprocess.DEVNULL,
                stderr=log,
            )

    @property
    def log(self):
        return self._log.read_text()

    def ask(self, *arguments):
        """Run `headpose` beside the service."""
        command = [sys.executable, "-m", "headpose_edge", *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()


def scripted_service(folder, config, *arguments, **options):
    path = folder / "config.toml"
    path.write_text(config)
    return ServiceProcess(folder, "support.scripted", path, *arguments, **options)


def _real_pictures():
    """The demo clip in grey at 640x480, as a Pi camera would give it."""
    import cv2

    from headpose_edge.commands.options import DEMO_CLIP
    from headpose_edge.sources import CameraSettings, open_source

    with open_source(CameraSettings(str(DEMO_CLIP), fast=True)) as clip:
        return [cv2.resize(frame.pixels, (640, 480)) for frame in clip.frames()]


def _log_raised_events(path):
    """Each durable event reaches the kernel before the frame loop goes on, to outlive SIGKILL."""
    from headpose_edge.mqtt.brokers import BrokerPublisher
    from headpose_edge.mqtt.events import is_durable

    log, publish = path.open("ab", buffering=0), BrokerPublisher.publish

    def publish_and_log(self, topic, payload):
        publish(self, topic, payload)
        if topic == "event" and is_durable(payload):
            log.write(json.dumps(payload).encode() + b"\n")

    BrokerPublisher.publish = publish_and_log


def _allow_for_a_loaded_machine():
    """A real stop gives up within two seconds, which a busy test machine may need for less."""
    from headpose_edge.mqtt import brokers
    from headpose_edge.mqtt.transport import link
    from headpose_edge.service import process

    brokers.FIRST_CONNECTION_SECONDS = link.HURRIED_DRAIN_SECONDS = 20
    link.HURRIED_GOODBYE_SECONDS = 10
    process.STOP_SECONDS = 50


def main():
    from headpose_edge.service import process
    from headpose_edge.system.logs import start_logging
    from headpose_edge.system.state import state_directory

    parser = argparse.ArgumentParser()
    parser.add_argument("config", type=Path)
    parser.add_argument("script", choices=[*SCRIPTS, "clip"], help="clip uses the real tracker")
    parser.add_argument("--step", type=float, default=0.1, help="scripted seconds a frame")
    parser.add_argument(
        "--fps", type=float, default=100, help="real frames a second; 0 is flat out"
    )
    parser.add_argument("--recording", action="store_true", help="rather than a camera")
    parser.add_argument("--frames", type=int)
    parser.add_argument("--blank", type=int, default=0, help="empty frames after each showing")
    parser.add_argument("--hang-after", type=int, help="block for ever after this many frames")
    parser.add_argument("--raised", type=Path, help="log each durable event here")
    parser.add_argument("--entered", type=Path, help="on exit, write when each frame went in")
    arguments = parser.parse_args()
    pictures = _real_pictures() if arguments.script == "clip" else [PIXELS]
    pictures += [np.full_like(pictures[0], 90)] * arguments.blank
    entered = []

    def frames(source):
        began = time.monotonic()
        for index in islice(count(), arguments.frames):
            if arguments.fps:
                time.sleep(max(0, began + index / arguments.fps - time.monotonic()))
            if index == arguments.hang_after:
                print("hanging", file=sys.stderr, flush=True)
                time.sleep(3600)
            if arguments.entered:
                entered.append(time.monotonic())
            yield Frame(pictures[index % len(pictures)], index * arguments.step)

    def make_tracker(config):
        if arguments.script == "clip":
            return process.load_tracker(config)
        return ScriptedTracker(SCRIPTS[arguments.script])

    if arguments.raised:
        _log_raised_events(arguments.raised)
    if arguments.hang_after is None:
        _allow_for_a_loaded_machine()
    start_logging()
    try:
        process.run_service(
            lambda: load_config(arguments.config),
            state_directory(),
            make_tracker,
            lambda settings: ScriptedSource(frames, live=not arguments.recording),
        )
    except ConfigError as error:
        sys.exit(str(error))
    if arguments.entered:
        arguments.entered.write_text(json.dumps(entered))


if __name__ == "__main__":
    main()
