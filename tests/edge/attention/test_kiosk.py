import pytest

from support.scenes import Scene, face


def test_a_visit_adds_up_its_looks_at_the_screen():
    scene = Scene("kiosk").play(1, face(60)).play(3, face()).play(2, face(60)).play(4, face())
    (started,), (ended,) = scene.play(4).events("visit_started"), scene.events("visit_ended")
    assert (started["seconds"], started["visit"]) == (0, ended["visit"])
    assert ended["duration"] == pytest.approx(10, abs=0.05)
    assert ended["attention_seconds"] == pytest.approx(7, abs=0.05)
    assert (ended["looks"], ended["engaged"], ended["reason"]) == (2, True, "left")
    assert ended["reported"] == pytest.approx(13, abs=0.05)
    changes = [(e["seconds"], e["engaged"]) for e in scene.events() if "zone" in e]
    assert changes == [(1, True), (4, False), (6, True), (9.967, False)]


def test_a_passing_glance_is_no_engagement_and_a_flicker_is_no_visit():
    scene = Scene("kiosk").play(0.3, face()).play(5)
    assert scene.events() == []
    scene.play(1, face(70)).play(0.3, face()).play(1, face(70)).play(4)
    assert scene.events("visit_ended", engaged=False, attention_seconds=0)


def test_visitors_are_followed_and_counted_apart():
    looker, passer = face(), face(70, id=2, x=400)
    scene = Scene("kiosk").play(1, looker).play(2, looker, passer)
    payload = scene.last.as_json()
    assert payload["counts"] == {"visitors": 2, "engaged": 1, "visits": 2, "engaged_visits": 1}
    assert [(f["engaged"], f["zone"]) for f in payload["faces"]] == [
        (True, "screen"),
        (False, None),
    ]
    scene.play(4, looker).play(4)
    ends = [(e["visitors"], round(e["attention_seconds"])) for e in scene.events("visit_ended")]
    assert ends == [(1, 0), (0, 7)]
    assert scene.monitor.status()["counts"] == payload["counts"] | {"visitors": 0, "engaged": 0}


def test_a_visit_outlasts_a_gap_within_the_grace_period_which_is_not_attention():
    scene = Scene("kiosk").play(2, face()).play(2.8).play(2, face(id=2, x=250)).play(4)
    (ended,) = scene.events("visit_ended")
    assert ended["duration"] == pytest.approx(6.8, abs=0.1)
    assert ended["attention_seconds"] == pytest.approx(4, abs=0.1)


def test_a_return_after_the_grace_period_is_a_new_visit():
    scene = Scene("kiosk").play(2, face()).play(3.2).play(2, face(id=2))
    assert len({event["visit"] for event in scene.events("visit_started")}) == 2


def test_two_hidden_visitors_each_get_their_own_visit_back():
    scene = Scene("kiosk").play(1, face(), face(id=2, x=300))
    before = [entry["visit"] for entry in scene.last.as_json()["faces"]]
    scene.play(2).play(1, face(id=3, x=280), face(id=4, x=120))
    assert [entry["visit"] for entry in scene.last.as_json()["faces"]] == before[::-1]


def test_somebody_far_from_a_hidden_visitor_is_another_visitor():
    scene = Scene("kiosk").play(1, face(x=0, size=40)).play(0.5).play(1, face(id=2, x=500, size=40))
    assert len(scene.events("visit_started")) == 2


@pytest.mark.parametrize("size", [40, 110, 150])
def test_two_people_in_turn_at_either_side_are_two_visits(size):
    scene = Scene("kiosk").play(3, face(x=0, size=size)).play(2.5)
    assert len(scene.play(3, face(id=2, x=540, size=size)).events("visit_started")) == 2


def test_a_walker_comes_out_from_behind_a_pillar_further_on():
    def walker(start, number):
        return lambda done: face(60, id=number, x=round(start + 150 * done), size=40)

    scene = Scene("kiosk").play(1, walker(0, 1)).play(1.5).play(1, walker(375, 2))
    assert len(scene.events("visit_started")) == 1


def test_a_walker_is_one_visit_though_each_slow_frame_shows_a_new_face():
    scene = Scene("kiosk", fps=2)
    for frame in range(6):
        scene.step([face(id=frame, x=110 * frame, size=40)])
    assert len(scene.events("visit_started")) == 1


@pytest.mark.parametrize("fps", [2, 4, 8, 30])
@pytest.mark.parametrize("every", [2, 3, 5])
def test_a_face_that_is_often_missed_is_one_visit(fps, every):
    scene = Scene("kiosk", fps=fps)
    for frame in range(10 * fps):
        scene.step([face(id=frame // every)] if (frame + 1) % every else [])
    assert len(scene.events("visit_started")) == 1


def test_a_doubtful_face_starts_no_visit_but_can_continue_one():
    shirt = face(confidence=0.75)
    assert Scene("kiosk").play(10, shirt).events() == []
    (ended,) = Scene("kiosk").play(1, face()).play(5, shirt).play(4).events("visit_ended")
    assert ended["duration"] == pytest.approx(6, abs=0.05)


def test_a_visitor_at_the_side_who_faces_the_camera_is_engaged():
    assert Scene("kiosk", fov=100).play(2, face(x=0, size=40)).last.counts["engaged"] == 1


def test_posters_and_faces_outside_the_region_make_no_visits():
    subject = {"region": [0, 0, 0.6, 1], "ignore": [[0.1, 0.2, 0.3, 0.4]]}
    scene = Scene("kiosk", subject=subject).play(5, face(), face(id=2, x=450))
    assert scene.events() == []


def test_stopping_ends_open_visits_with_their_attention():
    ended = Scene("kiosk").play(3, face()).monitor.finish()[-2]
    assert (ended["type"], ended["reason"]) == ("visit_ended", "stopped")
    assert ended["attention_seconds"] == pytest.approx(3, abs=0.05)


def test_the_counts_stay_in_the_payload_while_paused():
    scene = Scene("kiosk").play(1, face())
    scene.monitor.pause()
    counts = scene.play(1, face()).last.as_json()["counts"]
    assert counts == {"visitors": 0, "engaged": 0, "visits": 1, "engaged_visits": 1}
