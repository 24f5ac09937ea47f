"""`headpose-train evaluate`."""

import json
import logging
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from headpose_edge.errors import InputError
from headpose_edge.model.format import load_model
from headpose_edge.model.trees import TreeStage

from ..classes import Classes
from ..datasets.faces import locate_faces
from ..datasets.leaks import check_splits, drop_copies
from ..export import describe_training
from ..papers.methods import PoseStage
from ..report.evaluate import Outcome, run_folds, run_model, train_folds
from ..report.metrics import summarise
from ..report.wording import list_figures, list_tables
from .arguments import read_options, refuse_flags, refuse_training_flags
from .inputs import check_output, choose_classes, open_datasets

log = logging.getLogger(__name__)

DEFAULT_FOLDS = 5


class _Run(NamedTuple):
    title: str
    facts: dict[str, Any]
    classes: Classes
    outcomes: list[Outcome]
    stages: list[PoseStage]


def run(arguments: Namespace) -> None:
    if arguments.report:
        from ..report import write_report

        check_output(arguments.report, [arguments.dataset, Path(arguments.model or ".")])
    result = _run_model(arguments) if arguments.model is not None else _run_folds(arguments)
    summary = result.facts | summarise(result.outcomes, result.classes)
    if arguments.json:
        print(json.dumps(summary))
    else:
        _print_summary(result.title, summary)
    if arguments.report:
        write_report(arguments.report, result.title, summary, result.outcomes, result.stages)
        log.info("wrote %s", arguments.report)


def _print_summary(title: str, summary: dict[str, Any]) -> None:
    print(title)
    for name, figure in list_figures(summary):
        print(f"  {name:<24}{figure}")
    for heading, rows in list_tables(summary):
        widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
        print()
        for name, *cells in (heading, *rows):
            print(f"  {name:<22}", *map(str.rjust, cells, widths[1:]), sep="  ")


def _run_model(arguments: Namespace) -> _Run:
    refuse_training_flags(arguments)
    model = load_model(arguments.model)
    [dataset] = open_datasets([arguments.dataset], arguments)
    # The model finds its own boxes, so photos without one count too.
    photos = dataset.photos + dataset.left_out
    split = arguments.split or ("test" if any(each.split == "test" for each in photos) else "all")
    if split == "test":
        check_splits(photos)
    photos = [photo for photo in photos if split in ("all", photo.split)]
    if not photos:
        raise InputError(f"{dataset.path}: no {split} rows")
    classes = choose_classes(arguments, photos)
    if isinstance(model.pose, TreeStage):
        yaw, pitch = (
            tuple((tenths / 10).tolist())
            for tenths in (model.pose.yaw_centres, model.pose.pitch_centres)
        )
        classes = replace(classes, pitch=classes.pitch or pitch)
        if not (arguments.angles or arguments.classes):
            classes = replace(classes, yaw=yaw)
    outcomes = run_model(model, photos)
    name = Path(arguments.model).name
    facts = {
        "dataset": dataset.name,
        "model": name,
        "checksum": model.checksum,
        "split": split,
        "left_out": len(photos) - len(outcomes),
    }
    return _Run(
        f"Model {name} on {dataset.name}, {split} rows", facts, classes, outcomes, [model.pose]
    )


def _run_folds(arguments: Namespace) -> _Run:
    options = read_options(arguments)
    refuse_flags(arguments, {"split"}, "folds, which use every row")
    n_folds = arguments.folds or DEFAULT_FOLDS
    [dataset] = open_datasets([arguments.dataset], arguments)
    photos = locate_faces(drop_copies(dataset.photos))
    counts = Counter(photo.subject for photo in photos)
    if singles := sum(count == 1 for count in counts.values()):
        log.warning(
            "%s of the photos each count as a person; if people repeat, give their subject",
            f"{singles:,}",
        )
    classes = choose_classes(arguments, photos)
    folds = train_folds(photos, classes, options, n_folds, arguments.seed)
    outcomes = run_folds(folds)
    facts = {
        "dataset": dataset.name,
        **describe_training(arguments.method, options, arguments.seed),
        "folds": n_folds,
        "left_out": len(dataset.left_out) + len(dataset.photos) - len(outcomes),
    }
    title = f"Method {arguments.method} on {dataset.name}, {n_folds} folds by person"
    return _Run(title, facts, classes, outcomes, [fold.stage for fold in folds])
