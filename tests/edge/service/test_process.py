"""The service as a process, with signals, its socket and a real Mosquitto."""

import json
import signal
import socket
import stat
import subprocess
import sys
import time
from contextlib import ExitStack

import jinja2
import pytest

from support import needs
from support.broker import Mosquitto, Subscriber, checked, wait_until
from support.scripted import scripted_service

DISCOVERY = "homeassistant/device/headpose_van/config"


class Bench:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.broker = stack.enter_context(Mosquitto(folder))
        self.subscriber = self.subscribe()

    def subscribe(self):
        return self.stack.enter_context(Subscriber(self.broker.port))

    def start(self, *arguments, profile="vehicle", settings="", **options):
        config = f'device = "van"\nprofile = "{profile}"\n[[broker]]\nurl = "{self.broker.url}"\n'
        greetings = self.subscriber.payloads("availability").count("online")
        service = scripted_service(self.folder, config + settings, *arguments, **options)
        self.stack.enter_context(service)
        wait_until(lambda: self.subscriber.payloads("availability").count("online") > greetings)
        return service


@pytest.fixture
def bench(tmp_path):
    with ExitStack() as stack:
        yield Bench(tmp_path, stack)


def test_sigterm_ends_the_alert_and_tells_systemd(bench, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{tmp_path.name}{bench.broker.port}")
        manager.settimeout(60)
        address = f"@{tmp_path.name}{bench.broker.port}"
        service = bench.start("away", NOTIFY_SOCKET=address, WATCHDOG_USEC="60000000")
        notices = []
        while "WATCHDOG=1" not in notices:
            notices.append(manager.recv(1000).decode())
        assert "READY=1" in notices
        bench.subscriber.wait_for("alerts", lambda alerts: alerts["active"])
        assert service.stop() == 0
        while "STOPPING=1" not in notices:
            notices.append(manager.recv(1000).decode())
    bench.subscriber.wait_for_availability("offline")
    assert bench.subscriber.durable()[-1]["reason"] == "stopped"
    late = bench.subscribe()
    assert late.wait_for("availability") == "offline"
    assert late.wait_for("alerts")["active"] == []
    assert sorted(service.log.splitlines()) == [
        f"headpose: broker {bench.broker.url}: connected",
        "headpose: script: ok",
    ]


def test_after_sigkill_the_will_speaks_and_the_next_start_ends_the_alert(bench):
    service = bench.start("away")
    started = bench.subscriber.wait_for("event", lambda event: "seq" in event)
    assert bench.subscribe().wait_for("availability") == "online"
    service.kill()
    bench.subscriber.wait_for_availability("offline")
    bench.start("ahead")
    ended = bench.subscriber.wait_for("event", lambda e: e.get("interrupted") and "alert" in e)
    assert (ended["type"], ended["alert"], ended["late"]) == ("alert_ended", "long_glance", True)
    assert ended["stream"] == started["stream"]
    assert bench.subscribe().wait_for("alerts")["active"] == []


def test_a_hung_source_cannot_hold_up_a_stop(bench):
    service = bench.start("ahead", "--hang-after", 3)
    wait_until(lambda: "hanging" in service.log)
    assert service.stop() == 0
    bench.subscriber.wait_for_availability("offline")


def test_calibration_through_a_long_state_path_outlives_a_restart(bench, tmp_path):
    state = tmp_path / ("long" * 40)
    service = bench.start("ahead", state=state)
    wait_until((state / "control.sock").exists)
    assert stat.S_IMODE((state / "control.sock").stat().st_mode) == 0o600
    assert "yaw 10.0" in service.ask("calibrate").stdout
    service.stop()
    stopped = service.ask("calibrate")
    assert (stopped.returncode, stopped.stderr.count("\n")) == (1, 1)
    assert "no service is running" in stopped.stderr

    service = bench.start("ahead", state=state)
    assert bench.subscribe().wait_for("pose", lambda pose: pose["id"])["yaw"] == 0
    assert service.ask("calibrate", "--reset").returncode == 0
    status = checked("status", json.loads(service.ask("status").stdout))
    assert status["calibration"]["state"] == "uncalibrated"


def test_a_second_service_on_one_state_folder_disturbs_nothing(bench):
    first = bench.start("away")
    second = bench.start("away")
    wait_until(lambda: len({event["stream"] for event in bench.subscriber.durable()}) == 2)
    assert "another `headpose run` is using it" in second.log
    assert second.stop() == 0
    wait_until(lambda: bench.subscriber.payloads("availability")[-2:] == ["offline", "online"])
    assert json.loads(first.ask("status").stdout)["queue_problem"] is None
    assert first.log.count("connected") == 1, "it was never evicted from the broker"


def test_an_unusable_state_folder_does_not_stop_publishing(bench, tmp_path):
    (tmp_path / "file").touch()
    service = bench.start("away", state=tmp_path / "file" / "state")
    assert bench.subscriber.wait_for("event", lambda event: "seq" in event)["seq"] == 1
    assert bench.subscriber.wait_for("status")["queue_problem"]
    assert "Not a directory" in service.log


def test_a_reload_refuses_a_bad_config_and_names_what_needs_a_restart(bench, tmp_path):
    service = bench.start("ahead")
    config = tmp_path / "config.toml"
    good = config.read_text()
    config.write_text("modle = 1")
    service.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "reload refused" in service.log)
    config.write_text(good + "[camera]\nfps = 5")
    assert "Changes to camera.fps need a restart" in service.ask("reload").stdout


@pytest.mark.parametrize("profile", ["vehicle", "kiosk"])
def test_home_assistant_gets_entities_and_their_state_again_after_its_birth(bench, profile):
    settings = "home_assistant = true\ncommands = true\n[mqtt]\npose_rate = 0"
    # A recording waits for the broker, so its only change of pose is not missed.
    bench.start("ahead", "--recording", profile=profile, settings=settings)
    bench.subscriber.wait_for("pose", lambda pose: pose["zone"])
    assistant = bench.subscribe()
    assistant.wait_for_availability("online")
    assistant.publish("homeassistant/status", "online")

    def resent():
        fresh = {each.topic: each.payload for each in assistant.messages if not each.retained}
        names = ("availability", "pose", "alerts", "status")
        return fresh.keys() >= {DISCOVERY, *(f"headpose/van/{name}" for name in names)} and fresh

    fresh = wait_until(resent)
    states = {}
    for key, entity in fresh[DISCOVERY]["components"].items():
        if entity["platform"] != "button":
            template = jinja2.Template(entity["value_template"], undefined=jinja2.StrictUndefined)
            states[key] = template.render(value_json=fresh[entity["state_topic"]])
            assert states[key] in entity.get("options", [states[key]])
    expected = {"pose": "front", "face": "ON", "faces": "1", "camera_fault": "OFF"}
    expected |= {"long_glance": "OFF"} if profile == "vehicle" else {"visitors": "1"}
    assert float(states["yaw"]) == fresh["headpose/van/pose"]["yaw"]
    assert states.items() >= expected.items()


def start_buzzer(bench, *options):
    """Returns a function that waits for a sound."""
    command = [sys.executable, needs.ROOT / "examples/buzzer.py", "headpose/van", *options]
    sounds = bench.folder / "sounds"
    with sounds.open("w") as output:
        buzzer = subprocess.Popen([*command, f"--port={bench.broker.port}"], stdout=output)
    bench.stack.enter_context(buzzer)
    bench.stack.callback(buzzer.kill)
    return lambda sound: wait_until(lambda: sounds.read_text().split()[-1:] == [sound], sound)


def test_the_example_buzzer_honours_offline_and_a_pause(bench):
    service = bench.start("away")
    bench.subscriber.wait_for("alerts", lambda alerts: alerts["active"])
    hear = start_buzzer(bench)
    hear("alarm")
    service.kill()
    hear("offline")
    bench.start("ahead", settings="commands = true")
    hear("quiet")
    for command, sound in [("pause", "offline"), ("resume", "quiet")]:
        bench.subscriber.publish("headpose/van/command", command)
        hear(sound)
    bench.broker.stop()
    hear("offline")


def test_the_example_buzzer_doubts_an_online_that_no_status_backs(bench):
    service = bench.start("ahead", settings="keepalive_seconds = 600\n[mqtt]\nstatus_seconds = 1")
    hear = start_buzzer(bench, "--patience=2")
    hear("quiet")
    service.process.send_signal(signal.SIGSTOP)
    hear("offline")
    assert bench.subscriber.payloads("availability") == ["online"]


def test_the_example_buzzer_tells_a_late_alert_from_a_fresh_one(bench):
    def publish(name, age=0, **fields):
        payload = {"boot": "b", "uptime": time.monotonic() - age, **fields}
        device.publish(f"headpose/van/{name}", json.dumps(payload), retain=True)

    bench.subscriber.close()  # these messages hold only what the buzzer reads
    device = bench.stack.enter_context(Subscriber(bench.broker.port, check=False))
    device.publish("headpose/van/availability", "online", retain=True)
    hear = start_buzzer(bench)
    publish("status", paused=False)
    hear("quiet")
    publish("alerts", age=17, active=["long_glance"])
    hear("alarm")  # nothing has followed it, so it still holds
    assert (bench.folder / "sounds").read_text().split()[-3:] == ["quiet", "late", "alarm"]
