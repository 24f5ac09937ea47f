"""Play composed drives and kiosk visits through the real model, with default settings.

It measures whichever headpose_edge is imported, so put an earlier release on PYTHONPATH to compare.
"""

import argparse
import pickle
import time
from collections import Counter
from functools import partial
from pathlib import Path

import cv2

from headpose_edge import Tracker, attention
from headpose_edge.attention.settings import PROFILE_DEFAULTS, AttentionSettings
from headpose_edge.attention.view import obstruction
from headpose_edge.vision.settings import VisionSettings

from .drives import SECONDS, Drive
from .photos import Library
from .visits import VISITS, Spell

FIRST_SEEDS = {"test": 0, "train": 10_000}


def track(scene, cache: Path | None) -> list:
    """The tracker's faces in each frame."""
    if cache and cache.exists():
        return pickle.loads(cache.read_bytes())
    vision = PROFILE_DEFAULTS.get(scene.profile, {}).get("vision", {})
    tracker = Tracker(settings=VisionSettings(**vision))
    faces = [tracker.update(scene.picture(n), n / scene.fps) for n in range(scene.frames)]
    if cache:
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_bytes(pickle.dumps(faces))
    return faces


def observe(scene, faces: list):
    monitor = attention.Monitor(AttentionSettings(scene.profile))
    first = scene.picture(0)
    for frame, in_frame in enumerate(faces):
        if hasattr(attention, "View"):
            check = partial(lambda frame: obstruction(scene.picture(frame)), frame)
            view = attention.View(first.shape[1], first.shape[0], scene.fov, check)
        else:  # version 0.1 takes the pixels, and reads them only in a vehicle
            view = scene.picture(frame) if scene.profile == "vehicle" else first
        yield monitor.update(in_frame, view, frame / scene.fps)


def report(counts: Counter) -> None:
    if counts["drives"]:
        print(f"{counts['drives']} drives, {counts['hours']:.1f} hours")
        false = counts["false alerts"]
        print(f"  false alerts: {false}, or {false / counts['hours']:.2f} an hour")
        for group in ("glances", "closures"):
            caught, due = counts[f"{group} caught"], counts[group]
            print(f"  {group} caught on time: {caught} of {due}, or {caught / max(due, 1):.1%}")
        print(f"  wrong driver: {counts['wrong seconds']:.1f} s in {counts['wrong drives']} drives")
    if visits := counts["visits"]:
        counted = counts["counted"]
        print(f"{visits} visits: {counted} counted, or {counted / visits - 1:+.1%}")
        print(f"  {counts['missed']} missed, and {counts['extra']} extra")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds heads, pointing04, london and backgrounds")
    parser.add_argument("--split", choices=FIRST_SEEDS, default="test", help="tune on train")
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--visits", type=int, default=500)
    parser.add_argument("--cache", type=Path, help="keep the faces here; empty it for a new model")
    parser.add_argument("--mistakes", action="store_true", help="list each one")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    library, counts = Library(arguments.data, arguments.split), Counter()
    plan = {Drive: round(arguments.hours * 3600 / SECONDS), Spell: arguments.visits // VISITS}
    for kind, number in plan.items():
        for seed in range(FIRST_SEEDS[arguments.split], FIRST_SEEDS[arguments.split] + number):
            scene, name = kind(library, seed), f"{kind.profile}-{seed}"
            faces = track(scene, arguments.cache and arguments.cache / name)
            score, notes = scene.score(observe(scene, faces))
            counts += score
            for note in notes * arguments.mistakes:
                print(f"{name}, {scene.light}, {scene.fps} fps: {note}", flush=True)
    report(counts)
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
