import math
from pathlib import Path

import numpy as np
import pytest

from headpose_edge.errors import InputError
from headpose_trainer.classes import Classes
from headpose_trainer.datasets import Photo
from headpose_trainer.report.evaluate import Outcome, assign_folds
from headpose_trainer.report.metrics import summarise
from headpose_trainer.report.page import pick_worst
from headpose_trainer.report.wording import list_figures, list_tables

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


def test_the_worst_class_is_named_with_what_it_is_taken_for():
    rows = [(0, 0)] * 6 + [(0, 45)] * 3 + [(45, 45), (45, 0), (45, 0), (45, None)]
    summary = summarise([outcome("a", *row) for row in rows], CLASSES)
    assert summary["worst_class"] == {"class": 45, "photos": 4, "accuracy": 0.25, "taken_for": 0}
    lines = dict(list_figures(summary | {"left_out": 0}))
    assert lines["yaw worst class"].startswith("45°, with 25.0% of 4 right")
    assert lines["photos"] == "13, showing 1 person; 0 left out"


def test_errors_are_given_by_band_of_yaw_either_way():
    rows = [(0, 2), (-14, -10), (15, 25), (-90, None), (180, 150)]
    summary = summarise([outcome("a", *row) for row in rows], CLASSES)
    assert list_tables(summary)[0].rows == [
        ["0° to 15°", "2", "100.0%", "3.00°"],
        ["15° to 30°", "1", "100.0%", "10.00°"],
        ["75° and over", "2", "50.0%", "30.00°"],
    ]


def test_people_take_turns_among_equally_bad_pictures():
    outcomes = [outcome(person, 0, 45) for person in "abcd" for _ in range(30)]
    outcomes += [outcome("d", 0, 90), *(outcome(person, 0, None) for person in "aaaaaaabc")]
    errors = np.array([each.yaw for each in outcomes], float)
    people = "".join(each.photo.subject for each in pick_worst(outcomes, errors))
    assert people == "abcaaa" + "d" + "abcd" * 4 + "a"


def eyes(label, read, age="20-29", yaw=0, hidden=False):
    facts = {"groups": {"age": age}, "eyes_closed": label, "eyes_hidden": hidden}
    return Outcome(Photo(Path("a.png"), "a", 0, **facts), yaw, None, read)


def test_eyes_are_scored_on_sure_labels_and_not_reading_them_flatters_nothing():
    shut = [eyes(0.9, 0.7), eyes(1, 0.5), eyes(1, 0.1, "3-9"), eyes(0.9, None)]
    opened = [eyes(0, 0.1), eyes(0.1, 0.6, "3-9"), eyes(0, 0.4), eyes(0, None)]
    others = [eyes(0.5, 0.9), eyes(0.8, 0), eyes(1, None, yaw=None), eyes(None, None, hidden=True)]
    summary = summarise([*shut, *opened, *others], CLASSES)
    assert summary["eyes"] == {
        "shut": 4,
        "shut_caught": 0.5,
        "open": 3,
        "open_miscalled": pytest.approx(1 / 3),
        "not_read": 0.25,
        "hidden": 1,
        "hidden_not_read": 1,
    }
    heading, rows = list_tables(summary)[1]
    assert [heading[0], *heading[-3:]] == ["age", "shut caught", "open miscalled", "not read"]
    assert [[row[0], *row[-3:]] for row in rows] == [
        ["3-9", "0.0% of 1", "100.0% of 1", "0.0%"],
        ["20-29", "66.7% of 3", "0.0% of 2", "33.3%"],
    ]


def test_a_model_without_an_eye_stage_has_no_eye_figures():
    assert "eyes" not in summarise([eyes(1, None), eyes(0, None)], CLASSES)
