"""The searches and readings that the tracker leaves out while a scene stays as it was."""

import cv2
import numpy as np
import pytest

from headpose_edge import Tracker
from headpose_edge.kernels.loader import kernels
from headpose_edge.vision import search
from headpose_edge.vision.change import Watch
from headpose_edge.vision.pose import PoseReader
from support import needs

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(0, 2, (7, 480, 640))


def scene(view=None, side=300, light=1.0):
    frame = np.full((480, 640), 120, np.uint8)
    if view:
        head = cv2.imread(str(needs.ROOT / f"tests/fixtures/faces/{view}.png"), 0)
        zoom = side / len(head)
        warp = np.float32([[zoom, 0, 320 - zoom * head.shape[1] / 2], [0, zoom, 240 - side / 2]])
        cv2.warpAffine(head, warp, (640, 480), frame, borderMode=cv2.BORDER_TRANSPARENT)
    return frame * light


def play(frames):
    tracker = Tracker()
    noisy = (np.uint8((frame + NOISE[i % 7]).clip(0, 255)) for i, frame in enumerate(frames))
    return [tracker.update(frame, number / 30) for number, frame in enumerate(noisy)]


@pytest.mark.parametrize("levels", [30, 256])
def test_changes_equal_their_twin(levels):
    before, after = RANDOM.integers(levels, size=(2, 9, 13), dtype=np.uint8)
    tolerance = min(14, np.ptp(before) // 12)
    expected = np.flatnonzero(np.abs(before.astype(int) - after) > tolerance)
    assert kernels.find_changes(before, after, 14).tolist() == expected.tolist()


def test_a_still_scene_is_searched_once_a_second(monkeypatch):
    searches, propose = [], search.CascadeSearch.propose
    monkeypatch.setattr(
        search.CascadeSearch, "propose", lambda *a: searches.append(1) or propose(*a)
    )
    play([scene() + np.linspace(-100, 100, 640)] * 90)
    assert 4 <= len(searches) <= 8  # it has two parts


@pytest.mark.parametrize("light", [1, 0.25])
@pytest.mark.parametrize("side", [130, 400])
def test_after_a_rest_an_arrival_is_still_found_within_a_quarter_second(light, side):
    empty, full = scene(light=light), scene("front", side, light)
    for wait in range(20, 27):
        assert play([empty] * wait + [full] * 7)[-1]


def test_a_face_that_fades_in_is_found_as_soon_as_without_the_rests(monkeypatch):
    empty, full = scene(), scene("front")
    frames = [empty + (full - empty) * step / 100 for step in range(60)]
    resting = sum(map(bool, play(frames)))
    monkeypatch.setattr(Watch, "needs_search", lambda *_: True)
    assert resting >= sum(map(bool, play(frames))) - 7 > 0


def test_the_measure_of_change_equals_its_twin():
    before, after = RANDOM.integers(256, size=(2, 9, 13), dtype=np.uint8)
    old, inner = before.astype(int), np.s_[:8, :12]
    detail = sum(np.abs(np.diff(old, axis=axis))[inner].sum() for axis in (0, 1)) // 2
    expected = [np.abs(old - after)[inner].sum(), detail]
    assert kernels.measure_change(before, after).tolist() == expected


def test_a_face_that_keeps_still_is_read_six_times_a_second(monkeypatch):
    readings, read = [], PoseReader.read
    monkeypatch.setattr(PoseReader, "read", lambda *a, **k: readings.append(1) or read(*a, **k))
    assert all(play([scene("front")] * 90))
    assert 18 <= len(readings) <= 30


@pytest.mark.parametrize("wait", range(10, 15))
def test_a_face_that_turns_or_goes_is_noticed_in_that_very_frame(wait):
    still = [scene("front")] * wait
    *_, (before,), (turned,) = play([*still, scene("left")])
    assert turned.yaw > before.yaw + 10
    assert play([*still, scene()])[-1] == []
