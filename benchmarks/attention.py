"""What the monitor and an unwatched preview add to a frame, beside the tracker in the same run."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from headpose_edge import Tracker
from headpose_edge.attention import Monitor, View
from headpose_edge.attention.settings import PROFILE_DEFAULTS, AttentionSettings
from headpose_edge.preview.snapshots import Snapshots
from headpose_edge.sources import CameraSettings, open_source
from headpose_edge.vision.settings import VisionSettings


def measure(clip: Path, profile: str | None) -> dict[str, float]:
    """Mean microseconds of this thread's CPU time a frame, the clock's own cost included."""
    tracker = Tracker(
        settings=VisionSettings(**PROFILE_DEFAULTS.get(profile, {}).get("vision", {}))
    )
    monitor = Monitor(AttentionSettings(profile), None, tracker.classes)
    totals = dict.fromkeys(["tracker", "monitor", "preview"], 0.0)

    def timed(name: str, function: Callable, *arguments: object) -> object:
        start = time.thread_time()
        result = function(*arguments)
        totals[name] += time.thread_time() - start
        return result

    frames = 0
    snapshots = Snapshots(dict)
    with open_source(CameraSettings(str(clip), fast=True)) as source:
        for frame in source.frames():
            frames += 1
            faces = timed("tracker", tracker.update, frame.pixels, frame.seconds)
            view = View.of(frame.pixels, source.fov)
            observation = timed("monitor", monitor.update, faces, view, frame.seconds)
            timed("preview", snapshots.offer, frame.pixels, observation)
    return {name: 1e6 * total / frames for name, total in totals.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    for clip in parser.parse_args().clips:
        for profile in (None, "vehicle", "kiosk"):
            times = measure(clip, profile)
            figures = ", ".join(f"{name} {mean:.1f} µs" for name, mean in times.items())
            share = times["monitor"] / times["tracker"]
            print(f"{clip.name}, profile {profile}: {figures}; monitor/tracker {share:.2f}")


if __name__ == "__main__":
    main()
