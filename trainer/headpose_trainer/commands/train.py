"""`headpose-train train`."""

import logging
import shutil
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from headpose_edge.errors import InputError
from headpose_edge.model.format import Model, load_model, save_model
from headpose_edge.vision.classes import PoseClasses

from ..classes import nearest_class
from ..datasets import Dataset, Photo
from ..datasets.faces import locate_faces
from ..datasets.leaks import check_splits
from ..export import describe_data, describe_training, with_pose_stage
from ..papers.methods import prepare
from ..papers.options import Options
from .arguments import read_options, refuse_flags
from .inputs import check_output, choose_classes, open_datasets

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    options = read_options(arguments)
    refined = arguments.method == "refined"
    unused = {"classes", "pitch_classes"} if refined else {"init", "backgrounds"}
    refuse_flags(arguments, unused, f"--method {arguments.method}")
    if arguments.backgrounds and not arguments.backgrounds.is_dir():
        raise InputError(f"{arguments.backgrounds}: no such folder")
    init = load_model(arguments.init) if arguments.init else None
    output: Path = arguments.output
    check_output(output, arguments.datasets)

    datasets = open_datasets(arguments.datasets, arguments)
    check_splits(photo for dataset in datasets for photo in dataset.photos)
    datasets = [_keep_trainable(dataset) for dataset in datasets]
    photos = [photo for dataset in datasets for photo in dataset.photos]
    record = describe_data(datasets, arguments.credit)
    if refined:
        from ..refined.recipe import train_refined

        checkpoints = output.with_name(f"{output.name}.checkpoints")
        model = train_refined(
            photos,
            backgrounds=arguments.backgrounds,
            init=init,
            seed=arguments.seed,
            samples=arguments.samples,
            checkpoints=checkpoints,
            record=record,
        )
        save_model(model, output)
        shutil.rmtree(checkpoints, ignore_errors=True)
    else:
        save_model(_train_classes(arguments, photos, options, record), output)
    print(f"wrote {output} ({output.stat().st_size / 1000:,.0f} kB)")


def _keep_trainable(dataset: Dataset) -> Dataset:
    rows = [photo for photo in dataset.photos if photo.split == "train"]
    if not rows:
        raise InputError(
            f"{dataset.path}: no train rows to use, and test rows are never trained on"
        )
    photos = locate_faces(rows, replace_boxes=dataset.foreign_boxes)
    notes = {
        "to train on": len(photos),
        "held back for testing": len(dataset.photos) - len(rows),
        "left out": len(rows) - len(photos) + len(dataset.left_out),
    }
    counts = ", ".join(f"{count:,} {note}" for note, count in notes.items() if count)
    log.info("photos in %s: %s", dataset.path, counts)
    return replace(dataset, photos=photos)


def _train_classes(
    arguments: Namespace, photos: list[Photo], options: Options, record: dict[str, Any]
) -> Model:
    base = load_model()
    classes = choose_classes(arguments, photos)
    fit = prepare(photos, classes, options, arguments.seed)
    labels = nearest_class(classes.yaw, np.array([photo.yaw for photo in photos]))
    counts = np.bincount(labels, minlength=len(classes.yaw))
    for name, centre, count in zip(
        PoseClasses(classes.yaw).names, classes.yaw, counts, strict=True
    ):
        log.info("  %-13s %5g° %7s photos", name, centre, f"{count:,}" if count else "no")
    record = describe_training(arguments.method, options, arguments.seed) | record
    return with_pose_stage(base, fit(np.ones(len(photos), bool)), record)
