from math import sin

import pytest

from headpose_edge.vision.classes import PoseClasses
from support.scenes import Scene, face, settings, wait_for_the_disk

DRIVER = face()
BESIDE = face(id=2, x=450, size=95)
TWIN = face(id=2, x=450)
LEANING_IN = face(id=2, x=380, size=170)
BEHIND = face(id=5, x=230, y=120, size=65)
BRACKET = face(40, id=9, x=400, size=200, confidence=0.6)


def cab(folder=None, **tables):
    return Scene("vehicle", folder, fps=10, **tables)


def subjects(scene, since=0):
    return {o.subject.id for o in scene.observations if o.subject and o.seconds >= since}


def seat(scene):
    return scene.monitor.status()["seat"]


@pytest.mark.parametrize(("early", "by"), [(0.1, 0.5), (3, 6.2), (20, 10), (50, 15)])
def test_a_passenger_who_boards_first_gives_way_to_the_larger_face(early, by):
    scene = cab().play(early, BESIDE).play(by + 2, DRIVER, BESIDE)
    assert subjects(scene, early + by) == {1}
    (started,) = scene.play(4, face(60), BESIDE).events("alert_started")
    assert started["seconds"] == pytest.approx(early + by + 5)


def test_a_face_in_the_back_gives_way_at_once_to_a_driver_who_was_hidden_at_the_start():
    assert subjects(cab().play(2, BEHIND).play(2, DRIVER, BEHIND), 2.6) == {1}


def test_a_passenger_who_waits_in_a_parked_cab_never_owns_the_seat(tmp_path):
    scene = cab(tmp_path).play(20, BESIDE, kmh=0).play(200, BESIDE, kmh=0)
    assert subjects(scene.play(20, DRIVER, BESIDE, kmh=0), 236) == {1}


@pytest.mark.parametrize(("alone", "leans"), [(3, 5), (20, 8), (70, 120)])
def test_a_passenger_who_leans_in_changes_nothing(alone, leans):
    scene = cab().play(alone, DRIVER).play(leans, LEANING_IN, DRIVER).play(2, DRIVER)
    assert subjects(scene) == {1} and scene.alerts() == []


def test_a_seated_passenger_who_leans_forward_changes_nothing():
    scene = cab().play(10, DRIVER, BESIDE)
    scene.play(1, DRIVER, lambda done: face(id=2, x=450, size=95 + round(70 * done)))
    assert subjects(scene.play(8, DRIVER, face(id=2, x=450, size=165))) == {1}


@pytest.mark.parametrize("other", [BESIDE, TWIN, BEHIND, BRACKET])
@pytest.mark.parametrize("was_seen", [True, False])
def test_nobody_stands_in_for_a_driver_who_is_out_of_sight(other, was_seen):
    scene = cab().play(3, DRIVER, *[other] * was_seen).play(30, other)
    assert subjects(scene) == {1} and scene.monitor.active_alerts == ["driver_not_visible"]
    assert scene.play(1, other, face(id=4)).last.subject.id == 4


def test_a_small_face_that_inherits_the_drivers_track_is_not_the_driver():
    assert cab().play(3, DRIVER).play(5, face(x=130, size=70)).last.subject is None


def test_a_driver_first_found_again_at_a_wrong_size_is_still_the_driver():
    scene = cab().play(5, DRIVER).play(2).play(0.3, face(id=2, x=65, y=110, size=190))
    assert scene.play(0.5, lambda done: face(id=2, size=190 - round(70 * done))).last.subject


def test_clutter_that_a_ducking_head_uncovers_is_not_the_driver():
    clutter = face(id=2, x=240, confidence=0.85)
    scene = cab().play(20, DRIVER).play(0.5).play(4, clutter)
    assert subjects(scene) == {1}
    assert scene.play(0.5, face(id=3, x=240)).last.subject.id == 3


def test_a_doubtful_face_is_never_the_driver():
    scene = cab().play(30, lambda done: face(40, id=9, confidence=0.55 + 0.15 * sin(60 * done)))
    assert subjects(scene) == set() and scene.alerts() == ["driver_not_visible"]
    assert subjects(scene.play(0.3, BRACKET, DRIVER)) == {1}
    assert subjects(scene.play(2).play(10, face(id=7, confidence=0.6))) == {1}


def test_one_sure_frame_does_not_make_a_bracket_the_driver():
    scene = cab().play(0.2, face(id=9, x=400, size=200)).play(20, BRACKET)
    assert subjects(scene, 0.2) == set() and scene.play(1, BRACKET, DRIVER).last.subject.id == 1


def test_a_driver_who_is_hard_to_see_earns_the_seat_and_keeps_it_in_profile():
    scene = cab().play(1.2, face(confidence=0.78)).play(0.2).play(3, face(70, id=2, confidence=0.5))
    assert scene.last.subject.id == 2


def test_a_false_face_at_the_start_does_not_make_the_driver_a_passenger():
    scene = cab()
    for stray in range(10, 15):
        scene.play(0.2, DRIVER, face(id=stray, x=400, size=160)).play(3, DRIVER)
    assert all(o.subject.id == 1 for o in scene.observations[15:]) and scene.alerts() == []


def test_a_passenger_who_leans_across_the_driver_is_not_the_driver():
    scene = cab().play(5, DRIVER, BESIDE)
    scene.play(1, lambda done: face(id=2, x=450 - round(340 * done), size=110))
    assert subjects(scene.play(3, face(id=2, x=110, size=110)).play(1, face(id=3))) == {1, 3}


def test_a_passenger_who_moves_over_becomes_the_driver():
    scene = cab().play(30, DRIVER, TWIN)
    scene.play(1, lambda done: face(x=100 - round(170 * done)), TWIN).play(2, TWIN)
    scene.play(2, lambda done: face(id=2, x=450 - round(350 * done))).play(3, face(id=2))
    assert scene.last.subject.id == 2 and scene.monitor.active_alerts == []


def test_a_driver_who_slumps_toward_the_passenger_is_not_replaced():
    scene = cab().play(30, DRIVER, TWIN)
    scene.play(1, lambda done: face(x=100 + round(280 * done)), TWIN).play(1)
    assert scene.play(30, face(id=3, x=450)).monitor.active_alerts == ["driver_not_visible"]


def test_a_new_trackers_ids_do_not_swap_the_seats():
    scene = cab().play(2, DRIVER, BESIDE)
    scene.monitor.tracker_changed(PoseClasses())
    scene.play(1, face(id=1, x=450, size=95), face(id=2))
    assert {o.subject.box for o in scene.observations} == {DRIVER.box}
    assert not scene.events("face_lost")


def test_two_equal_seats_are_reported_until_one_is_marked():
    scene = cab().play(100, DRIVER, TWIN)
    assert seat(scene)["state"] == "ambiguous" and "headpose setup" in seat(scene)["problem"]
    scene.monitor.configure(settings("vehicle", subject={"region": [0.5, 0, 0.5, 1]}))
    assert scene.play(0.2, DRIVER, TWIN).last.subject.id == 2
    assert (seat(scene)["source"], seat(scene)["problem"]) == ("region", None)


def test_the_seat_is_remembered_across_a_restart(tmp_path):
    cab(tmp_path).play(70, DRIVER)
    wait_for_the_disk()
    scene = cab(tmp_path).play(100, LEANING_IN).play(20, LEANING_IN, DRIVER)
    assert subjects(scene) == {1} and seat(scene)["state"] == "known"
    assert seat(scene)["box"] == pytest.approx([100 / 640, 150 / 480, 120 / 640, 0.25], abs=0.01)
    assert subjects(scene.play(60, LEANING_IN, DRIVER)) == {1}
    assert seat(scene)["state"] == "ambiguous"


def test_the_driver_takes_the_seat_back_from_a_passenger_who_waited_very_long():
    scene = Scene("vehicle", fps=2).play(70, DRIVER).play(800, BESIDE)
    assert subjects(scene.play(10, BESIDE, face(id=3)), 871) == {3}


def test_a_calibration_names_the_seat_and_a_reset_forgets_it(tmp_path):
    cab(tmp_path).calibrate(BESIDE)
    scene = cab(tmp_path).play(20, DRIVER).play(20, DRIVER, BESIDE)
    assert subjects(scene) == {2} and seat(scene)["source"] == "calibration"
    scene.monitor.reset_calibration().result(30)
    assert scene.play(1, DRIVER, BESIDE).last.subject.id == 1


def test_a_failed_calibration_leaves_the_calibrated_seat_alone():
    scene = cab()
    scene.calibrate(DRIVER)
    outcome = scene.play(1, BESIDE).monitor.start_calibration()
    scene.play(11, face(75, id=2, x=450, size=95))
    assert outcome.exception(0) and scene.play(1, BESIDE, face(id=3)).last.subject.id == 3


def test_a_seat_that_stays_empty_on_the_road_was_the_wrong_one():
    scene = cab().play(70, LEANING_IN).play(65, DRIVER, kmh=60)
    assert scene.last.subject.id == 1 and scene.monitor.active_alerts == []
