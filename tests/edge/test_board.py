import re

import pytest

from headpose_edge.system import board

SERIAL = "sys/firmware/devicetree/base/serial-number"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(board, "ROOT", tmp_path)

    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)

    return write


@pytest.mark.parametrize("identity", [SERIAL, "sys/class/net/eth0/address"])
def test_boards_cloned_from_one_card_get_different_names(write, identity):
    write("etc/machine-id", "the same on both\n")
    write("sys/class/net/eth0/device", "")
    write("sys/class/net/eth0/addr_assign_type", "0\n")
    names = []
    for text in ("10000000aaaa0001\0", "10000000aaaa0002\0", "10000000aaaa0001\0"):
        write(identity, text)
        names.append(board.device_name())
    assert names[0] == names[2] != names[1]


def test_the_name_ignores_addresses_that_change(write):
    before = board.device_name()
    write("sys/class/net/docker0/address", "02:42:00:00:00:01")
    write("sys/class/net/wlan0/device", "")
    write("sys/class/net/wlan0/addr_assign_type", "1")
    write("sys/class/net/wlan0/address", "06:00:00:00:00:01")
    assert board.device_name() == before


def test_the_name_is_safe_in_a_topic(monkeypatch):
    monkeypatch.setattr(board.socket, "gethostname", lambda: "Van #1/+.example.org")
    assert re.fullmatch("van-1-[0-9a-f]{8}", board.device_name())


def test_what_a_machine_cannot_tell_is_none(write):
    assert (board.temperature(), board.throttling()) == (None, None)


def test_temperature_and_throttling(write):
    write("sys/class/thermal/thermal_zone0/temp", "61835\n")
    assert board.temperature() == 61.8
    write("sys/devices/platform/soc/soc:firmware/get_throttled", "10004\n")
    assert board.throttling() == ["throttled", "undervoltage_since_boot"]


def test_a_dip_that_the_kernel_shows_only_briefly_is_remembered(write):
    write("sys/class/hwmon/hwmon1/name", "rpi_volt\n")
    seen = []
    for alarm in "010":
        write("sys/class/hwmon/hwmon1/in0_lcrit_alarm", alarm + "\n")
        seen.append(board.throttling())
    assert seen == [[], ["undervoltage", "undervoltage_since_boot"], ["undervoltage_since_boot"]]


@pytest.mark.parametrize(("state", "synced"), [(0, True), (1, True), (5, False), (-1, False)])
def test_the_clock_is_synced_by_the_kernel_or_by_timesyncd(write, monkeypatch, state, synced):
    monkeypatch.setattr(board, "_kernel_clock_state", lambda: state)
    assert board.clock_synced() is synced
    write("run/systemd/timesync/synchronized", "")
    assert board.clock_synced()
