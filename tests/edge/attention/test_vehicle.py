import cv2
import numpy as np
import pytest

from headpose_edge.attention.view import obstruction
from support.scenes import ROOM, Scene, background, face

ROAD, LAP = face(), face(5, -40)
BLACK = np.full_like(ROOM, 16)


def driving(fps=30, **vehicle):
    return Scene("vehicle", fps=fps, vehicle=vehicle).play(2, ROAD)


@pytest.mark.parametrize("fps", [5, 30, 90])
def test_a_long_glance_starts_at_three_seconds_and_ends_on_the_road(fps):
    scene = driving(fps).play(5, LAP)
    assert scene.last.alerts == ("long_glance",) and scene.last.zone == "lap"
    (started,), (ended,) = scene.play(1, ROAD).events("alert_started"), scene.events("alert_ended")
    assert started["reported"] == pytest.approx(5)
    assert (ended["reported"], ended["reason"]) == (pytest.approx(7.4), "cleared")


def test_a_glance_just_short_of_the_limit_is_no_alert():
    assert driving().play(2.95, LAP).play(1, ROAD).alerts() == []


def test_a_glance_goes_on_from_one_side_across_the_road_to_the_other():
    scene = driving().play(2, face(50)).play(0.1, ROAD).play(1.2, face(-50))
    assert scene.alerts() == ["long_glance"]


@pytest.mark.parametrize(("on_road", "active"), [(0.3, ["long_glance"]), (0.6, [])])
def test_a_sweep_across_the_road_does_not_buy_three_more_seconds(on_road, active):
    scene = driving().play(3.5, face(50)).play(on_road, ROAD).play(0.5, face(-50))
    assert scene.monitor.active_alerts == active


@pytest.mark.parametrize("sweep", [0.3, 0.6, 1.2])
def test_a_sweep_across_the_road_does_not_put_the_alert_off(sweep):
    scene = driving().play(1.4, face(60)).play(sweep, lambda done: face(60 - 120 * done))
    (started,) = scene.play(3, face(-60)).events("alert_started")
    assert started["seconds"] == pytest.approx(5, abs=0.05)


def test_a_real_look_at_the_road_ends_a_glance():
    assert driving().play(2.5, LAP).play(0.6, ROAD).play(2.5, LAP).alerts() == []


@pytest.mark.parametrize(
    "leaving",
    [
        lambda done: face(0, -12 * done, y=150 + round(20 * done)),
        lambda done: face(y=150 + round(90 * done)),
        lambda done: face(x=100 + round(150 * done)),
        lambda done: face(-24 * done),
    ],
    ids=["dips", "sinks", "lunges", "turns"],
)
def test_a_head_that_ducks_or_turns_out_of_sight_is_a_glance(leaving):
    (started,) = driving().play(0.3, leaving).play(4).events("alert_started")
    assert (started["alert"], started["cause"]) == ("long_glance", "out_of_sight")
    assert started["seconds"] == pytest.approx(5.3, abs=0.3)


def test_a_yawn_behind_a_hand_is_no_glance():
    scene = driving().play(0.5, lambda done: face(0, 18 * done, y=150 - round(20 * done)))
    assert scene.play(4).play(2, ROAD).alerts() == []


def test_the_rough_angles_of_a_covered_face_are_no_glance():
    assert driving().play(5, face(35, -25, confidence=0.2, eyes=0.9)).alerts() == []


def test_a_wider_road_can_take_in_the_mirrors():
    scene = driving(road_zones=["road", "left_mirror"])
    assert scene.play(20, face(50)).alerts() == []


def test_glances_add_up_to_ten_seconds_in_thirty():
    scene = driving()
    for _ in range(4):
        scene.play(2.4, LAP).play(3, ROAD)
    assert scene.alerts() == []
    (started,) = scene.play(1, LAP).events("alert_started")
    assert started["alert"] == "accumulated_glances"
    assert started["seconds"] == pytest.approx(2 + 4 * 5.4 + 0.4, abs=0.05)
    assert scene.play(1.5, ROAD).play(1, LAP).play(1.9, ROAD).monitor.active_alerts
    assert not scene.play(0.5, ROAD).monitor.active_alerts
    assert not scene.play(2, LAP).monitor.active_alerts


def test_old_glances_are_forgotten():
    scene = driving()
    for _ in range(40):
        scene.play(2, LAP).play(5.5, ROAD)
    assert scene.alerts() == []


def test_a_gap_between_frames_is_not_taken_for_a_glance():
    scene = driving().play(0.5, LAP)
    scene.frames += 300
    assert scene.play(0.5, LAP).alerts() == []


@pytest.mark.parametrize("seen_for", [0, 3])
def test_an_empty_seat_is_an_alert_after_five_seconds(seen_for):
    scene = Scene("vehicle").play(seen_for, ROAD).play(8).play(1, ROAD)
    (started,) = scene.events("alert_started")
    assert started["alert"] == "driver_not_visible"
    assert started["seconds"] == pytest.approx(seen_for + 5, abs=0.05)
    assert scene.monitor.active_alerts == []


def test_stray_detections_do_not_hide_an_empty_seat():
    scene = Scene("vehicle")
    for _ in range(6):
        scene.play(0.1, ROAD).play(1)
    assert scene.monitor.active_alerts == ["driver_not_visible"]


def test_a_false_profile_in_an_empty_seat_is_no_glance():
    scene = driving().play(10).play(0.6, face(70)).play(10)
    assert set(scene.alerts()) == {"driver_not_visible"}


@pytest.mark.parametrize("last_pose", [ROAD, face(0, -30), face(35)])
def test_a_face_that_vanishes_at_rest_raises_no_glance_alert_from_stale_angles(last_pose):
    scene = driving().play(1, last_pose)
    scene.step([face(0, -60, confidence=0.6)])  # the tracker's last, wild reading
    scene.play(20)
    assert all(o.subject is o.zone is None for o in scene.observations[91:])
    assert scene.alerts() == ["driver_not_visible"]


def test_a_face_lost_in_mid_turn_is_still_looking_away():
    scene = driving().play(0.3, lambda done: face(40 * done)).play(4)
    assert scene.monitor.active_alerts == ["long_glance"]
    assert len(scene.events("zone_entered", zone="road")) == 1
    scene.play(3)
    assert scene.events("alert_ended", alert="long_glance", reason="not_visible")
    assert all(o.alerts for o in scene.observations[160:])


def test_a_hidden_face_neither_ends_a_glance_nor_its_alert():
    scene = driving().play(2, face(35)).play(2).play(1.5, face(35))
    assert scene.alerts() == ["long_glance"]
    assert scene.play(4).monitor.active_alerts == ["long_glance"]


@pytest.mark.parametrize("hidden_for", [0.1, 0.4, 1.5])
def test_a_face_that_is_seen_only_now_and_then_does_not_put_the_alert_off(hidden_for):
    scene = driving()
    while scene.seconds < 7:
        scene.play(0.3, LAP).play(hidden_for)
    (started,) = scene.events("alert_started")
    assert started["alert"] == "long_glance"
    assert 5 <= started["reported"] <= 5.2 + hidden_for


def test_time_out_of_sight_between_two_different_glances_is_not_counted():
    assert driving().play(1, face(35)).play(3).play(1, face(-35)).alerts() == []


def test_parking_silences_glances_and_driving_off_starts_afresh():
    scene = driving().play(4, LAP, kmh=50).play(60, LAP, kmh=0)
    assert scene.alerts() == ["long_glance"] and scene.events("alert_ended", reason="parked")
    assert not scene.play(2.5, LAP, kmh=20).monitor.active_alerts
    assert scene.play(1, LAP, kmh=20).monitor.active_alerts == ["long_glance"]


@pytest.mark.parametrize("kmh", [-25, -4, 5, 14])
def test_no_glance_alert_comes_while_reversing_or_creeping(kmh):
    assert driving().play(20, face(50), kmh=kmh).play(20, LAP, kmh=kmh).alerts() == []


def test_a_driver_may_look_out_of_the_back_window_while_reversing():
    assert driving().play(0.3, lambda done: face(80 * done), kmh=-4).play(20, kmh=-4).alerts() == []


@pytest.mark.parametrize("road", [{"leave_seconds": 20}, {"enter_seconds": 20}])
def test_the_roads_dwell_times_do_not_move_alerts(road):
    scene = Scene("vehicle", zones={"road": road}).play(25, ROAD).play(5, LAP).play(1, ROAD)
    (started,), (ended,) = scene.events("alert_started"), scene.events("alert_ended")
    assert (started["seconds"], ended["seconds"]) == pytest.approx((28, 30.4))


def test_an_expired_speed_counts_as_moving():
    scene = driving().play(1, LAP, kmh=0).play(7.5, LAP)
    assert scene.alerts() == [] and scene.monitor.status()["speed_kmh"] is None
    assert scene.play(1, LAP).alerts() == ["long_glance"]


def test_a_speed_that_is_no_number_counts_as_moving():
    assert driving().play(4, LAP, kmh=float("nan")).alerts() == ["long_glance"]


@pytest.mark.parametrize("pixels", [ROOM, BLACK], ids=["lit", "dark"])
def test_an_empty_parked_cab_is_silent_until_it_moves(pixels):
    scene = driving().play(60, kmh=0, pixels=pixels)
    assert scene.alerts() == []
    assert "driver_not_visible" in scene.play(6, kmh=20, pixels=pixels).alerts()
    assert scene.play(1, kmh=0, pixels=pixels).monitor.active_alerts == []


def test_an_empty_parked_cab_can_be_reported():
    assert driving(not_visible_when_parked=True).play(6, kmh=0).alerts() == ["driver_not_visible"]


def test_darkness_is_an_alert_that_passing_lights_do_not_end():
    scene = driving().play(1.5, pixels=BLACK).play(1, ROAD)
    assert scene.alerts() == []
    scene.play(2.5, pixels=BLACK).play(0.5).play(1, pixels=BLACK)
    assert scene.events("alert_started", cause="dark") and not scene.events("alert_ended")
    assert scene.play(1.5).events("alert_ended", alert="cannot_monitor")


def test_a_dark_picture_with_a_driver_in_it_is_no_alert():
    scene = driving().play(10, ROAD, pixels=BLACK)
    assert scene.play(4, pixels=BLACK).alerts() == []  # a yawn behind a hand
    assert "cannot_monitor" in scene.play(2, pixels=BLACK).alerts()


@pytest.mark.parametrize("shape", [(1, 1), (48, 64, 1), (480, 640, 3), (1080, 1920, 4)])
def test_any_frame_can_be_judged(shape):
    assert obstruction(np.full(shape, 120, np.uint8)) == "covered"


def test_real_scenes_are_told_from_covered_and_dark_ones():
    noise = np.random.default_rng(0).normal(0, 4, ROOM.shape)
    for index in range(40):
        picture = background(index)
        glow = cv2.GaussianBlur(
            cv2.resize(picture, (80, 60), interpolation=cv2.INTER_AREA), None, 10
        )
        taped = (cv2.resize(glow, (640, 480)) + noise).clip(0, 255).astype(np.uint8)
        night = (16 + picture * 0.04 + noise).clip(0, 255).astype(np.uint8)
        assert obstruction(picture) is None
        assert obstruction(taped) is not None
        assert obstruction(night) == "dark"
