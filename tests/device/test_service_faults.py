"""The whole service on a fake Pi camera, with a real broker and systemd's side of the watchdog."""

import os
import signal
import socket
import subprocess
import sys

import pytest

from support import needs
from support.broker import PATIENCE, Mosquitto, Subscriber

SERVICE = """
import signal, sys
from headpose_edge import cli
from headpose_edge.sources import live
from support.fake_picamera2 import Hardware

def disturb_cable(*_):
    hardware.driver_answers.clear()
    hardware.cable_loose = True

hardware = Hardware()
sys.modules["picamera2"] = hardware.module()
live.CALL_LIMIT_SECONDS = 2
signal.signal(signal.SIGUSR1, disturb_cable)
sys.exit(cli.main())
"""


def wait_for_silence(notices, seconds):
    """Whether the watchdog's feeding stops."""
    notices.settimeout(seconds)
    for _ in range(10 * PATIENCE):
        try:
            notices.recv(999)
        except TimeoutError:
            return True
    return False


@pytest.fixture
def notices(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(tmp_path / "notify"))
        listener.settimeout(5 * PATIENCE)  # the first start compiles every kernel
        yield listener


def test_a_hung_driver_is_published_and_starves_the_watchdog(tmp_path, notices):
    environment = {
        **os.environ,
        "NOTIFY_SOCKET": notices.getsockname(),
        "WATCHDOG_USEC": "400000",
        "STATE_DIRECTORY": str(tmp_path),
        "PYTHONPATH": os.pathsep.join([str(needs.ROOT / "tests"), *sys.path]),
    }
    with Mosquitto(tmp_path) as broker, Subscriber(broker.port) as subscriber:
        url = f"mqtt://127.0.0.1:{broker.port}"
        command = [sys.executable, "-c", SERVICE, "run", "--source", "picamera", "--broker", url]
        with subprocess.Popen(command, env=environment) as service:
            try:
                while notices.recv(999) != b"WATCHDOG=1":
                    pass
                subscriber.wait_for("status", lambda status: status["camera"] == "ok")
                service.send_signal(signal.SIGUSR1)
                subscriber.wait_for("alerts", lambda alerts: alerts["active"] == ["camera_fault"])
                assert wait_for_silence(notices, 2)
                subscriber.wait_for("status", lambda status: "hangs" in str(status))
                service.terminate()
                assert service.wait(PATIENCE) == 0
                subscriber.wait_for_availability("offline")
            finally:
                service.kill()
