import pytest

from headpose_edge.vision.classes import PoseClasses
from support.scenes import Scene, face

DRIVER = face()
PASSENGER = face(id=2, x=380, size=170)


def subjects(scene):
    return {o.subject.id for o in scene.observations if o.subject}


def test_the_largest_face_is_the_first_subject():
    assert subjects(Scene().play(1, DRIVER, PASSENGER)) == {2}


@pytest.mark.parametrize("profile", [None, "vehicle", "kiosk"])
def test_the_subject_stays_when_a_larger_face_enters(profile):
    scene = Scene(profile).play(1, DRIVER).play(20, PASSENGER, DRIVER)
    assert subjects(scene) == {1}
    assert [entry["id"] for entry in scene.last.as_json()["faces"]] == [2, 1]


def test_faces_outside_the_region_are_never_the_subject():
    scene = Scene(subject={"region": [0, 0, 0.5, 1]}).play(10, PASSENGER)
    assert scene.events() == []
    assert scene.last.as_json()["pose"] == "none"
    assert subjects(scene.play(1, PASSENGER, DRIVER)) == {1}


def test_the_subject_may_lean_out_of_the_region_but_not_walk_out():
    scene = Scene(subject={"region": [0, 0, 0.5, 1]}).play(1, DRIVER)
    assert scene.play(1, face(x=300)).last.subject
    assert not scene.play(1, face(x=330)).last.subject


def test_a_face_centred_beyond_the_edge_is_in_the_picture():
    assert Scene().play(0.1, face(x=-70)).last.subject


def test_a_short_gap_and_a_new_id_make_no_events():
    scene = Scene().play(1, DRIVER).play(0.3).play(1, face(id=7, x=130))
    assert [event["type"] for event in scene.events()] == ["face_found", "zone_entered"]


@pytest.mark.parametrize("profile", [None, "vehicle"])
def test_leaving_and_returning_elsewhere_is_one_loss_and_one_find(profile):
    scene = Scene(profile).play(2, DRIVER).play(2).play(1, face(id=2, x=500, y=20, size=50))
    (lost,), (_, found) = scene.events("face_lost"), scene.events("face_found")
    assert lost["reported"] <= 2.5 and lost["duration"] == pytest.approx(2, abs=0.05)
    assert found["reported"] <= 4.25 and found["face"] == 2


def test_a_bystander_takes_over_only_after_the_handover_time():
    scene = Scene().play(1, DRIVER).play(1, PASSENGER, DRIVER).play(1.2, PASSENGER)
    assert subjects(scene) == {1}
    assert scene.play(0.6, PASSENGER).last.subject.id == 2
    assert [event["face"] for event in scene.events("face_found")] == [1, 2]


def test_a_passenger_never_stands_in_for_the_driver():
    scene = Scene("vehicle").play(2, DRIVER).play(1, PASSENGER, DRIVER).play(30, PASSENGER)
    scene.play(1).play(30, face(id=3, x=370, size=170))  # the tracker lost and found the passenger
    assert subjects(scene) == {1}
    assert scene.monitor.active_alerts == ["driver_not_visible"]
    assert scene.play(1, face(id=3, x=370, size=170), face(id=4)).last.subject.id == 4


def test_a_passenger_who_leans_across_the_driver_is_not_the_driver():
    scene = Scene("vehicle").play(2, DRIVER).play(1, PASSENGER, DRIVER)
    scene.play(3, face(id=2, x=110, size=150)).play(1, PASSENGER, face(id=3))
    assert subjects(scene) == {1, 3}


def test_a_passenger_who_moves_to_the_drivers_seat_becomes_the_driver():
    scene = Scene("vehicle").play(2, DRIVER).play(1, PASSENGER, DRIVER).play(6, face(id=2))
    assert scene.last.subject.id == 2 and scene.monitor.active_alerts == []


def test_the_driver_takes_the_role_back_from_someone_first_seen_in_their_absence():
    scene = Scene("vehicle").play(2, DRIVER).play(3, PASSENGER).play(20, PASSENGER, face(id=3))
    assert all(o.subject.id == 3 for o in scene.observations[150:])


def test_a_new_trackers_ids_do_not_swap_the_seats():
    scene = Scene("vehicle").play(2, DRIVER).play(1, PASSENGER, DRIVER)
    scene.monitor.tracker_changed(PoseClasses())
    scene.play(1, face(id=1, x=380, size=170), face(id=2))
    assert {o.subject.box for o in scene.observations} == {DRIVER.box}
    assert not scene.events("face_lost")


def test_a_poster_is_ignored_but_not_somebody_in_front_of_it():
    scene = Scene(subject={"ignore": [[0.2, 0.3, 0.15, 0.2]]}).play(1, face(x=150, y=170, size=50))
    assert scene.last.faces == [] and scene.events() == []
    assert scene.play(1, face(id=2, x=80, y=90, size=200)).last.subject.id == 2


def test_after_a_long_absence_the_larger_face_takes_the_role_back():
    small = face(id=2, x=400, size=70)
    scene = Scene("vehicle").play(2, DRIVER).play(60, small).play(1, face(id=3), small)
    assert scene.last.subject.id == 3
    scene = Scene("vehicle").play(2, small).play(60, DRIVER)
    assert scene.play(1, DRIVER, face(id=3, x=400, size=70)).last.subject.id == 1


def test_after_a_long_absence_the_seat_that_was_filled_longer_takes_the_role_back():
    scene = Scene("vehicle", fps=5).play(600, DRIVER).play(60, PASSENGER)
    assert scene.play(1, PASSENGER, face(id=3)).last.subject.id == 3


def test_a_false_face_at_the_start_does_not_make_the_driver_a_passenger():
    scene = Scene("vehicle")
    for stray in range(10, 15):
        scene.play(0.3, DRIVER, face(id=stray, x=400, size=160)).play(3, DRIVER)
    assert all(o.subject.id == 1 for o in scene.observations[60:])
    assert scene.alerts() == []


def test_a_passenger_first_seen_while_the_driver_is_turned_away_hides_no_alert():
    scene = Scene("vehicle").play(5, DRIVER).play(0.3, lambda done: face(70 * done))
    assert scene.play(6, PASSENGER).alerts() == ["long_glance", "driver_not_visible"]


def test_a_driver_who_slumps_toward_the_passenger_is_not_replaced():
    beside = face(id=2, x=380)
    scene = Scene("vehicle").play(30, DRIVER, beside)
    scene.play(1, lambda done: face(x=100 + round(240 * done)), beside).play(30, beside)
    assert scene.monitor.active_alerts == ["driver_not_visible"]


def test_the_seat_is_where_the_driver_sat_and_not_the_door_they_left_by():
    beside = face(id=2, x=500)
    scene = Scene("vehicle").play(30, DRIVER, beside)
    scene.play(1, lambda done: face(x=100 - round(170 * done)), beside).play(2, beside)
    scene.play(2, lambda done: face(id=2, x=500 - round(400 * done))).play(3, face(id=2))
    assert scene.last.subject.id == 2 and scene.monitor.active_alerts == []
