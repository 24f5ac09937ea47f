"""`--method refined` from photos to a model: the detector, the aligner, the pose, the eyes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from headpose_edge.errors import InputError
from headpose_edge.model.format import Model, load_model
from headpose_edge.model.refined import RefinedForest

from ..datasets import Photo
from .material import Material, complete_labels, cut_tiles, read_backgrounds
from .plans import ALIGNER, EYES, POSE
from .stages import train_detector, train_forest
from .validation import split_validation, validate

_SAMPLES_FOR_A_PHOTO = 600
_LEAST_SAMPLES = 50_000
_LEAST_FOR_ALL_STAGES = 3_000_000  # with fewer samples, the bundled detector and aligner are better
_ADAPTING_SHARE = 0.15  # of the samples and of the rates, when starting from a trained model
_LEAST_EYES, _LEAST_EYES_TO_ADAPT = 2000, 100  # of open ones, and of shut ones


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
    """Learn the pose stage, and each other stage that there is enough to learn from.

    The rest come from `init` or the bundled model. `record` joins each learned stage's provenance.
    """
    start = init.pose if init else None
    if start is not None and not isinstance(start, RefinedForest):
        raise InputError(f"--init needs a refined model, but this one's pose stage is {start.kind}")
    photos, held_out = split_validation(photos, adapting=init is not None)
    tiles, eyes = cut_tiles(complete_labels(photos, init))
    material = Material(tiles, eyes, read_backgrounds(backgrounds), seed, checkpoints)
    share = _ADAPTING_SHARE if init else 1.0
    samples = samples or _usual_samples(len(tiles) * share)
    effort = min(samples / POSE.samples, 1.0)
    model, record = init or load_model(), {"seed": seed, **record}

    def learned(method: str, **facts: Any) -> dict[str, Any]:
        return {"method": method, **facts, **record}

    provenance = dict(model.provenance)
    if not init and backgrounds and samples >= _LEAST_FOR_ALL_STAGES:
        detector = train_detector(material, effort)
        plan = replace(ALIGNER, samples=round(ALIGNER.samples * effort))
        model = replace(model, detector=detector, aligner=train_forest(material, plan, detector))
        provenance["detector"] = learned("cascade")
        provenance["aligner"] = learned("refined", samples=plan.samples)
    start_eyes = init.eyes if init else None
    if material.count_eyes() >= (_LEAST_EYES_TO_ADAPT if start_eyes else _LEAST_EYES):
        rates = EYES.rates.scaled(share if start_eyes else 1.0)
        plan = replace(EYES, samples=min(samples, EYES.samples), rates=rates)
        model = replace(model, eyes=train_forest(material, plan, start=start_eyes))
        provenance["eyes"] = learned("refined", samples=plan.samples)
    plan = replace(POSE, samples=samples, rates=POSE.rates.scaled(share))
    model = replace(model, pose=train_forest(material, plan, model.detector, model.aligner, start))
    provenance["pose"] = learned("refined", samples=samples) | validate(
        model, init, photos, held_out
    )
    if init:
        origin = {"checksum": init.checksum, **init.provenance.get("pose", {})}
        provenance["pose"]["adapted_from"] = origin
    return replace(model, provenance=provenance)


def fit_pose_stage(photos: Sequence[Photo], *, seed: int, samples: int | None) -> RefinedForest:
    """A pose stage that owes nothing to a bundled model, for cross-validation.

    It reads given boxes, through `read_angles`, and does not fit after the aligner.
    """
    material = Material(cut_tiles(photos, on_box=True)[0], [], [], seed)
    return train_forest(material, replace(POSE, samples=samples or _usual_samples(len(photos))))


def _usual_samples(photo_count: float) -> int:
    return round(min(max(photo_count * _SAMPLES_FOR_A_PHOTO, _LEAST_SAMPLES), POSE.samples))
