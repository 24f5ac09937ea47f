"""Figures from outcomes. A photo with no answer is a wrong class, and has no angle error."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, confusion_matrix, mean_absolute_error

from ..classes import Classes, nearest_class
from .evaluate import Outcome
from .eyes import score_eyes

_RESAMPLES = 1000
_YAW_BORDERS = (0, 15, 30, 45, 60, 75, 180)


def summarise(outcomes: Sequence[Outcome], classes: Classes) -> dict[str, Any]:
    """JSON values: the figures for yaw, and under "pitch" and "eyes", theirs if there are any."""
    summary = _score(outcomes, "yaw", classes.yaw)
    with_pitch = [outcome for outcome in outcomes if outcome.photo.pitch is not None]
    if any(outcome.pitch is not None for outcome in with_pitch):
        summary["pitch"] = _score(with_pitch, "pitch", classes.pitch)
    with_eyes = any(None not in (each.eyes_closed, each.photo.eyes_closed) for each in outcomes)
    if with_eyes:
        summary["eyes"] = score_eyes(outcomes)
    summary["by_yaw"] = [
        {"yaw": list(band), **_score_part(members, with_eyes)}
        for band, members in _split_by_yaw(outcomes).items()
    ]
    summary["by_group"] = {
        kind: {group: _score_part(members, with_eyes) for group, members in groups.items()}
        for kind, groups in _split_by_group(outcomes).items()
    }
    return summary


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
    # Rows are labels. The last column counts the photos with no answer.
    confusion = confusion_matrix(truth, guess, labels=[*range(len(centres)), -1])[:-1]
    return figures | {
        "classes": list(centres),
        "accuracy": accuracy,
        "class_error": 1 - accuracy,
        "interval": [float(interval.low), float(interval.high)],
        "interval_by_person": _resample_people(person_of, truth == guess),
        "confusion": confusion.tolist(),
        "worst_class": _find_worst_class(confusion, centres),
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


def _find_worst_class(confusion: np.ndarray, centres: Sequence[float]) -> dict[str, Any]:
    totals = confusion.sum(axis=1)
    row = min(np.flatnonzero(totals).tolist(), key=lambda row: confusion[row, row] / totals[row])
    mistakes = np.where(np.arange(len(centres) + 1) == row, 0, confusion[row])
    return {
        "class": centres[row],
        "photos": int(totals[row]),
        "accuracy": float(confusion[row, row] / totals[row]),
        "taken_for": [*centres, None][mistakes.argmax()] if mistakes.any() else None,
    }


def _split_by_yaw(outcomes: Sequence[Outcome]) -> dict[tuple[int, int], list[Outcome]]:
    bands = {
        (low, high): [each for each in outcomes if low <= min(abs(each.photo.yaw), 179) < high]
        for low, high in pairwise(_YAW_BORDERS)
    }
    return {band: members for band, members in bands.items() if members}


def _split_by_group(outcomes: Sequence[Outcome]) -> dict[str, dict[str, list[Outcome]]]:
    kinds: dict[str, dict[str, list[Outcome]]] = {}
    for outcome in outcomes:
        for kind, group in outcome.photo.groups.items():
            if group:
                kinds.setdefault(kind, {}).setdefault(group, []).append(outcome)
    return {
        kind: {group: groups[group] for group in sorted(groups, key=_by_leading_number)}
        for kind, groups in kinds.items()
    }


def _by_leading_number(group: str) -> tuple[float, str]:
    """So that the ages 3-9 come before 10-19."""
    number = re.match(r"\d{1,9}", group)
    return int(number[0]) if number else inf, group


def _score_part(outcomes: Sequence[Outcome], with_eyes: bool) -> dict[str, Any]:
    yaw = _score(outcomes, "yaw", ())
    with_pitch = [outcome for outcome in outcomes if outcome.photo.pitch is not None]
    return {
        **{key: yaw[key] for key in ("photos", "answered", "mae")},
        "pitch_mae": _score(with_pitch, "pitch", ())["mae"] if with_pitch else None,
        **({"eyes": score_eyes(outcomes)} if with_eyes else {}),
    }
