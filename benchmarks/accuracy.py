"""The model card's figures, through the public API and with our own detector.

    python benchmarks/accuracy.py DATA [--model M] [--validation]

`--validation` uses only the photos and backgrounds that training holds out of its own rows.
Thresholds are chosen on those, never on the test rows or the clips.
"""

import argparse
import csv
from collections import defaultdict
from itertools import pairwise
from math import dist
from pathlib import Path

import cv2
import numpy as np

from conditions import as_they_are, damages, masked, pasted
from headpose_edge import Estimator, Tracker
from headpose_trainer.datasets import read_dataset
from headpose_trainer.refined.material import split_backgrounds
from headpose_trainer.refined.validation import split_validation
from headpose_trainer.report.evaluate import Outcome
from headpose_trainer.report.eyes import score_eyes

ANGLES = ("yaw", "pitch", "roll")


def split_of(data, name, split):
    return [p for p in read_dataset(data / name / "model-labels.csv") if p.split == split]


def centre(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def match(faces, box):
    near = [face for face in faces if dist(centre(face.box), centre(box)) < 0.4 * box[3]]
    return near[0] if near else None


def measure(estimator, cases):
    """For each photo: the photo, its face or None, and the count of other faces."""
    results = []
    for photo, picture in cases:
        faces = estimator.estimate(picture)
        face = match(faces, photo.box)
        results.append((photo, face, len(faces) - (face is not None)))
    return results


def errors(results):
    """Absolute yaw, pitch and roll errors of the faces found; NaN for what a model lacks."""
    pairs = [
        [[getattr(each, angle) for angle in ANGLES] for each in (photo, face)]
        for photo, face, _ in results
        if face
    ]
    pairs = np.array(pairs, float).reshape(-1, 2, 3)
    return np.abs(pairs[:, 0] - pairs[:, 1])


def heading(title):
    print(f"\n| {title} | Photos | Found | Yaw | Pitch | Roll | Extra faces |\n" + "|---" * 7 + "|")


def row(name, results):
    if results:
        misses = errors(results)
        cells = " | ".join(f"{error:.2f}°" for error in misses.mean(axis=0))
        extra = sum(others for *_, others in results)
        found = len(misses) / len(results)
        print(f"| {name} | {len(results):,} | {found:.1%} | {cells} | {extra} |", flush=True)


def by_band(results):
    for angle, borders in (("yaw", (0, 15, 30, 45, 60, 75, 180)), ("pitch", (0, 15, 30, 90))):
        heading(f"Absolute {angle}")
        for low, high in pairwise(borders):
            row(f"{low}–{high}°", [r for r in results if low <= abs(getattr(r[0], angle)) < high])


def by_group(results):
    """Groups differ in how far their heads are turned, so also compare at equal poses."""
    frontal = [result for result in results if abs(result[0].yaw) < 30]
    for kind in ("age", "gender", "race"):
        heading(kind.capitalize())
        for group in sorted({photo.groups[kind] for photo, *_ in results}):
            row(group, [result for result in results if result[0].groups[kind] == group])
            row("  within 30°", [result for result in frontal if result[0].groups[kind] == group])


def by_confidence(results):
    found = [result for result in results if result[1]]
    confidences = np.array([face.confidence for _, face, _ in found])
    misses = errors(found)
    pitches = np.radians([photo.pitch for photo, *_ in found])
    apart = np.hypot(misses[:, 0] * np.cos(pitches), misses[:, 1])
    print("\n| Confidence | Faces | Mean confidence | Within 10° | Yaw |\n" + "|---" * 5 + "|")
    for low, high in pairwise((0, 0.5, 0.7, 0.85, 0.95, 1.001)):
        if (band := (low <= confidences) & (confidences < high)).any():
            print(
                f"| {low}–{high:.3g} | {band.sum():,} | {confidences[band].mean():.2f} "
                f"| {(apart[band] < 10).mean():.0%} | {misses[band, 0].mean():.1f}° |"
            )


def overshoot(results):
    """How much further round than its label a head at 30° to 60° is read."""
    misses = [
        (face.yaw - photo.yaw) * np.sign(photo.yaw)
        for photo, face, _ in results
        if face and 30 <= abs(photo.yaw) <= 60
    ]
    print(f"\nOvershoot at 30° to 60° of yaw: {np.mean(misses):+.2f}°")


def masks(estimator, photos, cloths):
    results = measure(estimator, masked(photos, cloths))
    row("in masks", results)
    row("in masks, past 45°", [result for result in results if abs(result[0].yaw) > 45])


def eyes(results):
    print("\n| Eyes | Shut | Caught | Open | Miscalled | Not read |\n" + "|---" * 6 + "|")
    outcomes = [Outcome(p, f.yaw, f.pitch, f.eyes_closed) for p, f, _ in results if f]
    groups = {"All": outcomes}
    for kind in ("gender", "race"):
        for group in sorted({each.photo.groups.get(kind, "") for each in outcomes} - {""}):
            groups[group] = [each for each in outcomes if each.photo.groups[kind] == group]
    line = "| {} | {shut} | {shut_caught:.1%} | {open:,} | {open_miscalled:.1%} | {not_read:.1%} |"
    for name, members in groups.items():
        print(line.format(name, **score_eyes(members)))
    hidden = "\nDark glasses or deep shadow: {hidden_not_read:.0%} of {hidden} not read"
    print(hidden.format(**score_eyes(outcomes)))


def cab(estimator, folder):
    """Its boxes hold the whole head, so a face counts if its centre is inside one."""
    found = defaultdict(list)
    with (folder / "labels.csv").open() as file:
        for label in csv.DictReader(file):
            x, y, width, height = (float(label[key]) for key in "xywh")
            faces = estimator.estimate(cv2.imread(str(folder / label["file"])))
            centres = (centre(face.box) for face in faces)
            found[label["state"]].append(
                any(0 < a - x < width and 0 < b - y < height for a, b in centres)
            )
    for state, hits in sorted(found.items()):
        print(f"\nCab, {state}: {sum(hits)} of {len(hits)} found")


def upside_down(estimator, photos):
    count = sum(bool(estimator.estimate(picture[::-1, ::-1])) for _, picture in as_they_are(photos))
    print(f"\nUpside down: a face in {count} of {len(photos):,}")


def told_angles(results, folder):
    """Pointing'04's own labels, which are where its people were told to look."""
    told = {photo.path: photo for photo in read_dataset(folder)}
    print("\n| Told yaw | Model label | Ours |\n" + "|---" * 3 + "|")
    rows = np.array(
        [
            (t.yaw, photo.yaw, face.yaw, t.pitch, photo.pitch, face.pitch)
            for photo, face, _ in results
            if face and (t := told.get(photo.path))
        ],
        float,
    )
    for yaw in range(15, 91, 15):
        band = rows[np.abs(rows[:, 0]) == yaw]
        label, ours = (band[:, 1:3] * np.sign(band[:, :1])).mean(axis=0)
        print(f"| {yaw}° | {label:.0f}° | {ours:.0f}° |")
    for name, first in (("yaw", 0), ("pitch", 3)):
        label, ours = np.abs(rows[:, first + 1 : first + 3] - rows[:, [first]]).mean(axis=0)
        print(f"| Mean difference in {name} | {label:.1f}° | {ours:.1f}° |")


def clips(model, folder):
    labels = defaultdict(lambda: defaultdict(list))
    with (folder / "model-labels.csv").open() as file:
        for label in csv.DictReader(file):
            box = [float(label[key]) for key in "xywh"]
            labels[label["clip"]][int(label["frame"])].append((box, float(label["yaw"])))
    print("\n| Clip | Frames | With a face | Labelled faces held | Ids | Yaw | Jitter |")
    print("|---" * 7 + "|")
    for name in [*labels, "no-face.mp4"]:
        video, tracker, seen = cv2.VideoCapture(str(folder / name)), Tracker(model), []
        while (frame := video.read()[1]) is not None:
            seen.append(tracker.update(frame, len(seen) / video.get(cv2.CAP_PROP_FPS)))
        pairs = [
            (match(faces, box), yaw)
            for number, faces in enumerate(seen)
            for box, yaw in labels[name][number]
        ]
        misses = [abs(face.yaw - yaw) for face, yaw in pairs if face]
        cells = [f"{len(misses)} of {len(pairs)}", len({f.id for faces in seen for f in faces})]
        cells.append(f"{np.mean(misses):.1f}°" if misses else "")
        steps = np.diff(np.array([(f[0].yaw, f[0].pitch) for f in seen if f], float), axis=0)
        cells.append(np.abs(steps).mean(axis=0).round(2) if name == "still.mp4" else "")
        print(f"| {name}", len(seen), sum(map(bool, seen)), *cells, sep=" | ", end=" |\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--validation", action="store_true")
    arguments = parser.parse_args()
    data, estimator = arguments.data, Estimator(arguments.model)
    cv2.setNumThreads(1)
    heading("Set")
    if arguments.validation:
        backgrounds = split_backgrounds(data / "backgrounds/train")[1]
        photos = split_validation(split_of(data, "heads", "train"))[1]
        tight = split_validation(split_of(data, "fairface", "train"))[1]
    else:
        backgrounds = sorted((data / "backgrounds/test").iterdir())
        photos, tight = split_of(data, "heads", "test"), split_of(data, "fairface", "test")
    heads = measure(estimator, as_they_are(photos))
    row("FairFace, whole heads", heads)
    masks(estimator, photos, backgrounds)
    wild = measure(estimator, pasted(tight, backgrounds))
    row("FairFace, pasted", wild)
    if arguments.validation:
        overshoot(heads)
        eyes(heads + wild)
        by_confidence(heads + wild)
        upside_down(estimator, photos)
        return
    pointing = list(as_they_are(split_of(data, "pointing04", "test")))
    lab = measure(estimator, pointing)
    row("Pointing'04", lab)
    sitters = split_of(data, "london", "test")
    london = measure(estimator, as_they_are(sitters))
    row("London", london)
    heading("Pointing'04")
    for name, damage in damages(next((data / "yunet").glob("*.onnx"))).items():
        row(name, measure(estimator, ((p, damage(p, picture)) for p, picture in pointing)))
    overshoot(heads)
    cab(estimator, data / "cab")
    upside_down(estimator, [photo for photo in sitters if "neutral_front" in photo.path.parts])
    upside_down(estimator, sitters)
    told_angles(lab, data / "pointing04")
    by_band(lab + london + heads)
    by_group(heads)
    eyes(heads)
    by_confidence(lab + london + heads)
    clips(arguments.model, data / "clips")


if __name__ == "__main__":
    main()
