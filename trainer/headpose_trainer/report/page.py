"""Filling the report's template."""

import io
from base64 import b64encode
from collections.abc import Sequence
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
from .metrics import angles, list_figures
from .usage import measure_usage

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
    page = environment.get_template("page.html").render(
        title=title,
        summary=summary,
        figures=list_figures(summary),
        confusions=[
            (angle, shares, plots.plot_confusion(each["confusion"], each["classes"], shares))
            for angle, each in scored.items()
            if "confusion" in each
            for shares in (True, False)
        ],
        cumulative=plots.plot_cumulative_errors(errors),
        worst=_pick_worst(outcomes, errors["yaw"]),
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


def _pick_worst(outcomes: Sequence[Outcome], errors: np.ndarray) -> list[tuple[Outcome, str]]:
    """The largest errors, after some photos with no answer, each with its picture."""
    missed = np.flatnonzero(np.isnan(errors))[: _N_WORST // 4]
    wrong = [index for index in np.argsort(-errors, kind="stable")[:_N_WORST] if errors[index] > 0]
    worst = [outcomes[index] for index in [*missed, *wrong][:_N_WORST]]
    pictures = (cv2.imencode(".jpg", _cut_face(each.photo, 1.4, _THUMBNAIL))[1] for each in worst)
    return [
        (each, _embed("jpeg", data.tobytes())) for each, data in zip(worst, pictures, strict=True)
    ]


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
