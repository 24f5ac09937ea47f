"""The frame loop, with a scripted source, tracker and clock. Nothing here sleeps."""

import io
import json

import pytest

from headpose_edge.attention import Monitor
from headpose_edge.mqtt.incoming import Request
from headpose_edge.mqtt.publisher import PrintingPublisher
from headpose_edge.service.config.loading import load_config
from headpose_edge.service.loop import Service
from headpose_edge.sources import Frame
from headpose_edge.system import board, systemd
from headpose_edge.system.clock import Clock
from support.broker import checked
from support.scripted import PIXELS, ScriptedSource, ScriptedTracker


class ScriptedClock(Clock):
    now = 0.0
    offset = 1_800_000_000.0

    def wall(self):
        return self.offset + self.now

    def uptime(self):
        return self.now


class Rig:
    def __init__(self, yaw_at, camera_state="ok", **flags):
        config = load_config(None, {key.replace("__", "."): value for key, value in flags.items()})
        self.clock = ScriptedClock()
        self.output = io.StringIO()
        self.publisher = PrintingPublisher("van", self.output)
        self.source = ScriptedSource(lambda source: self.script, live=True)
        self.source.state = camera_state
        self.tracker = ScriptedTracker(yaw_at)
        self.service = Service(
            config, self.source, self.tracker, Monitor(config), self.publisher, self.clock
        )

    def frames(self, seconds):
        for _ in range(round(seconds * 30)):
            yield Frame(PIXELS, self.clock.now)
            self.clock.now += 1 / 30

    def silence(self, seconds):
        for _ in range(round(seconds * 4)):
            yield None
            self.clock.now += 1 / 4

    def play(self, script):
        self.script = script
        self.service.run()
        return self

    def sent(self, topic):
        messages = [json.loads(line) for line in self.output.getvalue().splitlines()]
        payloads = [each for each in messages if each.pop("topic") == f"headpose/van/{topic}"]
        return payloads if topic == "availability" else [checked(topic, p) for p in payloads]

    def alerts(self):
        return [(e["type"], e["alert"]) for e in self.sent("event") if "alert" in e]


def glance(seconds):
    return 60.0 if 2 <= seconds < 7 else 0.0


@pytest.mark.parametrize(("rate", "expected"), [(0, 1), (1, 10), (7, 70), (30, 300), (100, 300)])
def test_an_unchanged_pose_is_sent_at_the_set_rate(rate, expected):
    rig = Rig(lambda seconds: None, mqtt__pose_rate=rate)
    poses = rig.play(rig.frames(10)).sent("pose")
    assert len(poses) == expected
    assert (poses[0]["pose"], poses[0]["faces"], poses[0]["yaw"]) == ("none", [], None)


def test_a_change_is_sent_with_the_frame_that_shows_it():
    rig = Rig(lambda seconds: None if seconds < 0.49 else -45.0, mqtt__pose_rate=0)
    first = next(pose for pose in rig.play(rig.frames(1)).sent("pose") if pose["faces"])
    assert (first["seconds"], first["pose"], first["tilt"]) == (0.5, "right", "level")
    assert first["time"] == "2027-01-15T08:00:00.500Z"


def test_an_alert_is_an_event_and_retained_state():
    rig = Rig(glance, profile="vehicle")
    rig.play(rig.frames(10))
    assert rig.alerts() == [("alert_started", "long_glance"), ("alert_ended", "long_glance")]
    assert [each["active"] for each in rig.sent("alerts")] == [[], ["long_glance"], []]
    assert [event["seq"] for event in rig.sent("event") if "seq" in event] == [
        1,
        2,
        3,
    ]  # and a summary


@pytest.mark.parametrize("hours", [-5, 5])
def test_a_step_of_the_wall_clock_changes_neither_durations_nor_order(hours):
    def events(step):
        rig = Rig(glance, profile="vehicle")

        def script():
            yield from rig.frames(3)
            rig.clock.offset += step
            yield from rig.frames(3)
            rig.clock.offset += step
            yield from rig.frames(4)

        return rig.play(script()).sent("event")

    steady, stepped = events(0), events(3600 * hours)
    assert steady[-1]["time"] != stepped[-1]["time"]
    blank = {"time": None, "stream": None}
    assert [event | blank for event in stepped] == [event | blank for event in steady]


@pytest.mark.parametrize("profile", ["vehicle", "kiosk"])
def test_a_stop_ends_what_is_open_before_offline(profile):
    rig = Rig(lambda seconds: 60.0, profile=profile)

    def script():
        yield from rig.frames(5)
        rig.service.stop()
        yield from rig.frames(100)

    *_, last, summary = rig.play(script()).sent("event")
    assert summary["type"] == "summary"
    assert (last["type"] in ("alert_ended", "visit_ended"), last["reason"]) == (True, "stopped")
    assert rig.sent("status")[-1]["frames"] == 150
    assert rig.sent("alerts")[-1]["active"] == []
    assert json.loads(rig.output.getvalue().splitlines()[-1])["availability"] == "offline"


def test_a_crash_still_ends_in_offline():
    rig = Rig(lambda seconds: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rig.play(rig.frames(1))
    assert rig.sent("availability")[-1] == {"availability": "offline"}


def test_a_camera_fault_is_an_alert_a_status_and_no_stale_pose():
    rig = Rig(lambda seconds: 0.0)

    def script():
        yield from rig.frames(2)
        rig.source.state, rig.source.problem = "unplugged", "check the cable"
        yield from rig.silence(0.25)
        assert rig.sent("pose")[-1]["pose"] == "none"
        assert rig.sent("status")[-1]["camera_problem"] == "check the cable"
        yield from rig.silence(3)
        rig.source.state, rig.source.problem = "ok", None
        yield from rig.frames(2)

    rig.play(script())
    assert rig.alerts() == [("alert_started", "camera_fault"), ("alert_ended", "camera_fault")]
    assert rig.sent("status")[-1]["camera"] == "ok"


def test_a_camera_that_is_absent_from_the_start_is_logged_once(caplog):
    rig = Rig(lambda seconds: None, camera_state="absent")
    rig.source.problem = "check the cable"
    rig.play(rig.silence(5))
    assert caplog.messages == ["check the cable"]
    assert rig.alerts()[0] == ("alert_started", "camera_fault")


def test_the_watchdog_is_fed_without_a_camera_but_not_through_a_hang(monkeypatch):
    fed = []
    monkeypatch.setattr(systemd.Watchdog, "feed", lambda self: fed.append(True))
    rig = Rig(lambda seconds: None)

    def script():
        yield from rig.frames(1)
        yield from rig.silence(1)
        rig.source.hung = True
        yield from rig.silence(10)

    rig.play(script())
    assert len(fed) == 30 + 4


def test_a_publisher_that_has_died_ends_the_service():
    rig = Rig(lambda seconds: None)
    rig.publisher.check = lambda: [][0]
    with pytest.raises(IndexError):
        rig.play(rig.frames(2))


def test_status_measures_the_rate_and_stages_and_is_otherwise_sparse():
    rig = Rig(lambda seconds: 0.0)
    statuses = rig.play(rig.frames(25)).sent("status")
    assert [round(status["uptime"]) for status in statuses] == [0, 0, 1, 11, 21, 25]
    assert statuses[2]["fps"] == pytest.approx(30, abs=0.1)
    assert statuses[2]["stage_ms"]["pose"] == 2


def test_a_pause_ends_alerts_and_looks_at_nobody_until_resumed():
    rig = Rig(lambda seconds: 60.0, profile="vehicle")

    def script():
        yield from rig.frames(4)
        rig.publisher.requests.append(Request("pause"))
        tracked = rig.tracker.stage_seconds["pose"]
        yield from rig.frames(10)
        assert rig.tracker.stage_seconds["pose"] == tracked
        assert rig.sent("status")[-1]["paused"]
        assert rig.sent("alerts")[-1]["active"] == []
        rig.publisher.requests.append(Request("resume"))
        yield from rig.frames(1)

    assert rig.play(script()).sent("pose")[-1]["pose"] == "left"


def test_a_speed_of_zero_silences_glances_until_it_expires():
    rig = Rig(lambda seconds: 60.0, profile="vehicle")

    def script():
        for _ in range(10):
            rig.publisher.requests.append(Request("speed", 0))
            yield from rig.frames(1)
        assert not rig.alerts()
        yield from rig.frames(10)

    assert rig.play(script()).alerts()[0] == ("alert_started", "long_glance")


def test_the_calibrate_command_shows_in_status_and_in_the_pose():
    rig = Rig(lambda seconds: 30.0)
    rig.publisher.requests.append(Request("calibrate"))
    rig.play(rig.frames(4))
    states = [status["calibration"]["state"] for status in rig.sent("status")]
    assert list(dict.fromkeys(states)) == ["uncalibrated", "calibrating", "calibrated"]
    assert rig.sent("pose")[-1]["yaw"] == 0


def test_a_dip_in_the_supply_between_two_statuses_is_told(tmp_path, monkeypatch):
    monkeypatch.setattr(board, "ROOT", tmp_path)
    (sensor := tmp_path / "sys/class/hwmon/hwmon0").mkdir(parents=True)
    (sensor / "name").write_text("rpi_volt")
    rig = Rig(lambda seconds: None)

    def script():
        for alarm, seconds in (("0", 3), ("1", 2), ("0", 3)):
            (sensor / "in0_lcrit_alarm").write_text(alarm)
            yield from rig.frames(seconds)

    told = [status["throttling"] for status in rig.play(script()).sent("status")]
    assert told[-2:] == [["undervoltage", "undervoltage_since_boot"], ["undervoltage_since_boot"]]
