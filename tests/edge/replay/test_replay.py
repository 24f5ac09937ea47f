"""`headpose replay` on a clip in which the driver looks left from 3 s to 8 s."""

import json
import os
import pty
import subprocess
import sys
import termios

import cv2
import msgspec
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from headpose_edge.attention import Observation
from headpose_edge.cli import main
from headpose_edge.face import Face
from headpose_edge.replay import timeline, tracks
from headpose_edge.vision.tracker import Tracker
from support import needs
from support.broker import free_port

STAMPS = {"time", "uptime", "boot", "stream", "topic", "visit"}
HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "drive.mp4"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (320, 240))
    for pose, seconds in (("front", 3), ("far_left", 5), ("front", 3), (None, 1)):
        picture = pose and cv2.imread(str(needs.ROOT / f"tests/fixtures/faces/{pose}.png"))
        for _ in range(10 * seconds):
            video.write(picture if pose else np.zeros((240, 320, 3), np.uint8))
    video.release()
    return path


@pytest.fixture
def replay(clip, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))

    def replay(*words, settings='profile = "vehicle"', source=clip, status=0):
        (tmp_path / "a.toml").write_text(settings)
        assert main(["replay", str(source), "--config", "a.toml", *words]) == status
        output, errors = capsys.readouterr()
        return errors if status else json.loads(output) if "--json" in words else output

    return replay


def plain(events):
    return [{key: event[key] for key in event.keys() - STAMPS} for event in events]


def alerts(result):
    started = [event for event in result["events"] if event["type"] == "alert_started"]
    return [(event["alert"], pytest.approx(event["seconds"], abs=0.4)) for event in started]


@pytest.mark.parametrize("profile", ["vehicle", "kiosk"])
def test_the_events_are_those_of_run_and_no_broker_or_state_is_touched(
    replay, clip, tmp_path, profile
):
    broker = f'[[broker]]\nurl = "mqtt://127.0.0.1:{free_port()}"'
    result = replay("--json", settings=f'profile = "{profile}"\n{broker}')
    assert [path.name for path in tmp_path.iterdir()] == ["a.toml"]
    run = ["-m", "headpose_edge", "run", "--fast", "--source", clip, "--profile", profile]
    messages = map(json.loads, subprocess.check_output([sys.executable, *run]).splitlines())
    events = [message for message in messages if message["topic"].endswith("/event")]
    assert {"face_found", "zone_left", "summary"} < {event["type"] for event in events}
    assert plain(result["events"]) == plain(events)
    assert result["summary"].items() <= events[-1].items()


def test_the_summary_gives_each_alert_its_reason(replay):
    assert "long_glance" in replay()
    assert "Off the road for 3 s" in replay()
    assert "without --profile" in replay(settings="")


@pytest.mark.parametrize(("rows", "expected"), [("0,50", [("long_glance", 6)]), ("0,50\n2,0", [])])
def test_a_speed_log_gates_the_alerts(replay, tmp_path, rows, expected):
    (tmp_path / "speed.csv").write_text(f"seconds,kmh\n{rows}\n")
    result = replay("--json", "--speed", "speed.csv")
    assert alerts(result) == expected
    assert all(event.get("speed_kmh", 50) == 50 for event in result["events"])


def test_another_threshold_reuses_the_tracks_and_nothing_else_does(
    replay, clip, tmp_path, monkeypatch
):
    monkeypatch.setattr(tracks, "LEAST_CACHED_FRAMES", 10)
    monkeypatch.setattr(tracks, "_BATCH", 16)
    tracked, update = [], Tracker.update
    monkeypatch.setattr(Tracker, "update", lambda *args: tracked.append(1) or update(*args))

    def play(settings):
        tracked.clear()
        result = replay("--json", settings=f'profile = "vehicle"\n{settings}')
        return plain(result["events"]), bool(tracked)

    stricter = "vehicle.long_glance_seconds = 2"
    usual, _ = play("")
    recalled, was_tracked = play(stricter)
    assert (recalled != usual, was_tracked) == (True, False)
    [cache] = (tmp_path / "cache/headpose/replay").iterdir()
    data = bytearray(cache.read_bytes())
    data[len(data) // 2] ^= 1
    cache.write_bytes(data)
    assert play(stricter) == (recalled, True)
    assert play("") == (usual, False)
    assert play("camera.mirror = true")[1]
    hasty = "vehicle.cannot_monitor_seconds = 0.1"
    recalled, was_tracked = play(hasty)
    assert ("dark" in str(recalled), was_tracked) == (True, False)
    clip.touch()
    assert play(hasty) == (recalled, True)


def test_the_marked_copy_keeps_the_time_and_shows_the_alert(replay):
    replay("--video", "marked.mp4")
    video = cv2.VideoCapture("marked.mp4")
    corners = [frame[4, -4] for _ in range(999) if (frame := video.read()[1]) is not None]
    is_red = [int(red) - int(blue) > 100 for blue, _, red in corners]
    assert (len(corners), video.get(cv2.CAP_PROP_FPS)) == (120, 10)
    assert (is_red[50], is_red[70], is_red[105]) == (False, True, False)


@pytest.mark.parametrize(
    ("words", "source", "message"),
    [
        ([], "rtsp://van:hunter2@127.0.0.1:1/", "needs a video or a folder"),
        ([], "photo.jpg", "`headpose estimate`"),
        ([], "missing.mp4", "no such file"),
        (["--video", "link.mp4"], "link.mp4", "would overwrite an input"),
        (["--report", "notes.txt"], "link.mp4", "ends in .html"),
        (["--report", "missing/a.html"], "link.mp4", "folder is missing"),
        (["--video", "caf\udce9/a.mp4"], "link.mp4", "not UTF-8"),
        (["--speed", "missing.csv"], "link.mp4", "missing.csv: No such file"),
        (["--speed", "a.csv", "--profile", "kiosk"], "link.mp4", "add --profile vehicle"),
    ],
)
def test_a_mistake_gets_one_message_before_the_work(replay, clip, tmp_path, words, source, message):
    (tmp_path / "link.mp4").symlink_to(clip)
    (tmp_path / "caf\udce9").mkdir()
    [line] = replay(*words, source=source, status=1).splitlines()
    assert message in line
    assert "hunter2" not in line


def test_a_terminal_gets_a_progress_bar(clip):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [sys.executable, "-m", "headpose_edge", "replay", clip, "--json"]
    assert json.loads(subprocess.check_output(command, stderr=theirs))["summary"]
    os.close(theirs)
    assert b"of 12 s" in os.read(ours, 4096)
    os.close(ours)


def test_the_timeline_is_bounded_and_still_spans_the_recording(monkeypatch):
    monkeypatch.setattr(timeline, "MOST_SAMPLES", 100)
    line = timeline.Timeline([])
    for index in range(3000):
        face = Face((0, 0, 9, 9), 70.0 if index == 2900 else 0.0, 0.0, 0.0, "front", 1.0, 1)
        line.add(Observation(index / 30, subject=face))
    series = json.loads(msgspec.json.encode(line.as_json()))
    assert 50 <= len(series["hundredths"]) <= 100
    assert series["hundredths"][0] < 200 < 9800 < series["hundredths"][-1]
    assert max(series["yaw"]) == 70
    assert sum(line.heat.values()) == pytest.approx(100, abs=0.1)


def test_the_report_works_offline_and_keeps_names_as_text(replay, tmp_path):
    zone = f'[zones."{HOSTILE}"]\nyaw = [30, 90]'
    (tmp_path / "speed.csv").write_text("seconds,kmh\n0,50\n")
    replay("--report", "van.html", "--speed", "speed.csv", settings=f'profile = "vehicle"\n{zone}')
    replay("--report", "shop.html", settings='profile = "kiosk"')
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=needs.program("chromium")).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "van.html").as_uri())
        assert f"the driver faced {HOSTILE}" in page.inner_text("#episodes")
        assert page.locator("img").count() == 0

        box = page.locator("#timeline").bounding_box()
        page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 50)
        for fact in (HOSTILE, "50 km/h", "long_glance"):
            assert fact in page.inner_text("#readout")
        page.mouse.down()
        page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 50)
        page.mouse.up()
        page.mouse.move(0, 0)
        assert page.inner_text("#readout").startswith("0:06.")
        page.click("#whole")
        assert page.inner_text("#readout").startswith("0:00.0 to 0:11.")

        page.set_viewport_size({"width": 390, "height": 720})
        page.goto((tmp_path / "shop.html").as_uri())
        assert "Engaged: looked 2 times" in page.inner_text("#episodes")
        page.click("[data-episode]")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert (len(requests), errors) == (2, [])
