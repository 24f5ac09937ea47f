"""An alert's evidence, and the summaries."""

import json

import pytest

from headpose_edge.attention.events import explain
from support.scenes import ROOM, Scene, face, settings

ROAD, LAP = face(eyes=0.0), face(5, -40, eyes=0.0)


def test_an_alert_shows_what_the_driver_did():
    scene = Scene("vehicle").play(10, ROAD, kmh=52.34).play(4, LAP, kmh=52.34)
    (started,) = scene.events("alert_started")
    assert (started["zone"], started["speed_kmh"], started["cause"]) == ("lap", 52.3, "turned")
    times = [sample[0] for sample in started["trace"]]
    assert times == sorted(set(times)) and times[0] < -4.5 and times[-1] == 0
    for seconds, *rest in started["trace"]:
        assert rest == ([0, 0, 0] if seconds < -3 else [5, -40, 0])
    assert explain(started, settings("vehicle")) == "Off the road for 3 s: the driver faced lap."


@pytest.mark.parametrize("fps", [2, 30])
def test_every_alert_of_a_driver_has_a_small_trace_and_a_reason(fps):
    scene = Scene("vehicle", fps=fps).play(40, ROAD).play(3, face(eyes=1.0))
    scene.play(12, face(-89, -60)).play(8, pixels=ROOM * 0)
    assert len(set(scene.alerts())) == 5
    for event in scene.events("alert_started"):
        assert 5 < len(event["trace"]) <= 20 and event["speed_kmh"] is None
        assert len(json.dumps(event["trace"], separators=(",", ":"))) <= 450
        assert " s" in explain(event, settings("vehicle"))


def test_a_vehicles_summaries_come_hourly_and_add_up():
    scene = Scene("vehicle", fps=1).play(600, kmh=0).play(2990, ROAD, kmh=50)
    scene.play(5, LAP, kmh=50).play(100, ROAD, kmh=50).play(20, kmh=50)
    (hourly,), last = scene.events("summary"), scene.monitor.finish()[-1]
    assert (hourly["reason"], hourly["duration"], last["reason"]) == ("hourly", 3600, "stopped")
    assert (hourly["alerts"]["long_glance"], last["alerts"]["long_glance"]) == (1, 0)
    assert last["alerts"]["driver_not_visible"] == 1
    totals = scene.monitor.totals()
    expected = {"driven_seconds": 3115, "monitored_seconds": 3095, "off_road_seconds": 5}
    for key, seconds in expected.items():
        assert hourly[key] + last[key] == totals[key] == seconds


def test_a_broken_camera_is_time_driven_but_not_monitored():
    totals = Scene("vehicle").play(10, ROAD).without_frames(20, "frozen").monitor.totals()
    assert (totals["driven_seconds"], totals["monitored_seconds"]) == pytest.approx((30, 10), 0.01)


def test_a_kiosks_summary_agrees_with_its_visits():
    scene = Scene("kiosk", fps=10).play(5, face()).play(5).play(2, face(70, id=2)).play(5)
    *_, open_visit, summary = scene.play(3, face(id=3)).monitor.finish()
    attention = sum(e["attention_seconds"] for e in [*scene.events("visit_ended"), open_visit])
    assert (summary["visits"], summary["engaged_visits"]) == (3, 2)
    assert summary["attention_seconds"] == pytest.approx(attention)


def test_checkpoints_hold_all_but_the_last_minutes_and_stop_while_nothing_happens():
    scene = Scene("kiosk", fps=1).play(500, face()).play(1000)
    checkpoints = [o.checkpoint for o in scene.observations if o.checkpoint]
    assert [c["seconds"] for c in checkpoints] == [120, 240, 360, 480, 600]
    assert [c["attention_seconds"] for c in checkpoints] == [119, 239, 359, 479, 499]
    assert {(c["type"], c["reason"]) for c in checkpoints} == {("summary", "interrupted")}


def test_without_a_profile_there_is_no_summary():
    assert Scene().play(1).monitor.finish() == []
