import numpy as np
import pytest

from support.scenes import Scene, face


def eyes(reading, noise=0.03, yaw=0.0, pitch=0.0):
    random = np.random.default_rng(0)
    return lambda _: face(yaw, pitch, eyes=float(np.clip(random.normal(reading, noise), 0, 1)))


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("open_for", [0.4, 40])
@pytest.mark.parametrize(("usual", "shut"), [(0, 0.8), (0.3, 0.85), (0.6, 0.95)])
def test_two_seconds_of_shut_eyes_are_an_alert(fps, open_for, usual, shut):
    scene = Scene("vehicle", fps=fps).play(open_for, eyes(usual))
    assert scene.last.as_json()["eyes"] == "open"
    (started,) = scene.play(2.6, eyes(shut)).events("alert_started")
    assert (started["alert"], scene.last.eyes) == ("eyes_closed", "closed")
    assert started["seconds"] == pytest.approx(open_for + 2, abs=0.05)
    assert scene.play(0.6, eyes(usual)).monitor.active_alerts == []


def test_a_closure_that_wavers_under_its_border_is_one_closure():
    scene = Scene("vehicle", fps=10).play(20, eyes(0.02))
    for _ in range(3):
        scene.play(0.2, eyes(0.56, 0)).play(0.6, eyes(0.46, 0))
    assert scene.alerts() == ["eyes_closed"]


def test_eyes_that_rise_just_before_the_head_reaches_a_pose_are_judged_in_that_pose():
    scene = Scene("vehicle", fps=10).play(20, eyes(0.02)).play(5, eyes(0.58, 0.01, pitch=-8))
    scene.play(5, eyes(0.02)).play(0.2, eyes(0.58, 0.01)).play(4, eyes(0.58, 0.01, pitch=-8))
    assert scene.alerts() == []


def test_lowered_eyes_are_off_the_road():
    scene = Scene("vehicle").play(5, eyes(0.1)).play(4, eyes(0.9))
    (started,) = scene.events("alert_started", alert="long_glance")
    assert (started["cause"], started["seconds"]) == ("eyes_lowered", pytest.approx(8, abs=0.05))


def test_eyes_that_rest_anywhere_up_to_0_6_raise_nothing():
    scene = Scene("vehicle", fps=10)
    for usual, pitch in [(0.05, 0), (0.6, -9), (0.2, 0), (0.45, 0), (0.6, 0), (0.0, 8)] * 2:
        scene.play(20, eyes(usual, 0.08, pitch=pitch))
    assert scene.alerts() == []


def test_eyes_that_close_slowly_as_the_head_droops_are_an_alert():
    scene = Scene("vehicle").play(1, eyes(0.05))
    scene.play(1.5, lambda done: face(0, -15 * done, eyes=0.8 * done))
    assert "eyes_closed" in scene.play(2.2, eyes(0.8, pitch=-15)).alerts()


@pytest.mark.parametrize("pitch", [-4, -10])
def test_a_driver_who_nods_off_in_poor_light_is_an_alert(pitch):
    scene = Scene("vehicle", fps=10)
    for _ in range(6):
        scene.play(3, eyes(0.03)).play(0.2, eyes(0.6))
    scene.play(3, eyes(0.03)).play(0.8, lambda done: face(0, pitch * done, eyes=0.6))
    assert scene.play(1.5, eyes(0.6, 0.01, pitch=pitch)).alerts() == ["eyes_closed"]
    assert "eyes_closed" in scene.play(8, eyes(0.6, 0.01, pitch=pitch)).last.alerts


def test_eyes_that_open_just_in_time_raise_nothing():
    scene = Scene("vehicle").play(20, eyes(0.02)).play(1.9, eyes(1)).play(1, eyes(0.02))
    assert scene.alerts() == []


@pytest.mark.parametrize("seconds", [0.2, 0.4])
def test_blinks_raise_nothing_and_are_not_reported_as_closed(seconds):
    scene = Scene("vehicle").play(1, eyes(0.1))
    for _ in range(60):
        scene.play(seconds, eyes(1)).play(0.6, eyes(0.1))
    assert scene.alerts() == [] and "closed" not in {o.eyes for o in scene.observations}


@pytest.mark.parametrize(("blink", "alerts"), [(0.55, ["eyes_closed"]), (0.9, [])])
def test_a_faint_closure_is_an_alert_only_where_blinks_are_as_faint(blink, alerts):
    scene = Scene("vehicle", fps=10)
    for _ in range(6):
        scene.play(3, eyes(0.05)).play(0.2, eyes(blink))
    assert scene.play(3, eyes(0.05)).play(2.5, eyes(0.46, 0.01)).alerts() == alerts


def test_sleep_in_poor_light_is_an_alert_however_long():
    scene = Scene("vehicle", fps=5)
    for _ in range(6):
        scene.play(3, eyes(0.05)).play(0.2, eyes(0.62))
    assert "eyes_closed" in scene.play(3, eyes(0.05)).play(60, eyes(0.62, 0.01)).last.alerts


def test_quick_looks_aside_are_not_taken_for_faint_blinks():
    scene = Scene("vehicle", fps=10)
    for _ in range(6):
        scene.play(4, eyes(0.05)).play(0.3, eyes(0.42, yaw=28))
    assert scene.play(3, eyes(0.05)).play(3, eyes(0.44, 0.01)).alerts() == []


def test_a_laugh_is_unknown():
    scene = Scene("vehicle").play(5, eyes(0.05)).play(3, eyes(0.48, 0.04))
    assert scene.last.eyes == "unknown" and scene.alerts() == []


@pytest.mark.parametrize("reading", [None, 0.85])
def test_eyes_that_cannot_be_read_are_unknown(reading):
    scene = Scene("vehicle", fps=10).play(60, face(eyes=reading))
    assert {o.eyes for o in scene.observations} == {"unknown"} and scene.alerts() == []


def test_eyes_that_are_plainly_shut_from_the_start_are_an_alert_but_not_for_ever():
    scene = Scene("vehicle", fps=10).play(2.5, face(eyes=0.99))
    assert scene.alerts() == ["eyes_closed"]
    assert scene.play(20, face(eyes=0.99)).monitor.active_alerts == []


def test_a_missed_reading_does_not_restart_a_closure():
    scene = Scene("vehicle").play(2, eyes(0)).play(1, eyes(0.9)).play(0.04, eyes(0)).play(0.3)
    assert scene.play(0.8, eyes(0.9)).alerts() == ["eyes_closed"]


@pytest.mark.parametrize(("kmh", "pitch", "alerts"), [(0, 0, 0), (8, 0, 1), (8, -40, 0)])
def test_at_a_crawl_only_sleep_is_an_alert(kmh, pitch, alerts):
    scene = Scene("vehicle").play(2, eyes(0), kmh=kmh).play(5, eyes(0.9, pitch=pitch), kmh=kmh)
    assert scene.alerts() == ["eyes_closed"] * alerts


@pytest.mark.parametrize("profile", [None, "kiosk"])
def test_other_profiles_report_the_eyes_without_an_alert(profile):
    scene = Scene(profile).play(1, eyes(0)).play(5, eyes(0.9))
    assert scene.last.eyes == "closed" and scene.alerts() == []


@pytest.mark.parametrize(("shut", "is_active"), [(0.85, True), (0.64, False)])
def test_sleep_is_an_alert_however_long_but_a_weak_closure_is_not(shut, is_active):
    scene = Scene("vehicle", fps=5).play(15, eyes(0.02)).play(120, eyes(shut, 0.01))
    assert scene.alerts().count("eyes_closed") == 1
    assert ("eyes_closed" in scene.last.alerts) == is_active
