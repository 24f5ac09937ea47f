"""`headpose bench`"""

from __future__ import annotations

import argparse
import json
import platform
import time
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import TYPE_CHECKING, Any

from msgspec import structs

from ..errors import InputError
from ..service.config.loading import Config
from ..system import board
from .options import DEMO_CLIP, add_settings, read_settings

if TYPE_CHECKING:
    from ..sources import Frame


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Without --source it uses the bundled clip and an empty scene, at the camera's size."
        " Capture and decoding are not counted."
    )
    add_settings(parser, "source", "profile", "model", installed=True)
    parser.add_argument("--frames", type=int, default=600, help="for each scene (default: 600)")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def run(arguments: argparse.Namespace) -> int:
    if arguments.frames < 1:
        raise InputError("--frames must be 1 or more")
    config = read_settings(arguments)
    if arguments.source:
        scenes = {"your source": _frames_of(config, arguments.source)}
    else:
        scenes = {"one face": _clip_frames(config), "nobody": _empty_frames(config)}
    report = {
        "machine": platform.machine(),
        "model": config.model,
        "fps": config.camera.fps,
        "scenes": {
            name: _measure(config, islice(frames, arguments.frames))
            for name, frames in scenes.items()
        },
        "temperature": board.temperature(),
        "throttling": board.throttling(),
    }
    print(json.dumps(report) if arguments.json else _as_table(report))
    return 0


def _measure(config: Config, frames: Iterable[Frame]) -> dict[str, Any]:
    import numpy as np

    from ..attention import Monitor, View
    from ..service.process import load_tracker
    from ..sources.source import Source

    tracker = load_tracker(config)
    monitor = Monitor(config, None, tracker.classes)
    totals, attention, with_a_face = [], 0.0, 0
    for frame in frames:
        began = time.perf_counter()
        faces = tracker.update(frame.pixels, frame.seconds)
        tracked = time.perf_counter()
        monitor.update(faces, View.of(frame.pixels, Source.fov), frame.seconds)
        observed = time.perf_counter()
        totals.append(observed - began)
        attention += observed - tracked
        with_a_face += bool(faces)
        height, width = frame.pixels.shape[:2]
    stages = tracker.stage_seconds | {"attention": attention}
    return {
        "size": f"{width}x{height}",
        "frames": len(totals),
        "frames_with_a_face": with_a_face,
        "stage_ms": {name: 1000 * seconds / len(totals) for name, seconds in stages.items()},
        "mean_ms": 1000 * float(np.mean(totals)),
        "p99_ms": 1000 * float(np.percentile(totals, 99)),
    }


def _frames_of(config: Config, name: str) -> Iterator[Frame]:
    from ..sources import open_source

    with open_source(structs.replace(config.camera, source=name, fast=True)) as source:
        for frame in source.frames():
            if frame:
                yield frame
            elif source.problem:
                raise InputError(source.problem)


def _camera_size(config: Config) -> tuple[int, int]:
    return config.camera.width, config.camera.height or config.camera.width * 3 // 4


def _clip_frames(config: Config) -> Iterator[Frame]:
    """The bundled clip over and over, in grey as a Pi camera delivers it."""
    import cv2

    from ..sources import Frame

    indices = count()
    while True:
        for frame in _frames_of(Config(), str(DEMO_CLIP)):
            pixels = cv2.resize(frame.pixels, _camera_size(config))
            yield Frame(pixels, next(indices) / config.camera.fps)


def _empty_frames(config: Config) -> Iterator[Frame]:
    """Clutter at several scales, since a blank picture would flatter the search."""
    import cv2
    import numpy as np

    from ..sources import Frame

    random = np.random.default_rng(0)
    layers = [
        cv2.resize(random.random((side, side)), _camera_size(config), interpolation=cv2.INTER_CUBIC)
        for side in (4, 12, 36, 108)
    ]
    pixels = np.clip(255 * np.average(layers, 0, (8, 4, 2, 1)), 0, 255).astype(np.uint8)
    for index in count():
        yield Frame(pixels, index / config.camera.fps)


def _as_table(report: dict[str, Any]) -> str:
    scenes, fps = report["scenes"], report["fps"]
    columns = [
        {
            "frame size": scene["size"],
            "frames with a face": f"{scene['frames_with_a_face']}/{scene['frames']}",
            **{f"{stage}, ms": f"{ms:.3f}" for stage, ms in scene["stage_ms"].items()},
            "whole frame, ms": f"{scene['mean_ms']:.3f}",
            "99th percentile, ms": f"{scene['p99_ms']:.3f}",
            f"of a core at {fps:g} fps": f"{scene['mean_ms'] * fps / 1000:.1%}",
        }
        for scene in scenes.values()
    ]
    rows = [("", *scenes), *((key, *(column[key] for column in columns)) for key in columns[0])]
    lines = [f"Model {report['model']} on {report['machine']}"]
    lines += [f"{name:<22}" + "".join(f"{cell:>13}" for cell in cells) for name, *cells in rows]
    if report["throttling"]:
        lines.append(
            f"The board is slowed ({', '.join(report['throttling'])}): see headpose doctor"
        )
    return "\n".join(lines)
