"""A recording never passes for the device."""

import json

import pytest

from headpose_edge.commands.options import DEMO_CLIP
from headpose_edge.mqtt.settings import BrokerSettings
from headpose_edge.mqtt.transport.identity import identify
from headpose_edge.system import board
from support.broker import Subscriber, wait_until
from support.messages import table
from support.scripted import ServiceProcess, scripted_service


def config(broker, *lines):
    return 'device = "van"\nprofile = "vehicle"\n' + table(broker.url, *lines)


def under(subscriber, device):
    return [each for each in subscriber.messages if each.topic.startswith(f"headpose/{device}/")]


def play(folder, broker, *lines):
    arguments = "glances", "--recording", "--frames", 100, "--fps", 0
    with scripted_service(folder, config(broker, *lines), *arguments) as recording:
        assert recording.process.wait(60) == 0, recording.log
    return recording


def test_beside_a_live_service_it_leaves_the_alarm_and_the_state_alone(
    tmp_path, broker, subscriber, stack
):
    fixed_id = 'client_id = "van"'
    live = stack.enter_context(scripted_service(tmp_path, config(broker, fixed_id), "away"))
    subscriber.wait_for("alerts", lambda alerts: alerts["active"])
    assert "belongs to a camera" in play(tmp_path, broker, fixed_id).log
    wait_until(lambda: [m for m in under(subscriber, "van-recording") if m.payload == "offline"])

    own = [each.payload for each in under(subscriber, "van")]
    assert "offline" not in own
    assert not [each for each in own if "recording" in each]
    assert stack.enter_context(Subscriber(broker.port, "+/van/+")).wait_for("alerts")["active"]
    played = [each.payload for each in under(subscriber, "van-recording") if "seq" in each.payload]
    assert [(each["seq"], each["recording"]) for each in played[:2]] == [(1, True), (2, True)]
    assert "recording" not in json.loads(live.ask("status").stdout)


def test_it_uses_neither_the_cameras_queue_nor_its_calibration(tmp_path, broker, subscriber):
    broker.stop()
    with scripted_service(tmp_path, config(broker), "away") as live:
        wait_until((tmp_path / "state" / "events.sqlite").exists)
        assert live.ask("calibrate").returncode == 0
        live.stop()
    files = [file for file in (tmp_path / "state").iterdir() if file.is_file()]
    before = [file.read_bytes() for file in files]
    broker.start()
    play(tmp_path, broker)
    subscriber.wait_for_availability("offline")
    assert [file.read_bytes() for file in files] == before
    assert all(event["recording"] for event in subscriber.durable())
    assert subscriber.payloads("status")[0]["calibration"]["state"] == "uncalibrated"


def test_its_events_are_durable_too(tmp_path, broker, subscriber):
    broker.stop()
    assert "kept for the next start" in play(tmp_path, broker).log
    broker.start()
    play(tmp_path, broker)
    subscriber.wait_for_availability("offline")
    events = subscriber.durable()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event["type"] for event in events].count("alert_started") == 2
    assert under(subscriber, "van") == subscriber.messages, "the name was given to the recording"


def test_it_gives_its_name_up_to_a_camera_that_starts_later(tmp_path, broker, subscriber, stack):
    stack.enter_context(scripted_service(tmp_path, config(broker), "ahead", "--recording"))
    subscriber.wait_for_availability("online")
    stack.enter_context(scripted_service(tmp_path, config(broker), "ahead"))
    wait_until(lambda: under(subscriber, "van-recording"))
    assert "offline" not in subscriber.payloads("availability")


@pytest.mark.parametrize("has_config", [False, True])
def test_a_clip_that_a_flag_names_has_topics_of_its_own(tmp_path, broker, subscriber, has_config):
    (tmp_path / "van.toml").write_text(config(broker))
    settings = ["--config", tmp_path / "van.toml"] if has_config else ["--broker", broker.url]
    run = "run", *settings, "--source", DEMO_CLIP, "--fast"
    with ServiceProcess(tmp_path, "headpose_edge", *run) as recording:
        assert recording.process.wait(600) == 0, recording.log
    subscriber.wait_for_availability("offline")
    name = f"{'van' if has_config else board.device_name()}-recording"
    assert under(subscriber, name) == subscriber.messages
    assert name in recording.log


def test_client_ids_differ_between_cloned_boards_and_last_across_restarts(tmp_path, monkeypatch):
    def client_id(state):
        identity = identify("van", state, is_recording=False, named=True)
        return identity.client_id(BrokerSettings("mqtt://fleet.example"))

    first = client_id(tmp_path)
    assert first == client_id(tmp_path) != client_id(None)
    monkeypatch.setattr(board, "device_name", lambda: "a-clone")
    assert client_id(tmp_path) != first


def test_a_second_camera_on_one_state_folder_keeps_its_events_too(
    tmp_path, broker, subscriber, stack
):
    stack.enter_context(scripted_service(tmp_path, config(broker), "ahead"))
    subscriber.wait_for_availability("online")
    rear = config(broker).replace("van", "rear")
    broker.stop()
    with scripted_service(tmp_path, rear, "away", "--frames", 50) as second:
        assert second.process.wait(60) == 0
    broker.start()
    stack.enter_context(scripted_service(tmp_path, rear, "ahead"))
    assert wait_until(subscriber.durable)[0]["type"] == "alert_started"
