import os
import socket
from contextlib import suppress

import pytest

from headpose_edge.system import systemd


@pytest.fixture(params=["path", "abstract"])
def notices(request, tmp_path, monkeypatch):
    name = str(tmp_path / "n") if request.param == "path" else f"@headpose-test-{os.getpid()}"
    monkeypatch.setenv("NOTIFY_SOCKET", name)

    def received():
        messages = []
        with suppress(BlockingIOError):
            while True:
                messages.append(listener.recv(999, socket.MSG_DONTWAIT).decode())
        return messages

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(name.replace("@", "\0"))
        yield received


def test_notices_arrive_and_a_status_stays_one_notice(notices):
    systemd.ready()
    systemd.status("camera\nREADY=1")
    systemd.stopping()
    assert notices() == ["READY=1", "STATUS=camera READY=1", "STOPPING=1"]


def test_the_watchdog_is_fed_four_times_a_period(notices, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "8000000")
    watchdog = systemd.Watchdog()
    with monkeypatch.context() as patch:
        for tenth in range(80):
            patch.setattr(systemd.time, "monotonic", lambda tenth=tenth: tenth / 10)
            watchdog.feed()
    assert notices() == ["WATCHDOG=1"] * 4


def test_the_watchdog_of_another_process_is_left_alone(notices, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "8000000")
    monkeypatch.setenv("WATCHDOG_PID", str(os.getppid()))
    systemd.Watchdog().feed()
    assert notices() == []


def test_a_credential_is_found_inside_and_outside_the_unit(tmp_path, monkeypatch):
    original, copy = tmp_path / "etc/fleet", tmp_path / "run/headpose_fleet"
    for file in (original, copy):
        file.parent.mkdir()
        file.touch()
    monkeypatch.setattr(systemd, "CREDENTIALS", original.parent)
    assert systemd.credential("fleet") == original
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(copy.parent))
    assert systemd.credential("fleet") == systemd.credential(str(original)) == copy
    assert systemd.credential("other") is None
