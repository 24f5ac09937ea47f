"""`--method refined` from photos to a model: the detector, the aligner, then the pose stage."""

import logging
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from math import ceil
from pathlib import Path

import numpy as np
from tqdm import tqdm

from headpose_edge.errors import InputError
from headpose_edge.model.cascade import Cascade
from headpose_edge.model.format import Model, load_model
from headpose_edge.model.refined import RefinedForest
from headpose_edge.pictures import is_picture, read_picture
from headpose_edge.rotation import from_swing, to_swing
from headpose_edge.vision.reading import read_angles
from headpose_edge.vision.sampling import as_raster, shrink

from .checkpoints import Checkpoint
from .datasets import Photo
from .learners import cascade
from .learners.network import Network
from .learners.quantise import dequantise, quantise
from .learners.refined import STEP_SAMPLES, Training
from .plans import ALIGNER, POSE, Plan
from .synthesis.mining import mine_false_faces
from .synthesis.sampler import Jitter, Mixture, Sampler, make_scenery
from .synthesis.scenes import Scenes
from .synthesis.tiles import Tile, TileSet, balance_poses, cut_tile

log = logging.getLogger(__name__)

_SAMPLES_FOR_A_PHOTO = 600
_LEAST_SAMPLES = 50_000
_ADAPTING_SHARE = 0.15  # of the samples and of the rates, when starting from a trained model
_DETECTOR_WINDOWS = 120_000
_BACKGROUND_SIDE = 512
_FALSE_JITTER = Jitter(shift=0.02, growth=0.03, lean=3)


@dataclass
class _Material:
    """What all stages of one run learn from."""

    tiles: list[Tile]
    subjects: list[str]
    backgrounds: list[np.ndarray]
    seed: int
    checkpoints: Path | None = None

    def __post_init__(self) -> None:
        self.scenes = Scenes(self.backgrounds, self.tiles)
        self._scenery = make_scenery(self.backgrounds)
        self._chances = balance_poses(self.tiles, self.subjects)
        pictures = [*self.backgrounds, *(tile.pixels for tile in self.tiles)]
        labels = [(tile.x, tile.y, tile.size, tile.swing, tile.certainty) for tile in self.tiles]
        self._identity = (self.seed, self.subjects, labels, [zlib.crc32(p.data) for p in pictures])

    def faces(self, side: int, reach_percent: int, jitter: Jitter) -> Sampler:
        reach = reach_percent / 100
        tiles = TileSet(self.tiles, side / reach)
        return Sampler(tiles, self._chances, self._scenery, side, reach, jitter)

    def checkpoint(self, name: str, *inputs: object) -> Checkpoint:
        return Checkpoint(self.checkpoints, name, self._identity, inputs)


def train_refined(
    photos: Sequence[Photo],
    *,
    backgrounds: Path | None,
    init: Model | None,
    seed: int,
    samples: int | None,
    checkpoints: Path | None,
) -> Model:
    """With backgrounds and no `init`, learn all stages; else the pose stage alone."""
    start = init.pose if init else None
    if start is not None and not isinstance(start, RefinedForest):
        raise InputError(f"--init needs a refined model, but this one's pose stage is {start.kind}")
    photos, held_out = split_validation(photos)
    tiles, subjects = _cut_tiles(photos, lambda: start or load_model().pose)
    material = _Material(tiles, subjects, _read_backgrounds(backgrounds), seed, checkpoints)
    share = _ADAPTING_SHARE if init else 1.0
    samples = samples or _usual_samples(len(tiles) * share)
    provenance = {}
    if init or not backgrounds:
        base = init or load_model()
        detector, aligner, provenance = base.detector, base.aligner, dict(base.provenance)
    else:
        effort = min(samples / POSE.samples, 1.0)
        detector = _train_detector(material, effort)
        aligner_plan = replace(ALIGNER, samples=round(ALIGNER.samples * effort))
        aligner = _train_forest(material, aligner_plan, detector)
        provenance["detector"] = {"method": "cascade", "seed": seed}
        provenance["aligner"] = {"method": "refined", "seed": seed, "samples": aligner_plan.samples}
    rates = POSE.goal.rates.scaled(share)
    plan = replace(POSE, samples=samples, goal=replace(POSE.goal, rates=rates))
    pose = _train_forest(material, plan, detector, aligner, start)
    record = {"method": "refined", "seed": seed, "samples": samples, **_validate(pose, held_out)}
    if init:
        record["adapted_from"] = {"checksum": init.checksum, **init.provenance.get("pose", {})}
    return Model(detector, aligner, pose, provenance | {"pose": record})


def fit_pose_stage(photos: Sequence[Photo], *, seed: int, samples: int | None) -> RefinedForest:
    """A pose stage that owes nothing to a bundled model, for cross-validation."""
    material = _Material(*_cut_tiles(photos, None), [], seed)
    plan = replace(POSE, samples=samples or _usual_samples(len(photos)))
    return _train_forest(material, plan, None)


def split_validation(photos: Sequence[Photo]) -> tuple[list[Photo], list[Photo]]:
    """Hold out one in 32 of the people seen only once, if there are thousands of them."""
    counts = Counter(photo.subject for photo in photos)
    singles = sorted(subject for subject, count in counts.items() if count == 1)
    held = set(singles[::32]) if len(singles) > 2000 else set()
    return [p for p in photos if p.subject not in held], [p for p in photos if p.subject in held]


def split_backgrounds(folder: Path) -> tuple[list[Path], list[Path]]:
    """Hold out one in ten, if there are hundreds, for choosing the runtime's thresholds."""
    paths = sorted(path for path in folder.iterdir() if is_picture(path))
    held = paths[::10] if len(paths) > 200 else []
    return sorted(set(paths) - set(held)), held


def _usual_samples(photo_count: float) -> int:
    return round(min(max(photo_count * _SAMPLES_FOR_A_PHOTO, _LEAST_SAMPLES), POSE.samples))


def _cut_tiles(
    photos: Sequence[Photo], teacher: Callable[[], object] | None
) -> tuple[list[Tile], list[str]]:
    """Where a photo has no pitch or roll, the teacher's reading stands in, or else zero."""
    unlabelled = any(None in (photo.pitch, photo.roll) for photo in photos)
    stage = teacher() if teacher and unlabelled else None
    tiles, subjects = [], []
    for photo in tqdm(photos, "reading photos", unit="photo", leave=False, disable=None):
        try:
            tile = cut_tile(photo)
        except InputError as error:
            log.warning("left out %s", error)
            continue
        if isinstance(stage, RefinedForest) and None in (photo.pitch, photo.roll):
            _, pitch, roll = read_angles(stage, tile.pixels, tile.box)
            pitch = pitch if photo.pitch is None else photo.pitch
            roll = roll if photo.roll is None else photo.roll
            tile = replace(tile, swing=to_swing(photo.yaw, pitch, roll))
        tiles.append(tile)
        subjects.append(photo.subject)
    if not tiles:
        raise InputError("none of the photos could be used")
    return tiles, subjects


def _read_backgrounds(folder: Path | None) -> list[np.ndarray]:
    if folder is None:
        return []
    pictures = []
    for path in split_backgrounds(folder)[0]:
        try:
            picture = read_picture(path, grey=True)
        except InputError as error:
            log.warning("left out %s", error)
            continue
        pictures.append(
            shrink(*as_raster(picture), max(max(picture.shape) / _BACKGROUND_SIDE, 1), 0)
        )
    pictures = [picture for picture in pictures if min(picture.shape) >= 64]
    if not pictures:
        raise InputError(f"{folder}: no background pictures of 64 pixels or more in this folder")
    return pictures


def _train_detector(material: _Material, effort: float) -> Cascade:
    windows = max(round(_DETECTOR_WINDOWS * effort**0.5), 2000)
    checkpoint = material.checkpoint("detector", windows, cascade.ROUND_ENDS, cascade.JITTER)
    if stored := checkpoint.load():
        return Cascade(int(stored[0]), int(stored[1]), *stored[2:])
    faces = material.faces(cascade.SIDE, cascade.REACH_PERCENT, cascade.JITTER)
    rounds = cascade.grow_cascade(
        replace(faces, hardship=0.8), material.scenes, windows, material.seed
    )
    *_, detector = tqdm(rounds, "detector", len(cascade.ROUND_ENDS), unit="round", disable=None)
    checkpoint.save(astuple(detector))
    return detector


def _train_forest(
    material: _Material,
    plan: Plan,
    detector: Cascade | None,
    aligner: RefinedForest | None = None,
    start: RefinedForest | None = None,
) -> RefinedForest:
    """Train the pose stage after `aligner`, or without one, an aligner on its own mistakes."""
    random = np.random.default_rng(material.seed)
    network = dequantise(start) if start else Network.sprout(plan.shape, random)
    training = Training(network, plan.goal, ceil(plan.samples / STEP_SAMPLES), material.seed)
    earlier = [stage and zlib.crc32(stage.leaves) for stage in (aligner, start)]
    checkpoint = material.checkpoint(
        plan.name, plan, detector and zlib.crc32(detector.votes), earlier
    )
    if stored := checkpoint.load():
        training.restore(stored)
        log.info("%s: resuming at %.0f%%", plan.name, 100 * training.done / training.steps)
    faces = material.faces(network.side, network.reach_percent, plan.jitter)
    typical = faces.draw(512, random).patches
    round_steps = plan.round_samples // STEP_SAMPLES
    with tqdm(desc=plan.name, total=training.steps, initial=training.done, disable=None) as bar:
        while training.done < training.steps:
            steps = min(round_steps, training.steps - training.done)
            false_faces = detector and mine_false_faces(
                detector,
                aligner or quantise(network, typical),
                material.scenes,
                scene_count=ceil(plan.scenes * steps / round_steps),
                keep=ceil(plan.false_faces * steps / round_steps),
                aligned_only=aligner is not None,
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


def _validate(stage: RefinedForest, photos: list[Photo]) -> dict[str, float]:
    tiles = _cut_tiles(photos, None)[0] if photos else []
    if not tiles:
        return {}
    misses = [
        np.subtract(read_angles(stage, tile.pixels, tile.box), from_swing(*tile.swing))[0]
        for tile in tiles
    ]
    error = round(float(np.abs(misses).mean()), 2)
    log.info("yaw error on %d held-out photos, from their own boxes: %.2f°", len(tiles), error)
    return {"validation_photos": len(tiles), "validation_yaw_error": error}
