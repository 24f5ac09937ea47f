"""The speed from a real gpsd, which gpsfake feeds with a receiver's sentences."""

import os
import signal
import socket
import subprocess
from contextlib import closing, contextmanager
from functools import reduce
from operator import xor

import msgspec
import pytest

from headpose_edge.attention.vehicle.gpsd import Gpsd
from support import needs
from support.broker import wait_until
from support.scenes import settings
from support.scripted import scripted_service


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def gpsfake(folder, port, knots):
    sentences = [
        f"GPRMC,1200{second:02}.00,A,4807.038,N,01131.000,E,{knots},084.4,040127,,,A"
        for second in range(60)
    ]
    log = folder / "drive.nmea"
    log.write_text("".join(f"${s}*{reduce(xor, s.encode()):02X}\r\n" for s in sentences))
    command = [needs.program("gpsfake"), "-q", "-u", "-c", "0.1", "-P", str(port), log]
    environment = {"PATH": "/usr/bin:/usr/sbin", "TMPDIR": str(folder)}
    with subprocess.Popen(command, env=environment, start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)  # gpsfake, and the gpsd that it started


def test_the_service_waits_for_gpsd_and_reads_its_metres_a_second(tmp_path):
    port, output = free_port(), tmp_path / "messages"
    config = f'profile = "vehicle"\nvehicle.gpsd = "127.0.0.1:{port}"\nmqtt.status_seconds = 1'

    def has_status(condition):
        lines = output.read_text().split("\n")[:-1]
        messages = map(msgspec.json.decode, lines)
        return any(m["topic"].endswith("/status") and condition(m) for m in messages)

    with (
        output.open("w") as file,
        scripted_service(tmp_path, config, "ahead", "--fps=10", stdout=file),
    ):
        wait_until(lambda: has_status(lambda s: "refused" in (s.get("speed_problem") or "")))
        with gpsfake(tmp_path, port, knots=5.6):
            ten = pytest.approx(10.37, abs=0.02)
            wait_until(
                lambda: has_status(lambda s: s["speed_kmh"] == ten and not s["speed_problem"])
            )


def test_closing_hangs_up():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        with closing(Gpsd(f"127.0.0.1:{server.getsockname()[1]}", print)):
            link, _ = server.accept()
            link.settimeout(30)
            assert link.recv(100).startswith(b"?WATCH")
        with link:
            assert link.recv(100) == b""


@pytest.mark.parametrize("address", ["gpsd://localhost", "localhost:0", "localhost:99999", "a b"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(msgspec.ValidationError, match="gpsd must be a host"):
        settings("vehicle", vehicle={"gpsd": address})
