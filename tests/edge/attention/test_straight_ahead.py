import numpy as np
import pytest

from support.scenes import Scene, face, seen_from, wait_for_the_disk

CAMERA = (28, -16, 0)
ROAD = seen_from(CAMERA)


def vehicle(folder=None, **tables):
    return Scene("vehicle", folder, fps=10, **tables)


def calibration(scene):
    return scene.monitor.status()["calibration"]


def direction(scene):
    return calibration(scene)["yaw"], calibration(scene)["pitch"]


def drive(scene, seconds, camera=CAMERA, kmh=None):
    """An attentive driver, who looks in a mirror for a second every 4 to 20 s."""
    random = np.random.default_rng(2)
    until = scene.seconds + seconds
    while scene.seconds < until:
        rest = random.normal(0, 3, 2)
        for length, pose in [(1, (random.choice([-45, 40]), 0)), (random.uniform(4, 20), rest)]:
            held = seen_from(camera, *pose)
            noisy = [
                face(held.yaw + e, held.pitch - e, held.roll) for e in random.normal(0, 1.5, 9)
            ]
            length = min(length, until - scene.seconds + 0.1)
            scene.play(length, lambda _, noisy=noisy: noisy[random.integers(9)], kmh=kmh)
    return scene


@pytest.mark.parametrize("camera", [(36, -14, 0), (-30, -30, 5), (5, 20, 0), (45, 0, 0)])
@pytest.mark.parametrize("away", [(55, 0), (-55, 0), (0, -40)])
def test_an_ordinary_mount_gives_one_alert_for_one_glance(camera, away):
    scene = vehicle().play(12, seen_from(camera)).play(5, seen_from(camera, *away))
    (started,) = scene.play(3, seen_from(camera)).events("alert_started")
    assert (started["alert"], started["seconds"]) == ("long_glance", pytest.approx(15))


@pytest.mark.parametrize("kmh", [None, 80])
def test_it_is_sure_within_a_minute_and_remembered(tmp_path, kmh):
    scene = drive(vehicle(tmp_path).play(0.5, ROAD, kmh=kmh), 60, kmh=kmh)
    assert scene.alerts() == []
    wait_for_the_disk()
    for run in (scene, vehicle(tmp_path)):
        assert (calibration(run)["state"], calibration(run)["source"]) == ("calibrated", "learned")
        assert direction(run) == pytest.approx(CAMERA[:2], abs=3.5)


def test_a_guess_is_not_stored_and_says_what_it_is(tmp_path):
    scene = vehicle(tmp_path).play(5, ROAD)
    assert (calibration(scene)["state"], calibration(scene)["source"]) == (
        "uncalibrated",
        "guessed",
    )
    wait_for_the_disk()
    assert not (tmp_path / "calibration.json").exists()


def test_only_the_unmistakable_is_an_alert_until_it_is_sure():
    aside = seen_from(CAMERA, -31)
    assert vehicle().play(5, ROAD).play(5, aside).alerts() == []
    assert vehicle().play(40, ROAD).play(5, aside).alerts() == ["long_glance"]


@pytest.mark.parametrize("pose", [(65, 0), (0, -50)])
def test_a_pose_that_no_mount_explains_is_a_glance_from_the_start(pose):
    assert vehicle().play(4, face(*pose)).alerts() == ["long_glance"]


def test_half_a_second_on_the_road_is_enough_to_tell_a_glance_from():
    assert vehicle().play(0.5, face(-5)).play(5, face(-48)).alerts() == ["long_glance"]


@pytest.mark.parametrize("first", [(48, -5), (10, -36)])
def test_a_drive_that_starts_in_a_glance_raises_no_alert_for_the_road(first):
    assert vehicle().play(2, face(*first)).play(10, face(-5, 0)).alerts() == []


@pytest.mark.parametrize("wrong_for", [3, 10, 25, 100])
def test_a_wrong_first_guess_heals_within_a_minute(wrong_for):
    scene = drive(vehicle().play(wrong_for, seen_from(CAMERA, -42)), 60)
    assert direction(scene) == pytest.approx(CAMERA[:2], abs=4)
    assert scene.play(3, ROAD).monitor.active_alerts == []


def test_a_long_halt_makes_nothing_sure():
    scene = vehicle().play(300, seen_from(CAMERA, -42), kmh=0)
    assert calibration(scene)["state"] == "uncalibrated"
    assert direction(drive(scene, 15, kmh=50)) == pytest.approx(CAMERA[:2], abs=4)


def test_one_distraction_is_never_learned_however_long():
    random = np.random.default_rng(3)
    scene = drive(vehicle(), 60)
    scene.play(300, lambda _: seen_from(CAMERA, -40 - 40 * (random.random() < 0.01)))
    assert direction(scene) == pytest.approx(CAMERA[:2], abs=3)
    assert "long_glance" in scene.monitor.active_alerts


def test_a_driver_who_mostly_watches_a_phone_is_not_learned_from():
    scene = vehicle().play(40, face())
    for _ in range(40):
        scene.play(4, face(10, -30)).play(1.5, face())
    assert direction(scene) == pytest.approx((0, 0), abs=1)


def test_nothing_is_learned_from_shut_eyes():
    scene = vehicle().play(3, face(eyes=0.0)).play(20, face(0, -18, eyes=0.9))
    assert direction(scene) == pytest.approx((0, 0), abs=1)


def test_it_follows_posture_but_not_a_slow_slump():
    scene = vehicle().play(40, face()).play(150, face(0, -6))
    assert direction(scene)[1] < -4
    assert direction(scene.play(400, lambda done: face(0, -6 - 24 * done)))[1] > -13


def test_a_camera_that_was_moved_overnight_is_learned_afresh(tmp_path):
    drive(vehicle(tmp_path), 60)
    wait_for_the_disk()
    scene = vehicle(tmp_path).play(60, face(-10))
    assert direction(scene) == pytest.approx((-10, 0), abs=1) and not scene.monitor.active_alerts


def test_learning_never_overrides_a_manual_calibration():
    scene = vehicle()
    scene.calibrate(face(10))
    assert direction(drive(scene, 120)) == (10, 0)


def test_learning_can_be_turned_off():
    scene = vehicle(calibration={"learn": False}).play(4, face(35))
    assert scene.alerts() == ["long_glance"] and calibration(scene)["source"] is None


@pytest.mark.parametrize("fov", [62, 100])
@pytest.mark.parametrize("is_manual", [False, True])
def test_leaning_is_not_turning(fov, is_manual):
    """A head that keeps facing the same way is seen more from the side as it moves across."""
    scene = vehicle(fov=fov).play(3, face(x=260, y=180))
    if is_manual:
        scene.calibrate(face(x=260, y=180))
    for x in (80, 440):
        seen_yaw = np.degrees(np.arctan((x - 260) / 320 * np.tan(np.radians(fov / 2))))
        subject = scene.play(1).play(1, face(seen_yaw, id=x, x=x, y=180)).last.subject
        assert abs(seen_yaw) > 18 and abs(subject.yaw) < 0.5
        scene.play(3, face(x=260, y=180))
