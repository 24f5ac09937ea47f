"""Figures from outcomes. A photo with no answer is a wrong class, and has no angle error."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, confusion_matrix, mean_absolute_error

from ..classes import Classes, nearest_class
from .evaluate import Outcome

_RESAMPLES = 1000


def summarise(outcomes: Sequence[Outcome], classes: Classes) -> dict[str, Any]:
    """JSON values: the figures for yaw, and under "pitch", those for pitch if there are any."""
    summary = _score(outcomes, "yaw", classes.yaw)
    with_pitch = [outcome for outcome in outcomes if outcome.photo.pitch is not None]
    if any(outcome.pitch is not None for outcome in with_pitch):
        summary["pitch"] = _score(with_pitch, "pitch", classes.pitch)
    return summary


def list_figures(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """A summary as named lines for people."""
    counts = f"{summary['photos']:,} of {summary['people']:,} people"
    lines = [
        ("photos", f"{counts}; {summary['left_out']:,} left out"),
        ("answered", f"{summary['answered']:.1%}"),
    ]
    for angle, figures in (("yaw", summary), ("pitch", summary.get("pitch", {}))):
        if "accuracy" in figures:
            intervals = "95% interval {:.1%} to {:.1%}".format(*figures["interval"])
            if by_person := figures["interval_by_person"]:
                intervals += "; by person {:.1%} to {:.1%}".format(*by_person)
            lines += [
                (f"{angle} classes", ", ".join(f"{centre:g}°" for centre in figures["classes"])),
                (f"{angle} accuracy", f"{figures['accuracy']:.1%} ({intervals})"),
                (f"{angle} class error", f"{figures['class_error']:.1%}"),
            ]
        if figures.get("mae") is not None:
            error = f"{figures['mae']:.2f}° (standard deviation {figures['mae_std']:.2f}°)"
            lines.append((f"{angle} MAE", error))
    return lines


def angles(outcomes: Sequence[Outcome], angle: str) -> tuple[np.ndarray, np.ndarray]:
    """The labels and the predictions, with NaN for None."""
    pairs = [(getattr(outcome.photo, angle), getattr(outcome, angle)) for outcome in outcomes]
    labels, predictions = np.array(pairs, float).T
    return labels, predictions


def _score(outcomes: Sequence[Outcome], angle: str, centres: Sequence[float]) -> dict[str, Any]:
    labels, predictions = angles(outcomes, angle)
    answered = ~np.isnan(predictions)
    people, person_of = np.unique([each.photo.subject for each in outcomes], return_inverse=True)
    figures: dict[str, Any] = {
        "photos": len(outcomes),
        "people": len(people),
        "answered": float(answered.mean()),
        "mae": None,
        "mae_std": None,
    }
    if answered.any():
        figures["mae"] = float(mean_absolute_error(labels[answered], predictions[answered]))
        figures["mae_std"] = float(np.nanstd(np.abs(labels - predictions)))
    if not centres:
        return figures
    truth, guess = nearest_class(centres, labels), nearest_class(centres, predictions)
    accuracy = float(accuracy_score(truth, guess))
    interval = binomtest(int((truth == guess).sum()), len(truth)).proportion_ci(method="wilson")
    return figures | {
        "classes": list(centres),
        "accuracy": accuracy,
        "class_error": 1 - accuracy,
        "interval": [float(interval.low), float(interval.high)],
        "interval_by_person": _resample_people(person_of, truth == guess),
        # Rows are labels. The last column counts the photos with no answer.
        "confusion": confusion_matrix(truth, guess, labels=[*range(len(centres)), -1])[
            :-1
        ].tolist(),
    }


def _resample_people(person_of: np.ndarray, right: np.ndarray) -> list[float] | None:
    """A 95% bootstrap interval. One person's photos err together, so it is the wider, truer one."""
    hits, totals = np.bincount(person_of, right), np.bincount(person_of)
    if len(totals) < 2:
        return None
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(totals), size=len(totals)) for _ in range(_RESAMPLES))
    accuracies = [hits[draw].sum() / totals[draw].sum() for draw in draws]
    return np.percentile(accuracies, [2.5, 97.5]).tolist()
