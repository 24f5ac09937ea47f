"""An aarch64 Python under user-mode QEMU. Building kernels in it needs gcc-aarch64-linux-gnu."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run_on_arm64(folder, cpu, *arguments, checkout=ROOT, qemu_options=(), **options):
    """`folder` keeps that Python (600 MB) between runs."""
    folder = folder.resolve()
    qemu = folder / "qemu-aarch64"
    if not qemu.exists():
        folder.mkdir(parents=True, exist_ok=True)
        build = ROOT / "tests/guest/build_arm64.sh"
        subprocess.run(["bash", build, folder, sys.executable], check=True)
    environment = {
        "CC": "aarch64-linux-gnu-gcc",
        "NUMBA_CACHE_DIR": str(folder / "cache"),
        "NUMBA_CPU_NAME": cpu,  # LLVM would read this machine's /proc/cpuinfo
        "NUMBA_CPU_FEATURES": "",
        "PYTHONPATH": f"{folder / 'wheels'}:{checkout.resolve() / 'edge'}",
    }
    python = folder / "root/usr/bin/python3.11"
    emulator = [qemu, "-cpu", cpu, "-L", folder / "root"]
    environment = os.environ | environment
    # An emulated process cannot start another, so a first run could not build by itself.
    if (checkout / "edge/headpose_edge/kernels").exists():
        build = [*emulator, python, "-m", "headpose_edge.kernels"]
        subprocess.run(build, env=environment, stdout=sys.stderr, check=True)
    command = [*emulator, *qemu_options, python, *arguments]
    return subprocess.run(command, env=environment, check=True, **options)
