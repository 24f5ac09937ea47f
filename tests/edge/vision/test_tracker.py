import cv2
import numpy as np
import pytest

from headpose_edge import Estimator, Tracker
from headpose_edge.errors import InputError
from support import needs


def scene(*faces, behind=None):
    """Each face is a view of the London set, its centre and its picture's side."""
    frame = np.full((480, 640), 215, np.uint8) if behind is None else behind.copy()
    for view, x, y, side in faces:
        photo = cv2.imread(str(min(needs.data(f"london/neutral_{view}").iterdir())), 0)
        head = cv2.resize(photo[60:340, 52:332], (side, side), interpolation=cv2.INTER_AREA)
        warp = np.float32([[1, 0, x - side / 2], [0, 1, y - side / 2]])
        cv2.warpAffine(head, warp, (640, 480), frame, borderMode=cv2.BORDER_TRANSPARENT)
    return frame


def play(frames, rate=30):
    tracker = Tracker()
    return [tracker.update(frame, 100 + number / rate) for number, frame in enumerate(frames)]


def clip(name):
    video = cv2.VideoCapture(str(needs.data(f"clips/{name}")))
    rate = video.get(cv2.CAP_PROP_FPS)
    return play((frame for _, frame in iter(video.read, (False, None))), rate)


def test_the_whole_first_frame_is_searched():
    [faces] = play([scene(("front", 90, 90, 140), ("left_3quarter", 420, 250, 420))])
    assert len(faces) == 2


@pytest.mark.parametrize("side", [135, 200, 500])
@pytest.mark.parametrize("rate", [6, 10, 15, 30])
def test_a_face_is_found_within_a_quarter_second(side, rate):
    empty, full = scene(), scene(("front", 300, 240, side))
    for wait in range(1, 9):
        assert play([empty] * wait + [full] * (rate // 4), rate)[-1]


@pytest.mark.parametrize("side", [135, 280])
def test_a_further_face_is_found_within_a_second(side):
    first = ("front", 140, 240, 260)
    one, two = scene(first), scene(first, ("right_3quarter", 470, 240, side))
    for wait in range(1, 30, 4):
        assert sorted(face.id for face in play([one] * wait + [two] * 30)[-1]) == [1, 2]


def test_a_vanished_face_is_not_reported_and_a_blink_keeps_its_id():
    full, empty = scene(("front", 300, 240, 300)), scene()
    seen = play([full] * 3 + [empty] * 4 + [full] + [empty] * 40 + [full] * 8)
    assert [[face.id for face in faces] for faces in seen[2:8]] == [[1], [], [], [], [], [1]]
    assert [face.id for face in seen[-1]] == [2]


def test_clutter_behind_a_vanished_face_is_not_held_in_its_place():
    for path in sorted(needs.data("backgrounds/test").iterdir()):
        room = cv2.resize(cv2.imread(str(path), 0), (640, 480))
        seen = play([scene(("front", 320, 240, 300), behind=room)] * 2 + [room] * 3)
        assert 1 in [face.id for face in seen[1]]
        assert 1 not in [face.id for face in seen[-1]], path.name


def test_ids_follow_faces_that_change_places():
    turns = np.linspace(0, np.pi, 40)
    offsets = np.column_stack([200 * np.cos(turns), 120 * np.sin(turns)])
    frames = [
        scene(("front", 320 + x, 240 + y, 200), ("left_3quarter", 320 - x, 240 - y, 200))
        for x, y in offsets
    ]
    poses = [{face.id: face.pose for face in faces} for faces in play(frames)]
    assert len(poses[0]) == 2
    assert all(each == poses[0] for each in poses)


def test_a_sudden_turn_shows_within_three_frames():
    turned = scene(("left_3quarter", 320, 240, 300))
    seen = play([scene(("front", 320, 240, 300))] * 10 + [turned] * 3)
    assert seen[-1][0].yaw == pytest.approx(Estimator().estimate(turned)[0].yaw, abs=4)


def test_a_clock_that_stalls_or_steps_and_a_new_frame_size_do_no_harm():
    tracker, frame = Tracker(), scene(("front", 320, 240, 300))
    for seconds in (5, 5, -3600, 1e9, 0):
        assert [face.id for face in tracker.update(frame, seconds)] == [1]
    assert len(tracker.update(frame[::2, ::2], 0.03)) == 1
    with pytest.raises(InputError, match="finite"):
        tracker.update(frame, float("nan"))


def test_a_still_head_reads_steadily():
    seen = clip("still.mp4")
    assert {tuple(face.id for face in faces) for faces in seen} == {(1,)}
    steps = np.diff([(face.yaw, face.pitch, face.roll) for [face] in seen], axis=0)
    assert np.abs(steps).mean(axis=0).max() <= 0.3


@pytest.mark.parametrize(
    ("name", "people"), [("look-around.mp4", 1), ("turn.mp4", 1), ("two-people.gif", 2)]
)
def test_real_faces_are_held_under_one_id_each(name, people):
    seen = clip(name)
    assert np.mean([len(faces) == people for faces in seen]) >= 0.97
    assert len({face.id for faces in seen for face in faces}) == people


def test_bottles_and_hands_are_not_faces():
    assert np.mean([bool(faces) for faces in clip("no-face.mp4")]) <= 0.005
