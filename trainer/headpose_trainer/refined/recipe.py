"""`--method refined` from photos to a model: the detector, the aligner, then the pose stage."""

import logging
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from headpose_edge.errors import InputError
from headpose_edge.model.cascade import Cascade
from headpose_edge.model.format import Model, load_model
from headpose_edge.model.refined import RefinedForest

from ..datasets import Photo
from ..datasets.faces import FaceFinder, for_each_picture
from . import cascade
from .material import Material, complete_labels, cut_tiles, read_backgrounds, split_validation
from .network import Network
from .plans import ALIGNER, POSE, Plan
from .quantise import dequantise, quantise
from .synthesis.mining import mine_false_faces
from .synthesis.sampler import Jitter, Mixture, Sampler
from .synthesis.tiles import Tile, TileSet
from .training import STEP_SAMPLES, Training

log = logging.getLogger(__name__)

_SAMPLES_FOR_A_PHOTO = 600
_LEAST_SAMPLES = 50_000
_LEAST_FOR_ALL_STAGES = 3_000_000  # with fewer samples, the bundled detector and aligner are better
_LEAST_FOUND = 0.3
_ADAPTING_SHARE = 0.15  # of the samples and of the rates, when starting from a trained model
_DETECTOR_WINDOWS = 160_000
_FALSE_JITTER = Jitter(shift=0.02, growth=0.03, lean=3)


def train_refined(
    photos: Sequence[Photo],
    *,
    backgrounds: Path | None,
    init: Model | None,
    seed: int,
    samples: int | None,
    checkpoints: Path | None,
    record: Mapping[str, Any] = {},
) -> Model:
    """With backgrounds, enough samples and no `init`, learn all stages; else the pose stage alone.

    `record` joins the provenance of each stage that is learned.
    """
    start = init.pose if init else None
    if start is not None and not isinstance(start, RefinedForest):
        raise InputError(f"--init needs a refined model, but this one's pose stage is {start.kind}")
    photos, held_out = split_validation(photos)
    tiles, subjects = cut_tiles(complete_labels(photos, init))
    material = Material(tiles, subjects, read_backgrounds(backgrounds), seed, checkpoints)
    share = _ADAPTING_SHARE if init else 1.0
    samples = samples or _usual_samples(len(tiles) * share)
    provenance, record = {}, {"seed": seed, **record}
    if init or not backgrounds or samples < _LEAST_FOR_ALL_STAGES:
        base = init or load_model()
        detector, aligner, provenance = base.detector, base.aligner, dict(base.provenance)
    else:
        effort = min(samples / POSE.samples, 1.0)
        detector = _train_detector(material, effort)
        aligner_plan = replace(ALIGNER, samples=round(ALIGNER.samples * effort))
        aligner = _train_forest(material, aligner_plan, detector)
        provenance["detector"] = {"method": "cascade", **record}
        provenance["aligner"] = {"method": "refined", "samples": aligner_plan.samples, **record}
    rates = POSE.goal.rates.scaled(share)
    plan = replace(POSE, samples=samples, goal=replace(POSE.goal, rates=rates))
    pose = _train_forest(material, plan, detector, aligner, start)
    model = Model(detector, aligner, pose, provenance)
    learned = {
        "method": "refined",
        "samples": samples,
        **record,
        **_validate(model, photos, held_out),
    }
    if init:
        learned["adapted_from"] = {"checksum": init.checksum, **init.provenance.get("pose", {})}
    return replace(model, provenance=provenance | {"pose": learned})


def fit_pose_stage(photos: Sequence[Photo], *, seed: int, samples: int | None) -> RefinedForest:
    """A pose stage that owes nothing to a bundled model, for cross-validation.

    It reads given boxes, through `read_angles`, and does not fit after the aligner.
    """
    material = Material(*cut_tiles(photos, on_box=True), [], seed)
    plan = replace(POSE, samples=samples or _usual_samples(len(photos)))
    return _train_forest(material, plan, None)


def _usual_samples(photo_count: float) -> int:
    return round(min(max(photo_count * _SAMPLES_FOR_A_PHOTO, _LEAST_SAMPLES), POSE.samples))


def _train_detector(material: Material, effort: float) -> Cascade:
    windows = max(round(_DETECTOR_WINDOWS * effort**0.5), 2000)
    checkpoint = material.checkpoint("detector", windows, cascade.ROUND_ENDS, cascade.JITTER)
    if stored := checkpoint.load():
        return Cascade(int(stored[0]), int(stored[1]), *stored[2:])
    faces = material.faces(cascade.SIDE, cascade.REACH_PERCENT, cascade.JITTER)
    rounds = cascade.grow_cascade(
        replace(faces, hardship=0.85), material.scenes, windows, material.seed
    )
    *_, detector = tqdm(rounds, "detector", len(cascade.ROUND_ENDS), unit="round", disable=None)
    checkpoint.save(astuple(detector))
    return detector


def _train_forest(
    material: Material,
    plan: Plan,
    detector: Cascade | None,
    aligner: RefinedForest | None = None,
    start: RefinedForest | None = None,
) -> RefinedForest:
    """Train the pose stage after `aligner`, or without one, an aligner on its own mistakes."""
    random = np.random.default_rng(material.seed)
    network = dequantise(start) if start else Network.sprout(plan.shape, random)
    training = Training(network, plan.goal, ceil(plan.samples / STEP_SAMPLES), material.seed)
    earlier = [stage and zlib.crc32(stage.leaves.data) for stage in (aligner, start)]
    checkpoint = material.checkpoint(
        plan.name, plan, detector and zlib.crc32(detector.votes.data), earlier
    )
    if stored := checkpoint.load():
        training.restore(stored)
        log.info("%s: resuming at %.0f%%", plan.name, 100 * training.done / training.steps)
    faces = material.faces(network.side, network.reach_percent, plan.jitter)
    typical = faces.draw(512, random).patches
    round_steps = ceil(plan.round_samples / STEP_SAMPLES)
    with tqdm(desc=plan.name, total=training.steps, initial=training.done, disable=None) as bar:
        while training.done < training.steps:
            steps = min(round_steps, training.steps - training.done)
            so_far = quantise(network, typical)
            false_faces = detector and mine_false_faces(
                detector,
                aligner or so_far,
                so_far if aligner else None,
                material.scenes,
                scene_count=ceil(plan.scenes * steps / round_steps),
                keep=ceil(plan.false_faces * steps / round_steps),
                seed=(material.seed, network.side, training.done),
            )
            sampler = _mix(faces, false_faces, plan.false_share) if false_faces else faces
            errors = []
            for error in training.advance(sampler, training.done + steps):
                errors.append(error)
                bar.update()
            checkpoint.save(training.state())
            done = 100 * training.done / training.steps
            log.info("%s: %.0f%%, training error %.2f°", plan.name, done, np.mean(errors[-500:]))
    return quantise(network, typical)


def _mix(faces: Sampler, false_faces: list[Tile], share: float) -> Mixture:
    tiles = TileSet(false_faces, faces.side / faces.reach)
    others = replace(faces, tiles=tiles, chances=None, jitter=_FALSE_JITTER, hardship=0.7)
    return Mixture(faces, others, share)


def _validate(model: Model, photos: Sequence[Photo], held_out: list[Photo]) -> dict[str, float]:
    """With nothing held out, some training photos still show whether the model works at all."""
    finder, checked = FaceFinder(model), held_out or photos[:: ceil(len(photos) / 200)]
    pairs = for_each_picture(lambda p, picture: (p, finder.find(p, picture)), checked, "validating")
    misses = [abs(face.yaw - photo.yaw) for photo, face in pairs if face and face.yaw is not None]
    if len(misses) < _LEAST_FOUND * len(pairs):
        raise InputError(
            f"the new model finds only {len(misses)} of {len(pairs)} faces in its own photos: "
            "check their labels, raise --samples, or start from --init default"
        )
    if not held_out:
        return {}
    error = round(float(np.mean(misses)), 2)
    log.info("held out: %d of %d faces found, yaw error %.2f°", len(misses), len(pairs), error)
    return {"validation_photos": len(pairs), "validation_yaw_error": error}
