import pytest

from support.scenes import Scene, face

DRIVER = face()
PASSENGER = face(id=2, x=380, size=170)


def subjects(scene):
    return {o.subject.id for o in scene.observations if o.subject}


def test_the_largest_face_is_the_first_subject():
    assert subjects(Scene().play(1, DRIVER, PASSENGER)) == {2}


@pytest.mark.parametrize("profile", [None, "kiosk"])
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


def test_leaving_and_returning_elsewhere_is_one_loss_and_one_find():
    scene = Scene().play(2, DRIVER).play(2).play(1, face(id=2, x=500, y=20, size=50))
    (lost,), (_, found) = scene.events("face_lost"), scene.events("face_found")
    assert lost["reported"] <= 2.5 and lost["duration"] == pytest.approx(2, abs=0.05)
    assert found["reported"] <= 4.25 and found["face"] == 2


def test_a_bystander_takes_over_only_after_the_handover_time():
    scene = Scene().play(1, DRIVER).play(1, PASSENGER, DRIVER).play(1.2, PASSENGER)
    assert subjects(scene) == {1}
    assert scene.play(0.6, PASSENGER).last.subject.id == 2
    assert [event["face"] for event in scene.events("face_found")] == [1, 2]


def test_a_poster_is_ignored_but_not_somebody_in_front_of_it():
    scene = Scene(subject={"ignore": [[0.2, 0.3, 0.15, 0.2]]}).play(1, face(x=150, y=170, size=50))
    assert scene.last.faces == [] and scene.events() == []
    assert scene.play(1, face(id=2, x=80, y=90, size=200)).last.subject.id == 2
