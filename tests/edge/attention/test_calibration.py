import shutil
import threading

import numpy as np
import pytest

from headpose_edge.attention import calibrator
from headpose_edge.errors import InputError
from headpose_edge.vision.rotation import to_angles, to_matrix
from support import needs
from support.scenes import Scene, face

STORED = needs.ROOT / "tests/fixtures/calibration-v1.json"


def seen_from(camera, yaw=0.0, pitch=0.0):
    return face(*to_angles(to_matrix(*camera) @ to_matrix(yaw, pitch, 0)))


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
    assert calibration(scene)["yaw"] == 28.5
    assert (tmp_path / "calibration.json").read_bytes() == STORED.read_bytes()


def test_a_calibration_is_answered_when_monitoring_stops_or_is_paused():
    monitor = Scene().monitor
    outcome = monitor.start_calibration()
    monitor.pause()
    for answer in (outcome, monitor.start_calibration()):
        with pytest.raises(InputError, match="paused"):
            answer.result(0)


def test_uncalibrated_alerts_say_so_and_none_starts_while_calibrating():
    scene = Scene("vehicle").play(4, face(35))
    assert calibration(scene)["state"] == "uncalibrated"
    assert scene.events("alert_started", alert="long_glance", calibrated=False)
    scene.monitor.start_calibration()
    scene.play(7, lambda done: face(50 + 20 * np.sin(30 * done)))
    assert calibration(scene)["state"] == "calibrating" and not scene.monitor.active_alerts
    assert scene.play(20, face(35)).alerts() == ["long_glance"]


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


def test_the_first_releases_file_opens(tmp_path):
    shutil.copy(STORED, tmp_path / "calibration.json")
    expected = {"state": "calibrated", "yaw": 28.5, "pitch": -12, "roll": 3.5, "source": "manual"}
    assert expected.items() <= calibration(Scene(folder=tmp_path)).items()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"version": 2, "matrix": []}', "version 2"),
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


def test_an_unwritable_folder_is_reported_and_the_calibration_still_applies(tmp_path):
    (tmp_path / "file").touch()
    scene = Scene(folder=tmp_path / "file" / "state")
    with pytest.raises(InputError, match="cannot write"):
        scene.calibrate(face(30))
    assert scene.last.as_json()["yaw"] == 0


def test_frames_go_on_while_the_disk_is_stuck(tmp_path, monkeypatch):
    disk = threading.Event()
    monkeypatch.setattr(calibrator, "store", lambda *_: disk.wait(60))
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


def drive(scene, minutes, camera, kmh=80):
    """An attentive driver, who looks in a mirror for a second every 4 to 20 s."""
    random = np.random.default_rng(2)
    until = scene.seconds + 60 * minutes
    while scene.seconds < until:
        rest = random.normal(0, 3, 2)
        for seconds, pose in [(random.uniform(4, 20), rest), (1, (random.choice([-45, 40]), 0))]:
            held = seen_from(camera, *pose)
            noisy = [
                face(held.yaw + e, held.pitch - e, held.roll) for e in random.normal(0, 1.5, 9)
            ]
            scene.play(seconds, lambda _, noisy=noisy: noisy[random.integers(9)], kmh=kmh)
    return scene


def vehicle(folder=None):
    return Scene("vehicle", folder, fps=10)


def test_straight_ahead_is_learned_from_driving(tmp_path):
    scene = drive(vehicle(tmp_path), 5, (32, -12, 0))
    learned = calibration(scene)
    assert learned["source"] == "learned"
    assert (learned["yaw"], learned["pitch"]) == pytest.approx((32, -12), abs=2)
    assert scene.play(3, face(32, -12)).monitor.active_alerts == []


@pytest.mark.parametrize("kmh", [None, 0, 15])
def test_nothing_is_learned_at_a_low_or_unknown_speed(kmh):
    assert calibration(drive(vehicle(), 6, (32, -12, 0), kmh))["state"] == "uncalibrated"


def test_one_distraction_is_never_learned_however_long():
    random = np.random.default_rng(3)
    scene = vehicle().play(1200, lambda _: face(35 + 40 * (random.random() < 0.01)), kmh=80)
    assert calibration(scene)["state"] == "uncalibrated"
    assert "long_glance" in scene.monitor.active_alerts


def test_a_driver_who_mostly_watches_a_phone_is_not_learned_from():
    scene = vehicle()
    for _ in range(120):
        scene.play(4, face(10, -30), kmh=80).play(1.5, face(), kmh=80)
    assert calibration(scene)["state"] == "uncalibrated"


def test_a_learned_calibration_follows_posture_but_cannot_be_dragged_away():
    scene = drive(vehicle(), 5, (0, 0, 0))
    assert calibration(drive(scene, 12, (0, -6, 0)))["pitch"] < -3
    assert calibration(drive(scene, 20, (0, -16, 0)))["pitch"] > -9


def test_learning_never_overrides_a_manual_calibration():
    scene = vehicle()
    scene.calibrate(face(10))
    assert calibration(drive(scene, 6, (15, 0, 0)))["yaw"] == 10
