"""How well shut eyes are told from open ones, on the faces that were found."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .evaluate import Outcome

SHUT_LABEL, OPEN_LABEL = 0.8, 0.2  # labels between these are doubtful, and left out
CALLED_SHUT = 0.5


def is_miscalled(outcome: Outcome) -> bool:
    label, reading = outcome.photo.eyes_closed, outcome.eyes_closed
    if label is None or reading is None:
        return False
    return label < OPEN_LABEL if reading >= CALLED_SHUT else label > SHUT_LABEL


def score_eyes(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Declining to answer must flatter neither share.

    So shut eyes that were not read count as missed, and open ones that were not read are left out.
    """
    found = [outcome for outcome in outcomes if outcome.yaw is not None]
    labels = np.array([outcome.photo.eyes_closed for outcome in found], float)
    readings = np.array([outcome.eyes_closed for outcome in found], float)
    hidden = np.array([bool(outcome.photo.eyes_hidden) for outcome in found], bool)
    shut, is_open = labels > SHUT_LABEL, labels < OPEN_LABEL
    unread, called_shut = np.isnan(readings), readings >= CALLED_SHUT
    return {
        "shut": int(shut.sum()),
        "shut_caught": _share(called_shut[shut]),
        "open": int((is_open & ~unread).sum()),
        "open_miscalled": _share(called_shut[is_open & ~unread]),
        "not_read": _share(unread[shut | is_open]),
        "hidden": int(hidden.sum()),
        "hidden_not_read": _share(unread[hidden]),
    }


def _share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if flags.size else None
