from dataclasses import replace

import cv2
import numpy as np
import pytest

from headpose_edge import Estimator, Tracker
from headpose_edge.model.format import load_model
from headpose_edge.vision.draw import draw_face
from headpose_trainer.datasets import read_dataset
from support import needs


@pytest.fixture(scope="module")
def heads():
    photos = read_dataset(needs.data("heads/model-labels.csv"))
    return [photo for photo in photos if photo.split == "test"]


def chances(photos):
    """NaN where the eyes are not read."""
    estimator = Estimator()
    found = [estimator.estimate(cv2.imread(str(photo.path))) for photo in photos]
    return np.array([faces[0].eyes_closed for faces in found if len(faces) == 1], float)


def portrait():
    return cv2.imread(str(needs.data("london/neutral_front/001_03.jpg")))


def test_shut_eyes_are_told_from_open_ones(heads):
    labelled = [photo for photo in heads if photo.eyes_closed is not None]
    assert (chances([p for p in labelled if p.eyes_closed > 0.8]) > 0.5).mean() > 0.85
    assert (chances([p for p in labelled if p.eyes_closed < 0.2][:300]) < 0.5).mean() > 0.95


def test_dark_glasses_and_profiles_are_not_guessed_at(heads):
    assert np.isnan(chances([photo for photo in heads if photo.eyes_hidden])).mean() > 0.75
    assert np.isnan(chances([photo for photo in heads if abs(photo.yaw) > 75])).mean() > 0.95


def test_a_face_of_too_few_pixels_has_no_eyes():
    [near], [far] = (Estimator().estimate(cv2.resize(portrait(), (s, s))) for s in (160, 70))
    assert near.eyes_closed < 0.2
    assert far.eyes_closed is None


def test_a_model_without_an_eye_stage_gives_none():
    model = replace(load_model(), eyes=None)
    faces = Estimator(model).estimate(portrait()) + Tracker(model).update(portrait(), 0)
    assert [face.as_json()["eyes_closed"] for face in faces] == [None, None]


def test_the_tracker_notices_covered_eyes_within_a_tenth_of_a_second():
    tracker, bare = Tracker(), portrait()
    covered = cv2.rectangle(portrait(), (135, 165), (250, 200), (15, 15, 15), -1)
    seen = [tracker.update(frame, n / 30) for n, frame in enumerate([bare] * 6 + [covered] * 3)]
    assert seen[5][0].eyes_closed < 0.2
    assert seen[-1][0].eyes_closed is None


def test_the_drawing_shows_the_eyes():
    [face], pictures = Estimator().estimate(portrait()), [portrait() for _ in range(3)]
    for picture, eyes in zip(pictures, (None, 0.1, 0.9), strict=True):
        draw_face(picture, replace(face, eyes_closed=eyes))
    assert len({picture.tobytes() for picture in pictures}) == 3
