"""Making a whole model of a learned pose stage, with a record of where it came from."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

from headpose_edge.model.format import Model

from .datasets import Dataset
from .papers.methods import PoseStage
from .papers.options import Options


def with_pose_stage(base: Model, stage: PoseStage, record: dict[str, Any]) -> Model:
    """The detector and the aligner are `base`'s, with their provenance."""
    return replace(base, pose=stage, provenance={**base.provenance, "pose": record})


def describe_training(method: str, options: Options, seed: int) -> dict[str, Any]:
    return {"method": method, "options": asdict(options), "seed": seed}


def describe_data(datasets: Sequence[Dataset], credits: Sequence[str]) -> dict[str, Any]:
    """No date and no full path, so that the same run gives the same bytes on any machine."""
    data = [
        {
            "name": dataset.name,
            "layout": dataset.layout,
            "labels": dataset.labels,
            "photos": len(dataset.photos),
            "people": len({photo.subject for photo in dataset.photos}),
        }
        for dataset in datasets
    ]
    record: dict[str, Any] = {"trainer": version("headpose-forest"), "data": data}
    return record | ({"credits": list(credits)} if credits else {})
