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
    """What slows a Pi now, such as "undervoltage", then the same with "_since_boot"."""
    for pattern in ("*firmware/get_throttled", "*/*firmware/get_throttled"):
        for file in (ROOT / "sys/devices/platform").glob(pattern):
            if text := _read(file):
                return _throttling_names(int(text, 16))
    # Kernels without that file still report the supply voltage.
    for monitor in (ROOT / "sys/class/hwmon").glob("*"):
        if _read(monitor / "name") == "rpi_volt":
            return ["undervoltage"] if _read(monitor / "in0_lcrit_alarm") == "1" else []
    return None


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
