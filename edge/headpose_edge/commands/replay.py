"""`headpose replay`"""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .options import add_settings, read_settings

if TYPE_CHECKING:
    from ..replay.player import Outcome
    from ..service.config.loading import Config

_MOST_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It touches no broker, and neither reads nor changes a service's calibration."
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a video or a folder of pictures")
    add_settings(parser, "profile", "model")
    add("--speed", type=Path, metavar="FILE.csv", help="a vehicle's speed: columns seconds and kmh")
    add("--json", action="store_true", help="print one object, with the events and the summary")
    add("--report", type=Path, metavar="FILE.html", help="write a page with the timeline")
    add("--video", type=Path, metavar="FILE.mp4", help="write a marked copy")


def run(arguments: argparse.Namespace) -> int:
    from ..system.logs import start_logging

    start_logging()
    config = read_settings(arguments)
    inputs = [path for path in (arguments.config, Path(config.model)) if path]
    outcome = replay(config, arguments.speed, arguments.report, arguments.video, inputs)
    if arguments.json:
        print(json.dumps({"events": outcome.events, "summary": outcome.summary}))
    else:
        print_summary(outcome, config)
        for path in filter(None, (arguments.report, arguments.video)):
            print(f"Wrote {_printable(str(path))}")
    return 0


def replay(
    config: Config,
    speed: Path | None = None,
    report: Path | None = None,
    video: Path | None = None,
    inputs: Sequence[Path] = (),
) -> Outcome:
    """Play the config's source. No output may replace it, or any of the other `inputs`."""
    from msgspec import structs

    from ..replay.marked_video import SUFFIXES, MarkedVideo
    from ..replay.player import Player
    from ..replay.report import render_report
    from ..replay.speed import SpeedLog
    from ..sources import address_of
    from ..sources.pictures import is_picture
    from ..sources.recorded import open_recording
    from ..system.atomic import write_atomically
    from ..vision.tracker import Tracker

    kind, target = address_of(config.camera.source)
    if kind != "recording":
        raise InputError(
            "replay needs a video or a folder; `headpose run` takes cameras and streams"
        )
    if is_picture(Path(target)) and not Path(target).is_dir():
        raise InputError("replay needs a video or a folder; `headpose estimate` takes a picture")
    if speed and config.profile != "vehicle":
        raise InputError("--speed does nothing without the vehicle profile; add --profile vehicle")
    speeds = SpeedLog(speed) if speed else None
    with ExitStack() as stack:
        settings = structs.replace(config.camera, fast=True)
        recording = stack.enter_context(open_recording(Path(target), settings))
        taken = [*inputs, *recording.files, *([speed] if speed else [])]
        _check_output(report, (".html", ".htm"), taken)
        _check_output(video, SUFFIXES, taken)
        if speeds and recording.seconds:
            speeds.check_reaches(recording.seconds)
        copy = None
        if video:
            original = stack.enter_context(open_recording(Path(target), settings, colour=True))
            copy = stack.enter_context(closing(MarkedVideo(video, original)))
        tracker = Tracker(config.model, config.vision)
        outcome = Player(recording, tracker, config, speeds, copy, bool(report)).play()
        if speeds and not recording.seconds:
            speeds.check_reaches(outcome.summary["duration"])
        try:
            if report:
                write_atomically(report, render_report(Path(target).name, outcome, config))
            if copy:
                copy.keep()
        except OSError as error:
            raise InputError(f"could not write {report or video}: {error.strerror}") from error
    return outcome


def print_summary(outcome: Outcome, config: Config) -> None:
    from ..replay.wording import clock_time, list_episodes, list_figures, span

    for label, figure in list_figures(outcome.summary):
        print(f"{label:<16}{figure}")
    for alert, count in outcome.summary.get("alerts", {}).items():
        if count:
            print(f"  {count:,} {alert}")
    if episodes := list_episodes(outcome.events, config):
        print()
    for each in episodes[:_MOST_LISTED]:
        lasted, text = span(each.end - each.start), _printable(each.text)
        print(f"{clock_time(each.start):>9}  {each.name:<20}{lasted:>7}  {text}")
    if len(episodes) > _MOST_LISTED:
        print(f"and {len(episodes) - _MOST_LISTED:,} more, which --report and --json list")
    if not config.profile:
        print("There are no alerts or visits without --profile vehicle or kiosk.")


def _check_output(path: Path | None, suffixes: Sequence[str], inputs: Sequence[Path]) -> None:
    """Refuse now what would fail, or destroy a file, once the work is done."""
    if path is None:
        return
    try:
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise InputError(f"{path}: this would overwrite an input; give another name")
        if path.suffix.lower() not in suffixes or (path.exists() and not path.is_file()):
            raise InputError(f"{path}: give the name of a file that ends in {suffixes[0]}")
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise InputError(f"{path}: its folder is missing or not writable")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _printable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "replace").decode(encoding)
