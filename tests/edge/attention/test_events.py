import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import scenes
from support.scenes import Scene, face


def test_without_a_profile_there_are_face_pose_and_zone_events_and_no_alert():
    scene = Scene().play(2, face()).play(10, face(50)).play(10)
    assert [{k: v for k, v in e.items() if k != "reported"} for e in scene.events()] == [
        {"type": "face_found", "seconds": 0, "face": 1, "pose": "front"},
        {"type": "zone_entered", "seconds": 0, "face": 1, "zone": "ahead"},
        {"type": "pose_changed", "seconds": 2, "face": 1, "pose": "left", "previous": "front"},
        {
            "type": "zone_left",
            "seconds": 2,
            "face": 1,
            "zone": "ahead",
            "duration": 2,
            "reason": "turned",
        },
        {"type": "face_lost", "seconds": 11.967, "face": 1, "duration": 11.967, "reason": "lost"},
    ]


def test_the_pose_payload_with_and_without_a_face():
    scene = Scene().play(1, face(10.04, -18, 2))
    angles = {"id": 1, "pose": "front", "yaw": 10, "pitch": -18, "roll": 2, "confidence": 0.99}
    faces = [angles | {"box": [100, 150, 120, 120]}]
    names = {"tilt": "down", "zone": "ahead", "eyes": "unknown"}
    payload = scene.last.as_json()
    assert payload | {"faces": faces} == angles | names | {"faces": faces}
    assert faces[0].items() <= payload["faces"][0].items()
    scene.step([])
    nulls = dict.fromkeys([*angles, "tilt", "zone"])
    assert scene.last.as_json() == nulls | {"pose": "none", "eyes": "unknown", "faces": []}


def test_spikes_make_no_events_and_a_real_turn_arrives_promptly():
    scene = Scene("vehicle").play(1, face())
    for _ in range(200):
        scene.step([face(60, -40)])
        scene.play(0.1, face())
    assert len(scene.events()) == 2
    turned_at = scene.seconds
    scene.play(1, face(60))
    assert [e["reported"] - turned_at for e in scene.events()[2:]] == pytest.approx([0.2] * 3)


@pytest.mark.parametrize(("yaw", "pitch"), [(25, 0), (22.5, 0), (0, -20)])
def test_noise_at_a_border_makes_no_events(yaw, pitch):
    random = np.random.default_rng(1)
    scene = Scene("vehicle").play(1, face())
    scene.play(120, lambda _: face(yaw + random.normal(0, 2), pitch + random.normal(0, 2)))
    assert not scene.events("zone_left") and not scene.alerts()
    assert len(scene.events("pose_changed")) <= (yaw > 22.5)


def test_stray_detections_never_add_up_to_a_face():
    scene = Scene()
    for _ in range(50):
        scene.play(0.07, face()).play(0.2)
    assert scene.events() == []


def test_a_sweep_through_a_zone_does_not_enter_it():
    scene = Scene("vehicle").play(1, face()).play(0.3, lambda done: face(90 * done))
    assert [e["zone"] for e in scene.play(1, face(90)).events("zone_entered")] == ["road"]


def test_a_users_zone_wins_inside_a_ready_one_and_has_its_own_dwell_time():
    zones = {"inner mirror": {"yaw": [-24, -15], "pitch": [8, 20], "enter_seconds": 1}}
    scene = Scene("vehicle", zones=zones).play(1, face()).play(2, face(-20, 12))
    (entered,) = scene.events("zone_entered", zone="inner mirror")
    assert (entered["seconds"], entered["reported"]) == (1, 2)


def test_changing_one_range_of_a_ready_zone_keeps_the_other():
    scene = Scene("vehicle", zones={"road": {"yaw": [-40, 40]}})
    assert scene.play(1, face(38)).last.zone == "road"
    assert scene.play(1, face(0, 30)).last.zone is None


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"zones": {"a": {"yaw": [10, -10]}}}, "yaw .* lower angle first"),
        ({"zones": {"a": {}}}, "zone 'a' needs a range"),
        ({"zones": {"a": {"jaw": [0, 1]}}}, "unknown field `jaw`"),
        ({"subject": {"region": [0.5, 0, 1, 1]}}, "region .* inside the picture"),
        ({"subject": {"ignore": [[0, 0, 320, 240]]}}, "subject.ignore"),
        ({"vehicle": {"road_zones": ["rode"]}}, "road_zones names 'rode'"),
        ({"zones": {"Road": {"yaw": [-30, 30]}}}, "'Road' hides the middle of 'road'"),
        ({"vehicle": {"accumulated_seconds": 31}}, "accumulated_window_seconds"),
        ({"vehicle": {"long_glance_seconds": float("nan")}}, "long_glance_seconds"),
    ],
)
def test_a_bad_setting_is_named(tables, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        scenes.settings("vehicle", **tables)


def test_a_model_with_only_yaw_classes_has_zones_and_alerts():
    scene = Scene("vehicle").play(1, face(0.0, None, None))
    assert (scene.last.zone, scene.last.as_json()["tilt"]) == ("road", None)
    assert scene.play(4, face(45.0, None, None)).alerts() == ["long_glance"]


def test_an_unknown_pose_is_in_no_zone():
    scene = Scene("vehicle").play(1, face()).play(6, face(None, None, None))
    assert (scene.last.as_json()["pose"], scene.last.zone) == ("unknown", None)
    assert scene.alerts() == ["driver_not_visible"]


@pytest.mark.parametrize("profile", [None, "vehicle", "kiosk"])
def test_a_camera_fault_is_an_alert_until_the_next_frame(profile):
    scene = Scene(profile).play(1, face()).without_frames(2, "unplugged", "check the cable")
    assert scene.last.subject is None and scene.events("face_lost")
    (started,) = scene.events("alert_started")
    assert (started["cause"], started["problem"]) == ("unplugged", "check the cable")
    assert scene.play(0.1).events("alert_ended", alert="camera_fault", duration=2)


def test_a_slow_or_starting_camera_is_no_fault_until_it_takes_too_long():
    scene = Scene().without_frames(5, "starting").play(1, face()).without_frames(0.9, "ok")
    assert scene.last.subject and len(scene.events()) == 2
    assert scene.without_frames(1, "ok").last.subject is None
    assert scene.without_frames(15, "ok").alerts() == ["camera_fault"]


def test_a_pause_ends_everything_and_shows_nothing():
    scene = Scene("vehicle").play(2, face()).play(4, face(50))
    ends = [(event["type"], event["reason"]) for event in scene.monitor.pause()]
    assert ends == [("zone_left", "paused"), ("face_lost", "paused"), ("alert_ended", "paused")]
    before = scene.events()
    assert scene.play(10, face(50)).last.faces == [] and scene.monitor.status()["paused"]
    assert scene.without_frames(1, "busy").events() == before
    scene.monitor.resume()
    assert scene.play(2, face(50)).monitor.active_alerts == []
    assert scene.play(2, face(50)).monitor.active_alerts == ["long_glance"]


def test_a_camera_fault_does_not_blame_the_driver():
    scene = Scene("vehicle").play(2, face()).without_frames(20, "frozen")
    assert scene.alerts() == ["camera_fault"]


@pytest.mark.parametrize(("interval", "rate"), [(1.25, "0.8"), (2, "0.5"), (8, "0.12")])
def test_under_one_frame_a_second_is_a_camera_fault_that_names_the_rate(interval, rate):
    scene = Scene("vehicle", fps=4)
    for _ in range(10):
        scene.play(0.25, face()).without_frames(interval - 0.25, "ok")
    (started,), status = scene.events("alert_started"), scene.monitor.status()
    assert (started["alert"], started["cause"]) == ("camera_fault", "slow")
    assert f"{rate} frames a second" in started["problem"] == status["camera_problem"]
    assert not scene.play(1, face()).last.alerts and "camera" not in scene.monitor.status()


def test_a_slow_camera_that_is_unplugged_is_no_longer_called_slow():
    scene = Scene(fps=0.5).play(10, face())
    assert scene.monitor.status()["camera"] == "slow"
    assert "camera" not in scene.without_frames(2, "unplugged").monitor.status()


def test_an_empty_seat_is_noticed_between_the_frames_of_a_slow_camera():
    scene = Scene("vehicle", fps=4)
    for _ in range(7):
        scene.play(0.25).without_frames(0.75, "ok")
    assert scene.alerts() == ["driver_not_visible"]


def test_new_settings_apply_at_once_and_keep_what_is_open():
    scene = Scene("vehicle").play(40, face(20)).play(2, face(70))
    before = scene.monitor.status()
    scene.monitor.configure(scenes.settings("vehicle", vehicle={"long_glance_seconds": 2.2}))
    assert scene.monitor.status() == before
    assert scene.play(0.3, face(70)).monitor.active_alerts == ["long_glance"]
    scene.monitor.configure(scenes.settings("vehicle", zones={"door": {"yaw": [45, 60]}}))
    assert scene.play(1, face(70)).last.zone == "door"
    assert not scene.events("alert_ended") and not scene.events("face_lost")


def test_a_new_profile_ends_and_sums_up_the_old_one():
    scene = Scene("vehicle").play(2, face(30)).play(4, face(-30))
    scene.monitor.configure(scenes.settings("kiosk"))
    scene.play(1, face(30))
    assert scene.events("alert_ended", reason="stopped") and scene.events("summary")
    assert scene.last.counts["visits"] == 1 and scene.last.subject.yaw == 30


def test_a_clock_that_starts_again_ends_what_was_open():
    scene = Scene("vehicle").play(1, face()).play(5, face(50))
    scene.frames = 0
    (ended,) = scene.play(1, face(50)).events("alert_ended")
    assert ended["duration"] == pytest.approx(2, abs=0.05)


FACES = st.builds(
    face,
    st.sampled_from([None, 0.0, 24.0, 50.0, -80.0]),
    st.sampled_from([None, 0.0, -40.0]),
    id=st.integers(1, 4),
    x=st.sampled_from([0, 100, 400]),
    size=st.sampled_from([60, 120]),
    confidence=st.sampled_from([0.99, 0.6]),
    eyes=st.sampled_from([None, 0.0, 1.0]),
)
STEPS = st.tuples(
    st.sampled_from([0.1, 0.3, 1, 6]),
    st.lists(FACES, max_size=3, unique_by=lambda face: face.id)
    | st.sampled_from(["frozen", "pause", "calibrate", "reload", "park", "rezone"]),
)
PAIRS = {
    "face_found": "face_lost",
    "zone_entered": "zone_left",
    "alert_started": "alert_ended",
    "visit_started": "visit_ended",
}


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.sampled_from([None, "vehicle", "kiosk"]), st.lists(STEPS, max_size=20))
def test_every_start_has_one_end_with_the_right_duration(profile, steps):
    scene, events = Scene(profile, fps=10), []
    for seconds, step in steps:
        if step == "pause":
            events += scene.monitor.pause()
            scene.monitor.resume()
        elif step == "calibrate":
            scene.monitor.start_calibration()
        elif step == "reload":
            scene.monitor.tracker_changed(scenes.CLASSES)
        elif step == "rezone":
            zones = {"side": {"yaw": [30, 60 + seconds]}}
            scene.monitor.configure(scenes.settings(profile, zones=zones))
        elif step == "park":
            scene.monitor.set_speed(0)
        elif step == "frozen":
            scene.without_frames(seconds, step)
        else:
            scene.play(seconds, *step)
        events += scene.events()
        scene.observations.clear()

    starts = {}
    for event in events + scene.monitor.finish():
        key = (PAIRS.get(event["type"], event["type"]), event.get("alert"), event.get("visit"))
        if event["type"] in PAIRS:
            assert key not in starts
            starts[key] = event["seconds"]
        elif event["type"] not in ("pose_changed", "summary"):
            assert 0 <= event["duration"] == pytest.approx(event["seconds"] - starts.pop(key))
            assert event.get("attention_seconds", 0) <= event["duration"]
    assert starts == {}
