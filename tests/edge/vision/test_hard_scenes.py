import cv2
import numpy as np

from headpose_edge import Estimator, Tracker
from headpose_trainer.datasets import read_dataset
from support import needs


def sitters():
    return [
        cv2.imread(str(path), 0) for path in sorted(needs.data("london/neutral_front").iterdir())
    ]


def play(frames):
    tracker = Tracker()
    return [tracker.update(frame, number / 10) for number, frame in enumerate(frames)]


def test_upside_down_faces_are_not_read_as_upright():
    estimator, pictures = Estimator(), [picture[::-1, ::-1] for picture in sitters()]
    assert sum(bool(estimator.estimate(picture)) for picture in pictures) <= 1
    assert sum(any(play([picture] * 6)) for picture in pictures) <= 1


def test_masked_faces_are_found():
    estimator, found = Estimator(), []
    for number, photo in enumerate(read_dataset(needs.data("heads/model-labels.csv"))[:300]):
        if abs(photo.yaw) < 25:
            (x, y, size), picture = photo.square, cv2.imread(str(photo.path), 0)
            outline = ((x + photo.yaw / 300 * size, y + 0.24 * size), (0.8 * size, 0.58 * size), 0)
            faces = estimator.estimate(cv2.ellipse(picture, outline, (20, 220)[number % 2], -1))
            found.append(any(abs(face.box[0] - photo.box[0]) < 0.3 * size for face in faces))
    assert np.mean(found) > 0.93


def test_a_known_face_is_held_behind_a_hand():
    held = []
    for picture in sitters()[:20]:
        covered = cv2.ellipse(
            picture.copy(), ((192, 270), (120, 170), 20), int(picture[205, 160]), -1
        )
        seen = play([picture] * 40 + [covered] * 30)
        held.append(all([face.id for face in faces] == [1] for faces in seen))
    assert np.mean(held) >= 0.9


def test_a_doubtful_face_waits_for_its_trial_and_a_clear_one_does_not():
    random, delays = np.random.default_rng(0), set()
    for picture in sitters()[:30]:
        for grain in (0, 13, 16):
            dark = (picture * 0.08 + random.normal(0, grain, picture.shape)).clip(0, 255)
            seen = [bool(faces) for faces in play([dark.astype(np.uint8)] * 4)]
            if any(seen):
                delays.add(seen.index(True))
    assert {0, 3} <= delays
