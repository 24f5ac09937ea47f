import json
import logging
import re
import socket
import subprocess
import sys

import cv2
import numpy as np
import pytest

from headpose_edge.cli import _COMMANDS, main
from headpose_edge.system import board, logs
from support import needs
from support.broker import Mosquitto, Subscriber, free_port, wait_until
from support.network_camera import NetworkCamera
from support.scripted import ServiceProcess, scripted_service


@pytest.fixture
def headpose(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))
    config = tmp_path / "empty.toml"
    config.touch()

    def run(command, *arguments):
        status = main([command, "--config", str(config), *map(str, arguments)])
        return status, capsys.readouterr().out

    return run


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from headpose_edge.cli import main
for command in [[]] + [[name] for name in {list(_COMMANDS)}]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
sys.exit(" ".join({{"numpy", "numba", "cv2", "paho"}} & set(sys.modules)) or None)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("usage: headpose") == len(_COMMANDS) + 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config", "missing.toml"], "missing.toml: No such file"),
        (["--broker", "tcp://van:hunter2@cab"], "--broker: url must be"),
        (["--source", "missing.mp4"], "missing.mp4: no such file"),
    ],
)
def test_what_a_restart_cannot_mend_has_its_own_exit_status(tmp_path, arguments, message):
    command = [sys.executable, "-m", "headpose_edge", "run", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (78, "", 1)
    assert message in done.stderr
    assert "hunter2" not in done.stderr


def test_doctor_names_a_bad_setting(headpose, tmp_path):
    assert headpose("doctor", "--only", "config")[0] == 0
    (tmp_path / "bad.toml").write_text("[camera]\nfps = 0")
    status, output = headpose("doctor", "--config", tmp_path / "bad.toml")
    assert status == 1
    assert "camera.fps" in output


def test_doctor_goes_on_after_a_fault_and_says_how_to_mend_each(headpose, tmp_path):
    (tmp_path / "model").write_text("junk")
    status, output = headpose(
        "doctor",
        *("--model", tmp_path / "model", "--source", tmp_path / "missing.mp4"),
        *("--broker", f"mqtt://van:hunter2@127.0.0.1:{free_port()}"),
    )
    failures = {line.split()[1]: line for line in output.splitlines() if line.startswith("FAIL")}
    assert status == 1
    assert "copy the file again" in failures["model"]
    assert "no such file" in failures["camera"]
    assert "check that it runs" in failures["broker"]
    assert "hunter2" not in output


@pytest.mark.parametrize(
    ("causes", "status", "words"),
    [
        ([], 0, "none"),
        (["undervoltage", "undervoltage_since_boot"], 1, "stronger supply"),
        (["throttled_since_boot"], 0, "add cooling"),
    ],
)
def test_doctor_reads_the_board(headpose, monkeypatch, causes, status, words):
    monkeypatch.setattr(board, "throttling", lambda: causes)
    monkeypatch.setattr(board, "temperature", lambda: 50.0)
    monkeypatch.setattr(board, "clock_synced", lambda: False)
    answer = headpose("doctor", "--only", "throttling", "--only", "clock")
    assert answer[0] == status
    assert words in answer[1]
    assert "set-ntp" in answer[1]


def test_doctor_asks_the_firmware_about_earlier_dips(headpose, tmp_path, monkeypatch):
    (tmp_path / "vcgencmd").write_text("#!/bin/sh\necho throttled=0x50000")
    (tmp_path / "vcgencmd").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "undervoltage_since_boot" in headpose("doctor", "--only", "throttling")[1]


@pytest.mark.parametrize("settings", ["", "rotation = 90\nmirror = true"])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_doctor_suggests_the_rotation_that_stands_a_face_up(headpose, tmp_path, rotation, settings):
    face = cv2.imread(str(needs.ROOT / "tests/fixtures/faces/front.png"))
    cv2.imwrite(str(tmp_path / "a.png"), np.rot90(face, rotation // 90))
    (tmp_path / "a.toml").write_text(f"[camera]\nsource = 'a.png'\n{settings}")
    output = headpose("doctor", "--only", "camera", "--config", tmp_path / "a.toml")[1]
    is_right = rotation == (90 if settings else 0)
    assert re.findall(r"rotation = (\d+)", output) == ([] if is_right else [str(rotation)])


def test_doctor_suggests_a_rotation_through_the_service_that_has_the_camera(tmp_path):
    face = cv2.imread(str(needs.ROOT / "tests/fixtures/faces/front.png"))
    with (
        NetworkCamera(cv2.rotate(face, cv2.ROTATE_180)) as camera,
        ServiceProcess(tmp_path, "headpose_edge", "run", "--source", camera.url) as service,
    ):
        wait_until(lambda: ": ok" in service.log, patience=300)
        output = service.ask("doctor", "--only", "camera").stdout
    assert "in the service" in output
    assert "rotation = 180" in output


def test_doctor_asks_a_running_service_and_leaves_it_online(headpose, tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker.port) as subscriber:
        assert headpose("doctor", "--only", "broker", "--broker", broker.url)[0] == 0
        with scripted_service(tmp_path, f'broker.url = "{broker.url}"', "ahead") as service:
            subscriber.wait_for_availability("online")
            done = service.ask("doctor", "--only=service", "--only=broker", "--broker", broker.url)
            assert done.returncode == 0
            assert "running model 555" in done.stdout
            assert f"{broker.url}: connected" in done.stdout
            assert subscriber.payloads("availability") == ["online"]


def test_doctor_says_why_the_service_has_no_speed(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings = f'profile = "vehicle"\nvehicle.gpsd = "127.0.0.1:{deaf.getsockname()[1]}"'
        with scripted_service(tmp_path, settings, "ahead") as service:
            wait_until(lambda: "no speed from gpsd" in service.log, "the service's warning")
            assert "no speed from gpsd" in service.ask("doctor", "--only=service").stdout


def test_bench_times_each_stage(headpose):
    scenes = json.loads(headpose("bench", "--frames", 20, "--json")[1])["scenes"]
    face = scenes["one face"]
    assert face["frames"] == 20
    assert face["frames_with_a_face"] > scenes["nobody"]["frames_with_a_face"]
    assert face["stage_ms"].keys() == {"search", "align", "pose", "attention"}
    assert 0 < sum(face["stage_ms"].values()) <= face["mean_ms"]
    assert "99th percentile" in headpose("bench", "--frames", 2)[1]


def test_a_flapping_link_cannot_flood_the_journal(monkeypatch):
    quiet = logs.QuietRepeats()

    def passes(line, seconds):
        monkeypatch.setattr(logs.time, "monotonic", lambda: seconds)
        return quiet.filter(logging.makeLogRecord({"msg": line}))

    assert sum(passes("lost", second) for second in range(500)) == 2
    assert passes("something else", 500)
    assert passes("lost", 601)
