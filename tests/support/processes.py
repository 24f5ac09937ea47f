"""What a process costs, for benchmarks and tests alike. Linux only."""

import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    output: str


def measure(command, **options):
    """Run a command to its end. The figures include the processes that it started."""
    # A child of this process would count our memory as its own, so GNU time stands between.
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["time", "--format=%U %S %M", f"--output={report.name}", *map(str, command)]
        began = time.perf_counter()
        done = subprocess.run(timed, capture_output=True, text=True, **options)
        seconds = time.perf_counter() - began
        assert done.returncode == 0, done.stderr
        user, system, kib = map(float, report.read().split())
    return Usage(seconds, user + system, kib / 1024, done.stdout)


def cpu_seconds(pid):
    """Of a running process's living threads, to the nanosecond."""
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def wake_ups(pid):
    threads = psutil.Process(pid).threads()
    return sum(psutil.Process(thread.id).num_ctx_switches().voluntary for thread in threads)


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
