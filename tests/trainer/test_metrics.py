import math
from pathlib import Path

import pytest

from headpose_edge.errors import InputError
from headpose_trainer.classes import Classes
from headpose_trainer.datasets import Photo
from headpose_trainer.report.evaluate import Outcome, assign_folds
from headpose_trainer.report.metrics import summarise

CLASSES = Classes((-45, 0, 45))


def outcome(person, label, read):
    return Outcome(Photo(Path("a.png"), person, label), read, None)


def test_a_missed_face_is_a_wrong_class_with_no_angle_error():
    rows = [("a", -45, -40), ("a", 0, 30), ("b", 45, 44), ("b", 45, None)]
    summary = summarise([outcome(*row) for row in rows], CLASSES)
    assert (summary["accuracy"], summary["answered"], summary["mae"]) == (0.5, 0.75, 12)
    assert summary["mae_std"] == pytest.approx(math.sqrt((7**2 + 18**2 + 11**2) / 3))
    assert summary["confusion"] == [[1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 1, 1]]
    assert summary["interval"] == pytest.approx([0.15, 0.85], abs=0.001)
    assert "pitch" not in summary


def test_no_answer_at_all_has_no_mae():
    summary = summarise([outcome("a", 0, None)], CLASSES)
    assert (summary["accuracy"], summary["mae"], summary["interval_by_person"]) == (0, None, None)


def test_the_interval_by_person_widens_when_errors_share_a_person():
    outcomes = [outcome(str(n), 0, 45 if n < 2 else 0) for n in range(10) for _ in range(50)]
    summary = summarise(outcomes, CLASSES)
    assert summary["interval_by_person"][0] < summary["interval"][0] - 0.1


def test_folds_never_share_a_person():
    photos = [Photo(Path("a.png"), f"p{n % 7}", 0) for n in range(50)]
    folds = assign_folds(photos, 3)
    assert set(folds) == {0, 1, 2}
    assert len({(photo.subject, fold) for photo, fold in zip(photos, folds, strict=True)}) == 7
    with pytest.raises(InputError, match="8 folds need 8 people, but there are 7"):
        assign_folds(photos, 8)
