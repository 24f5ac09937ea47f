"""Filling the report's template."""

import io
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from headpose_edge.errors import InputError
from headpose_edge.sources.pictures import read_picture
from headpose_edge.system.atomic import write_atomically
from headpose_edge.vision.sampling import crop

from ..datasets import Photo
from ..papers.methods import PoseStage
from . import plots
from .evaluate import Outcome
from .eyes import CALLED_SHUT, is_miscalled
from .metrics import angles
from .usage import measure_usage
from .wording import list_figures, list_tables

_N_WORST = 24
_N_AVERAGED = 100
_THUMBNAIL = 128


def write_report(
    path: Path,
    title: str,
    summary: dict[str, Any],
    outcomes: Sequence[Outcome],
    stages: Sequence[PoseStage],
) -> None:
    scored = {"yaw": summary, **({"pitch": summary["pitch"]} if "pitch" in summary else {})}
    errors = {angle: _errors(outcomes, angle) for angle in scored}
    usage = measure_usage(stages)
    mean_face = _average_face(outcomes, usage.reach, len(usage.heat)) if usage.reach else None
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["png"] = _embed_figure
    environment.filters["face"] = _embed_face
    page = environment.get_template("page.html").render(
        title=title,
        summary=summary,
        figures=list_figures(summary),
        tables=list_tables(summary),
        confusions=[
            (angle, shares, plots.plot_confusion(each["confusion"], each["classes"], shares))
            for angle, each in scored.items()
            if "confusion" in each
            for shares in (True, False)
        ],
        cumulative=plots.plot_cumulative_errors(errors),
        worst=pick_worst(outcomes, errors["yaw"]),
        miscalled_eyes=_pick_miscalled_eyes(outcomes),
        stage=stages[0].describe(),
        usage=usage,
        shares=plots.plot_shares(usage),
        regions=plots.plot_regions(usage, mean_face),
    )
    try:
        write_atomically(path, page.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _errors(outcomes: Sequence[Outcome], angle: str) -> np.ndarray:
    labels, predictions = angles(outcomes, angle)
    return np.abs(labels - predictions)[~np.isnan(labels)]


def pick_worst(outcomes: Sequence[Outcome], errors: np.ndarray) -> list[Outcome]:
    """The largest errors, after some photos with no answer, whose error is NaN."""
    missed = _rank([(each, 0.0) for each in compress(outcomes, np.isnan(errors))])
    wrong = _rank(list(compress(zip(outcomes, errors, strict=True), errors > 0)))
    return [*missed[: _N_WORST // 4], *wrong][:_N_WORST]


def _pick_miscalled_eyes(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The surest mistakes of either kind."""
    wrong = [(each, each.eyes_closed or 0.0) for each in filter(is_miscalled, outcomes)]
    called_shut = _rank([(each, chance) for each, chance in wrong if chance >= CALLED_SHUT])
    called_open = _rank([(each, -chance) for each, chance in wrong if chance < CALLED_SHUT])
    return [*called_open[: _N_WORST // 4], *called_shut[: _N_WORST // 4]]


def _rank(scored: Sequence[tuple[Outcome, float]]) -> list[Outcome]:
    """Highest first. Classes give many equal errors, and among those the people take turns."""
    seen: Counter[tuple[str, float]] = Counter()
    keys = []
    for outcome, score in scored:
        seen[outcome.photo.subject, score] += 1
        keys.append((-score, seen[outcome.photo.subject, score]))
    return [scored[index][0] for index in sorted(range(len(scored)), key=keys.__getitem__)]


def _embed_face(photo: Photo) -> str:
    return _embed("jpeg", cv2.imencode(".jpg", _cut_face(photo, 1.4, _THUMBNAIL))[1].tobytes())


def _average_face(outcomes: Sequence[Outcome], reach: float, side: int) -> np.ndarray | None:
    boxed = [outcome.photo for outcome in outcomes if outcome.photo.box]
    frontal = sorted(boxed, key=lambda photo: abs(photo.yaw) + abs(photo.pitch or 0))
    faces = [_cut_face(photo, reach, side) for photo in frontal[:_N_AVERAGED]]
    return np.mean(faces, axis=0) if faces else None


def _cut_face(photo: Photo, reach: float, side: int) -> np.ndarray:
    picture = read_picture(photo.path, grey=True)
    height, width = picture.shape
    if photo.box is None:
        return crop(picture, width / 2, height / 2, max(width, height), 0, side)
    x, y, size = photo.square
    return crop(picture, x, y, size * reach, 0, side)


def _embed_figure(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=160, metadata={"Software": None})
    return _embed("png", buffer.getvalue())


def _embed(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(data).decode()}"
