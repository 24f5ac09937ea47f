"""What a reload changes in a running service, and what it leaves alone."""

import pytest

from headpose_edge.errors import InputError
from support.broker import wait_until
from support.scenes import face
from support.staged import Stage

VEHICLE = 'profile = "vehicle"\n'


def reload(stage, settings):
    stage.config.write_text(settings)
    return stage.ask("reload")


def events(stage, kind):
    return [event for event in stage.sent("event") if event["type"] == kind]


def test_a_new_zone_profile_and_turn_take_effect_and_the_checksum_follows(tmp_path):
    settings = f"{VEHICLE}[zones.radio]\nyaw = [60, 89]\n[camera]\nrotation = 180\n"
    with Stage(tmp_path, "") as stage:
        before = stage.ask("status")["config"]
        stage.ask("calibrate")
        stage.faces = [face(75.0)]
        answer = reload(stage, settings)
        assert answer["needs_restart"] == []
        wait_until(lambda: any(e["zone"] == "radio" for e in events(stage, "zone_entered")))
        wait_until(lambda: events(stage, "alert_started"))
        assert stage.source.settings.rotation == 180
        assert before != answer["config"] == stage.sent("status")[-1]["config"]
    with Stage(tmp_path, settings) as restarted:
        assert restarted.ask("status")["config"] == answer["config"]


def test_what_waits_for_a_restart_is_named_and_is_not_in_the_checksum(tmp_path):
    with Stage(tmp_path, "") as stage:
        before = stage.ask("status")["config"]
        settings = 'device = "new"\n[camera]\nwidth = 320\n[[broker]]\nurl = "mqtt://127.0.0.1"'
        answer = reload(stage, settings)
        assert answer["needs_restart"] == ["device", "camera.width", "broker"]
        assert answer["config"] == before


def test_an_open_alert_outlasts_a_reload_and_a_refused_one_changes_nothing(tmp_path):
    with Stage(tmp_path, VEHICLE) as stage:
        stage.ask("calibrate")
        stage.faces = [face(60.0)]
        wait_until(lambda: events(stage, "alert_started"))
        in_force = reload(stage, f"{VEHICLE}[mqtt]\npose_rate = 1")["config"]
        with pytest.raises(InputError, match=r"yaw .* lower angle first; the old model and"):
            reload(stage, f"{VEHICLE}[zones.radio]\nyaw = [9, 1]")
        assert "long_glance" in stage.ask("snapshot")["alerts"]
        assert stage.ask("status")["config"] == in_force
        assert events(stage, "alert_ended") == events(stage, "face_lost") == []
