import os
import shutil
import threading

import numpy as np
import pytest

from headpose_edge.attention import stored
from headpose_edge.errors import InputError
from support import needs
from support.broker import wait_until
from support.scenes import Scene, face, seen_from, wait_for_the_disk

STORED = needs.ROOT / "tests/fixtures/calibration-v1.json"


def calibration(scene):
    return scene.monitor.status()["calibration"]


@pytest.mark.parametrize("camera", [(0, 20, 0), (0, -20, 0), (35, 20, -10)])
def test_a_pure_turn_stays_level_under_a_tilted_camera(camera):
    scene = Scene()
    scene.calibrate(seen_from(camera))
    assert abs(seen_from(camera, -60).pitch - camera[1]) > 5  # subtraction would leave this
    for yaw in range(-60, 61, 15):
        subject = scene.play(0.1, seen_from(camera, yaw)).last.subject
        assert (subject.yaw, subject.pitch, subject.roll) == pytest.approx((yaw, 0, 0), abs=0.01)


@pytest.mark.parametrize("yaw", [-30, 30])
def test_forward_reads_zero_from_the_side_and_after_a_restart(tmp_path, yaw):
    random = np.random.default_rng(0)
    scene = Scene("vehicle", tmp_path / "new")
    result = scene.calibrate(lambda _: face(yaw + random.normal(), 10 + random.normal()))
    assert (result["state"], result["source"]) == ("calibrated", "manual")
    for run in (scene, Scene("vehicle", tmp_path / "new")):
        payload = run.play(10, face(yaw, 10)).last.as_json()
        assert (payload["yaw"], payload["pitch"]) == pytest.approx((0, 0), abs=0.5)
        assert payload["pose"] == payload["faces"][0]["pose"] == "front"
        assert payload["zone"] == "road" and run.alerts() == []


def test_a_direction_is_recorded_from_straight_ahead_without_an_alert():
    scene = Scene("vehicle", calibration={"hold_seconds": 5})
    outcome = scene.play(3, face(-20)).monitor.record_direction()
    assert scene.play(5.5, face(50)).alerts() == []
    assert outcome.result(0) == {"yaw": 70, "pitch": 0} and calibration(scene)["yaw"] == -20


def test_a_glance_during_calibration_is_waited_out():
    scene = Scene()
    outcome = scene.monitor.start_calibration()
    scene.play(1, face(-20)).play(0.5).play(3, face(15))
    assert outcome.result(30)["yaw"] == 15


@pytest.mark.parametrize(
    ("faces", "message"),
    [
        ([], "no face"),
        ([face(None, None, None)], "no face"),
        ([lambda done: face(40 * np.sin(30 * done))], "kept moving"),
        ([face(75)], "yaw 75°"),
    ],
)
def test_a_failed_calibration_says_why_and_keeps_the_old_one(tmp_path, faces, message):
    shutil.copy(STORED, tmp_path / "calibration.json")
    scene = Scene(folder=tmp_path)
    outcome = scene.monitor.start_calibration()
    scene.play(10.5, *faces)
    with pytest.raises(InputError, match=message):
        outcome.result(0)
    assert message in calibration(scene)["problem"]
    assert calibration(scene)["yaw"] == calibration(Scene(folder=tmp_path))["yaw"] == 28.5


def test_a_calibration_is_answered_when_monitoring_stops_or_is_paused():
    monitor = Scene().monitor
    outcome = monitor.start_calibration()
    monitor.pause()
    for answer in (outcome, monitor.start_calibration()):
        with pytest.raises(InputError, match="paused"):
            answer.result(0)


def test_uncalibrated_alerts_say_so_and_none_starts_while_calibrating():
    scene = Scene("vehicle").play(2, face(-10)).play(4, face(45))
    assert calibration(scene)["state"] == "uncalibrated"
    assert scene.events("alert_started", alert="long_glance", calibrated=False)
    scene.monitor.start_calibration()
    scene.play(7, lambda done: face(50 + 20 * np.sin(30 * done)))
    assert calibration(scene)["state"] == "calibrating" and not scene.monitor.active_alerts
    assert scene.play(20, face(45)).alerts() == ["long_glance"]


def test_glance_alerts_can_wait_for_a_calibration():
    scene = Scene("vehicle", vehicle={"alert_uncalibrated": False}).play(20, face(35))
    assert scene.alerts() == []
    scene.calibrate(face(35))
    assert scene.play(4, face(-10)).events("alert_started", alert="long_glance", calibrated=True)


def test_a_class_model_still_gives_class_centres_and_nulls():
    scene = Scene()
    scene.calibrate(face(35, 15, 4))
    for seen, expected in [(45.0, ("front", 0)), (0.0, ("right", -45)), (90.0, ("left", 45))]:
        subject = scene.play(0.1, face(seen, None, None)).last.subject
        assert (subject.pose, subject.yaw, subject.pitch, subject.roll) == (*expected, None, None)


@pytest.mark.parametrize("profile", [None, "vehicle"])
@pytest.mark.parametrize("source", ["manual", "learned"])
def test_the_first_releases_file_opens_and_means_the_same(tmp_path, profile, source):
    path = tmp_path / "calibration.json"
    path.write_text(STORED.read_text().replace("manual", source))
    expected = {"state": "calibrated", "yaw": 28.5, "pitch": -12, "roll": 3.5, "source": source}
    for _ in ("as released", "once migrated"):
        scene = Scene(profile, tmp_path)
        assert expected.items() <= calibration(scene).items()
        subject = scene.play(1, face(28.5, -12, 3.5, x=0)).last.subject
        assert (subject.yaw, subject.pitch, subject.roll) == pytest.approx((0, 0, 0), abs=0.01)
        wait_for_the_disk()
        assert b"crc32" in path.read_bytes()


@pytest.mark.parametrize(
    ("name", "key"), [("calibration.json", "calibration"), ("seat.json", "seat")]
)
def test_a_flipped_bit_is_reported_or_changes_nothing(tmp_path, name, key):
    def state():
        return Scene("vehicle", tmp_path).play(0.04).monitor.status()[key]

    Scene("vehicle", tmp_path, fps=5).play(40, face(20.5, -8.2, 1.1))
    wait_for_the_disk()
    intact, expected = (tmp_path / name).read_bytes(), state()
    assert expected["source"] == "learned"
    for bit in range(0, 8 * len(intact), 3):
        damaged = bytearray(intact)
        damaged[bit // 8] ^= 1 << bit % 8
        (tmp_path / name).write_bytes(damaged)
        found = state()
        assert found == expected or (name in found["problem"] and found["source"] is None)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_something_else_in_a_files_place_does_not_stop_the_start(tmp_path, make):
    make(tmp_path / "calibration.json")
    scene = Scene(folder=tmp_path)
    assert "not a regular file" in calibration(scene)["problem"]
    assert scene.calibrate(face(20))["problem"] is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"version": 3, "matrix": []}', "version 3"),
        (b"", "damaged"),
        (b"\xff\0\0", "damaged"),
        (STORED.read_bytes()[:30], "damaged"),
        (STORED.read_bytes().replace(b"28.5", b"2850"), "yaw"),
    ],
)
def test_an_unreadable_file_is_reported_and_never_destroyed(tmp_path, content, message):
    (tmp_path / "calibration.json").write_bytes(content)
    scene = Scene("vehicle", tmp_path)
    status = calibration(scene)
    assert (status["state"], status["learning"]) == ("uncalibrated", None)
    assert message in status["problem"]
    assert scene.calibrate(face(20))["problem"] is None
    assert (tmp_path / "calibration.json.unread").read_bytes() == content


def test_an_unwritable_folder_is_reported_and_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "RETRY_SECONDS", 0.05)
    (tmp_path / "file").touch()
    scene = Scene(folder=tmp_path / "file" / "state")
    with pytest.raises(InputError, match="cannot write"):
        scene.calibrate(face(30))
    assert scene.last.as_json()["yaw"] == 0
    (tmp_path / "file").unlink()
    wait_until(lambda: calibration(scene)["problem"] is None)
    assert calibration(Scene(folder=tmp_path / "file" / "state"))["yaw"] == 30


def test_frames_go_on_while_the_disk_is_stuck(tmp_path, monkeypatch):
    disk = threading.Event()
    monkeypatch.setattr(stored, "write_atomically", lambda *_: disk.wait(60))
    scene = Scene(folder=tmp_path)
    outcome = scene.monitor.start_calibration()
    assert scene.play(5, face(30)).last.as_json()["yaw"] == 0 and not outcome.done()
    disk.set()
    assert outcome.result(30)["yaw"] == 30


def test_a_reset_forgets_the_calibration_for_good(tmp_path):
    scene = Scene(folder=tmp_path)
    scene.calibrate(face(30))
    assert scene.monitor.reset_calibration().result(30)["state"] == "uncalibrated"
    assert Scene(folder=tmp_path).play(1, face(30)).last.subject.yaw == 30
