"""Real video, the bundled model, a real broker and its own command-line subscriber."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import urllib.request
from dataclasses import replace

import cv2
import pytest

from headpose_edge.commands.options import DEMO_CLIP
from headpose_edge.model.format import BUNDLED, load_model, save_model
from headpose_edge.vision.classes import PoseClasses
from support import needs
from support.broker import Mosquitto, Subscriber, checked, wait_until
from support.scripted import ServiceProcess

COMPILING = 600  # seconds that a first start may take on a busy machine


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


def poses_at_mosquitto_sub(clip, broker, folder):
    heard, address = folder / "heard", ["-h", "127.0.0.1", "-p", str(broker.port)]
    marker = [needs.program("mosquitto_pub"), *address, "-r", "-t", "headpose/ready", "-m", "1"]
    subprocess.run(marker, check=True)
    with heard.open("w") as output:
        command = [needs.program("mosquitto_sub"), *address, "-v", "-t", "headpose/#"]
        subscriber = subprocess.Popen(command, stdout=output)
    try:
        wait_until(heard.read_text)
        run = "run", "--source", clip, "--broker", broker.url, "--device", "van", "--fast"
        with ServiceProcess(folder, "headpose_edge", *run) as service:
            assert service.process.wait(COMPILING) == 0, service.log
        wait_until(lambda: heard.read_text().endswith("headpose/van/availability offline\n"))
    finally:
        subscriber.kill()
        subscriber.wait()
    messages = [line.split(" ", 1) for line in heard.read_text().splitlines()]
    return [checked("pose", json.loads(text)) for topic, text in messages if topic.endswith("pose")]


def test_looking_around_gives_the_right_classes_and_then_offline(broker, tmp_path):
    clip = needs.data("clips/look-around.mp4")
    poses = poses_at_mosquitto_sub(clip, broker, tmp_path)
    with needs.data("clips/model-labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["clip"] == clip.name and row["yaw"]]
    yaws = {int(row["frame"]): float(row["yaw"]) for row in rows}
    fps, name = cv2.VideoCapture(str(clip)).get(cv2.CAP_PROP_FPS), PoseClasses().name
    verdicts = {"left": [], "front": [], "right": []}
    for pose in poses:
        yaw = yaws.get(round(pose["seconds"] * fps))
        if yaw is not None and name(yaw - 10) == name(yaw + 10) and name(yaw) in verdicts:
            verdicts[name(yaw)].append(pose["pose"] == name(yaw))
    for side, right in verdicts.items():
        assert len(right) >= 2, side
        assert sum(right) >= 0.85 * len(right), side


def test_a_clip_without_a_face_gives_none(broker, tmp_path):
    poses = poses_at_mosquitto_sub(needs.data("clips/no-face.mp4"), broker, tmp_path)
    # A stray face adds messages of its own, so count time rather than messages.
    ends = [pose["seconds"] for pose in poses[1:]]
    spans = [(end - pose["seconds"], pose) for pose, end in zip(poses, ends, strict=False)]
    assert sum(span for span, pose in spans if pose["pose"] == "none") >= 0.98 * ends[-1] > 0


def test_without_a_broker_each_line_is_a_payload(tmp_path):
    run = "run", "--source", DEMO_CLIP, "--fast", "--profile", "kiosk"
    with ServiceProcess(tmp_path, "headpose_edge", *run, stdout=subprocess.PIPE) as service:
        lines = service.process.communicate(timeout=COMPILING)[0].splitlines()
    assert service.process.returncode == 0
    *messages, last = map(json.loads, lines)
    assert last["availability"] == "offline"
    for message in messages:
        if (topic := message.pop("topic").rpartition("/")[2]) != "availability":
            checked(topic, message)
    assert {"visit_started", "visit_ended"} <= {message.get("type") for message in messages}


def test_the_demo_shows_what_its_subscriber_receives(tmp_path):
    command = [sys.executable, "-m", "headpose_edge", "demo", "--fast"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=COMPILING, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    for pose in ("left", "front", "right"):
        assert f'{{"pose": "{pose}"' in done.stdout
    for alert in ("long_glance", "eyes_closed"):
        assert f'"alert_started", "alert": "{alert}"' in done.stdout
    assert "headpose/demo/availability offline" in done.stdout
    assert done.stdout.endswith(f"{tmp_path / 'headpose-demo.html'}\n")
    assert "The eyes were shut" in (tmp_path / "headpose-demo.html").read_text()


def test_an_interrupted_demo_ends_without_a_report(tmp_path):
    command = [sys.executable, "-m", "headpose_edge", "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as demo:
        assert any("headpose/demo/pose" in line for line in demo.stdout)
        demo.send_signal(signal.SIGINT)
        assert "replay" not in demo.stdout.read()
    assert demo.returncode == 0 and not list(tmp_path.iterdir())


def test_a_reload_takes_a_new_model_and_refuses_a_bad_one(broker, tmp_path):
    path, frames = tmp_path / "model.msgpack", tmp_path / "frames"
    shutil.copy(BUNDLED["default"], path)
    frames.mkdir()
    for index in range(600):
        (frames / f"{index}.png").symlink_to(needs.ROOT / "tests/fixtures/faces/front.png")
    config = tmp_path / "config.toml"
    config.write_text('model = "model.msgpack"\ncamera.fps = 5\npreview.port = 0')
    run = "run", "--config", config, "--source", frames, "--broker", broker.url, "--preview"
    old = load_model(path)
    new = replace(old, provenance={"pose": {"note": "new"}})
    with (
        Subscriber(broker.port) as subscriber,
        ServiceProcess(tmp_path, "headpose_edge", *run) as service,
    ):
        wait_until(lambda: subscriber.payloads("pose"), patience=COMPILING)
        url = next(word for word in service.log.split() if word.startswith("http://127.0.0.1"))
        with urllib.request.urlopen(url) as page:
            assert b"<html" in page.read()

        path.write_bytes(path.read_bytes()[:5000])
        refused = service.ask("reload")
        assert refused.returncode == 1
        assert "model.msgpack: cut short" in refused.stderr
        assert json.loads(service.ask("status").stdout)["model"] == old.checksum

        save_model(new, path)
        service.process.send_signal(signal.SIGHUP)
        status = subscriber.wait_for("status", lambda status: status["model"] == new.checksum)
        pose = subscriber.wait_for("pose", lambda pose: pose["time"] > status["time"])
        assert pose["pose"] == "front"
        assert service.stop() == 0
