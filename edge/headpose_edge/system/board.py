"""Facts about the board, from the kernel. What a machine cannot tell is None."""

import ctypes
import hashlib
import re
import socket
import sys
import uuid
from functools import cache
from pathlib import Path

ROOT = Path("/")

_THROTTLING_BITS = ("undervoltage", "frequency_capped", "throttled", "soft_temperature_limit")
_SINCE_BOOT_SHIFT = 16
_TIME_ERROR = 5  # what adjtimex returns while nothing disciplines the clock

_dipped: set[Path] = set()  # the alarms that this process has seen raised


def device_name() -> str:
    """The host name and eight digits that differ between boards cloned from one card."""
    host = re.sub(r"[^a-z0-9_-]+", "-", socket.gethostname().split(".")[0].lower()).strip("-")
    identity = (
        _read("sys/firmware/devicetree/base/serial-number").lstrip("0")
        or _built_in_address()
        or _read("etc/machine-id")
    )
    return f"{host or 'headpose'}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


@cache
def boot_id() -> str:
    """The same for every process until the board restarts."""
    return (_read("proc/sys/kernel/random/boot_id") or uuid.uuid4().hex)[:8]


def clock_synced() -> bool:
    """Whether a time service has set the wall clock. Most boards boot with a stale one."""
    if (ROOT / "run/systemd/timesync/synchronized").exists():
        return True
    return sys.platform == "linux" and 0 <= _kernel_clock_state() < _TIME_ERROR


def temperature() -> float | None:
    """The processor's temperature in °C."""
    millidegrees = _read("sys/class/thermal/thermal_zone0/temp")
    return round(int(millidegrees) / 1000, 1) if millidegrees else None


def throttling() -> list[str] | None:
    """What slows a Pi now, such as "undervoltage", then the same with "_since_boot".

    Call it each second: current kernels show only the supply's dips, and only for 2 s.
    """
    if (flags_file := _flags_file(ROOT)) and (text := _read(flags_file)):
        return _throttling_names(int(text, 16))
    if not (alarm_file := _alarm_file()):
        return None
    is_low = _read(alarm_file) == "1"
    if is_low:
        _dipped.add(alarm_file)
    return _throttling_names(is_low | (alarm_file in _dipped) << _SINCE_BOOT_SHIFT)


def firmware_throttling() -> list[str] | None:
    """The same from the firmware, which forgets nothing. The service's sandbox may not ask it."""
    import subprocess

    try:
        done = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    flags = re.match(rb"throttled=(0x[0-9a-fA-F]+)", done.stdout)
    return _throttling_names(int(flags[1], 16)) if flags else None


def _alarm_file() -> Path | None:
    """Looked for each time, as its driver may load after we start."""
    monitors = (ROOT / "sys/class/hwmon").glob("*")
    alarms = (each / "in0_lcrit_alarm" for each in monitors if _read(each / "name") == "rpi_volt")
    return next(alarms, None)


@cache
def _flags_file(root: Path) -> Path | None:
    patterns = ("*firmware/get_throttled", "*/*firmware/get_throttled")
    files = (file for each in patterns for file in (root / "sys/devices/platform").glob(each))
    return next(files, None)


def _throttling_names(flags: int) -> list[str]:
    return [
        name + suffix
        for shift, suffix in ((0, ""), (_SINCE_BOOT_SHIFT, "_since_boot"))
        for bit, name in enumerate(_THROTTLING_BITS)
        if flags >> (shift + bit) & 1
    ]


def _built_in_address() -> str:
    """The factory address of the first real network adapter."""
    for adapter in sorted((ROOT / "sys/class/net").glob("*")):
        if (adapter / "device").exists() and _read(adapter / "addr_assign_type") == "0":
            return _read(adapter / "address")
    return ""


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _kernel_clock_state() -> int:
    # A zeroed `struct timex` asks without changing anything.
    return _libc().adjtimex(ctypes.create_string_buffer(512))


def _read(path: Path | str) -> str:
    try:
        return (ROOT / path).read_text().strip("\0 \n")
    except OSError:
        return ""
