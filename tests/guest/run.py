"""Install, run, break and uninstall the service in a Debian guest that stands in for a Pi.

    sudo .venv/bin/python tests/guest/run.py FOLDER [--suite bookworm] [--cuts N] [--until STEP]

It needs x86-64 Linux with debootstrap and qemu-system-x86. FOLDER keeps the guest's disk (5 GB)
between runs; empty it when the dependencies change.
"""

import argparse
import io
import subprocess
import sys
import tarfile
from pathlib import Path

import cv2
from machine import HERE, Machine
from trial import POSES, ROOT, STEPS, Trial

INSTALLED = "README.md pyproject.toml install.sh edge trainer systemd firmware_config docs"
FRAMES_A_POSE = 8


def pack(archive):
    """The checkout, and the camera's frames."""

    def without_caches(member):
        return None if "__pycache__" in member.name else member

    with tarfile.open(archive, "w") as tar:
        for name in [*INSTALLED.split(), "tests/guest/inside"]:
            tar.add(ROOT / name, f"checkout/{name}", filter=without_caches)
        for place, pose in enumerate(POSES):
            face = cv2.imread(str(ROOT / f"tests/fixtures/faces/{pose}.png"))
            jpeg = cv2.imencode(".jpg", cv2.resize(face, (640, 480)))[1].tobytes()
            for number in range(place * FRAMES_A_POSE, (place + 1) * FRAMES_A_POSE):
                member = tarfile.TarInfo(f"frames/{number}.jpg")
                member.size = len(jpeg)
                tar.addfile(member, io.BytesIO(jpeg))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--suite", choices=["trixie", "bookworm"], default="trixie")
    parser.add_argument("--cuts", type=int, default=2, help="power cuts with a writable root")
    parser.add_argument("--until", choices=STEPS, default=STEPS[-1], help="the last step")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve() / arguments.suite
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "disk.img").exists():
        build = ["bash", HERE / "build_disk.sh", folder, arguments.suite, sys.executable]
        subprocess.run(["unshare", "--mount", *build], check=True)
    pack(folder / "files.tar")

    machine = Machine(folder)
    machine.renew_disks()
    trial = Trial(machine, has_picamera=arguments.suite == "trixie", cuts=arguments.cuts)
    try:
        for step in STEPS[: STEPS.index(arguments.until) + 1]:
            print(f"{step}: {getattr(trial, step)()}", flush=True)
    except AssertionError:
        if machine.process:
            print(machine.attempt("journalctl -u headpose -n 60 --no-pager")[1], file=sys.stderr)
        raise
    finally:
        machine.cut_power()


if __name__ == "__main__":
    main()
