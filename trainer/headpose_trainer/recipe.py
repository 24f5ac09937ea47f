"""`--method refined` from photos to a model: the detector, the aligner, then the pose stage."""

import logging
import zlib
from collections import Counter
from collections.abc import Sequence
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
from headpose_edge.vision.sampling import as_raster, shrink

from .checkpoints import Checkpoint
from .datasets import Photo
from .faces import FaceFinder, for_each_picture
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
_DETECTOR_WINDOWS = 160_000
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
    tiles, subjects = _cut_tiles(_complete_labels(photos, init))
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
    model = Model(detector, aligner, pose, provenance)
    record = {"method": "refined", "seed": seed, "samples": samples, **_validate(model, held_out)}
    if init:
        record["adapted_from"] = {"checksum": init.checksum, **init.provenance.get("pose", {})}
    return replace(model, provenance=provenance | {"pose": record})


def fit_pose_stage(photos: Sequence[Photo], *, seed: int, samples: int | None) -> RefinedForest:
    """A pose stage that owes nothing to a bundled model, for cross-validation.

    It reads given boxes, through `read_angles`, and does not fit after the aligner.
    """
    material = _Material(*_cut_tiles(photos, on_box=True), [], seed)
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


def _cut_tiles(photos: Sequence[Photo], on_box: bool = False) -> tuple[list[Tile], list[str]]:
    cuts = for_each_picture(
        lambda photo, picture: (cut_tile(photo, picture, on_box), photo.subject), photos, "cutting"
    )
    return [tile for tile, _ in cuts], [subject for _, subject in cuts]


def _complete_labels(photos: Sequence[Photo], teacher: Model | None) -> list[Photo]:
    """Where a photo has no pitch or roll, an existing model's reading stands in."""
    finder = FaceFinder(teacher)

    def complete(photo: Photo, picture: np.ndarray) -> Photo:
        face = finder.find(photo, picture)
        if face is None:
            return photo
        pitch = face.pitch if photo.pitch is None else photo.pitch
        return replace(photo, pitch=pitch, roll=face.roll if photo.roll is None else photo.roll)

    whole = [photo for photo in photos if None not in (photo.pitch, photo.roll)]
    partial = [photo for photo in photos if None in (photo.pitch, photo.roll)]
    return whole + for_each_picture(complete, partial, "adding pitch and roll")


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
        replace(faces, hardship=0.85), material.scenes, windows, material.seed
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


def _validate(model: Model, photos: list[Photo]) -> dict[str, float]:
    finder = FaceFinder(model)
    pairs = for_each_picture(lambda p, picture: (p, finder.find(p, picture)), photos, "validating")
    misses = [abs(face.yaw - photo.yaw) for photo, face in pairs if face and face.yaw is not None]
    if not misses:
        return {}
    error = round(float(np.mean(misses)), 2)
    log.info("held out: %d of %d faces found, yaw error %.2f°", len(misses), len(pairs), error)
    return {"validation_photos": len(pairs), "validation_yaw_error": error}
