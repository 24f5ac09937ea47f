"""Install, run, break and uninstall the service in a Debian guest that stands in for a Pi.

    sudo .venv/bin/python tests/guest/run.py FOLDER [--suite bookworm] [--quick] [--steps STEP...]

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
from guest_service import POSES, ROOT
from machine import HERE, Machine
from trial import STEPS, Trial

INSTALLED = "README.md pyproject.toml install.sh edge trainer systemd firmware_config docs"
FRAMES_A_POSE = 8
RELEASED = "bb0b9bf"  # the version that is upgraded


def pack(archive):
    """The checkout, the released version, and the camera's frames."""

    def without_caches(member):
        return None if "__pycache__" in member.name else member

    with tarfile.open(archive, "w") as tar:
        for name in [*INSTALLED.split(), "tests/guest/inside"]:
            tar.add(ROOT / name, f"checkout/{name}", filter=without_caches)
        released = ["git", "-C", ROOT, "archive", RELEASED, *INSTALLED.split()]
        add(tar, "released.tar", subprocess.check_output(released))
        for place, pose in enumerate(POSES):
            face = cv2.imread(str(ROOT / f"tests/fixtures/faces/{pose}.png"))
            for number in range(place * FRAMES_A_POSE, (place + 1) * FRAMES_A_POSE):
                # Neighbours differ, or the camera would count as frozen.
                frame = cv2.resize(face, (640, 480 + number % 2))[:480]
                add(tar, f"frames/{number}.jpg", cv2.imencode(".jpg", frame)[1].tobytes())


def add(tar, name, data):
    member = tarfile.TarInfo(name)
    member.size = len(data)
    tar.addfile(member, io.BytesIO(data))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--suite", choices=["trixie", "bookworm"], default="trixie")
    parser.add_argument("--cuts", type=int, default=2, help="power cuts with a writable root")
    parser.add_argument("--quick", action="store_true", help="compile nothing under emulation")
    parser.add_argument(
        "--steps", nargs="+", choices=STEPS, metavar="STEP", help="only these, on the last disk"
    )
    arguments = parser.parse_args()
    folder = arguments.folder.resolve() / arguments.suite
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "disk.img").exists():
        build = ["bash", HERE / "build_disk.sh", folder, arguments.suite, sys.executable]
        subprocess.run(["unshare", "--mount", *build], check=True)
    pack(folder / "files.tar")

    machine = Machine(folder)
    steps = arguments.steps or STEPS
    if steps[0] == "install":
        machine.renew_disks()
    trial = Trial(machine, arguments.suite == "trixie", arguments.cuts, arguments.quick)
    try:
        for step in steps:
            print(f"{step}: {getattr(trial, step)()}", flush=True)
    except AssertionError:
        if machine.process:
            print(machine.attempt("journalctl -u headpose -n 60 --no-pager")[1], file=sys.stderr)
        raise
    finally:
        machine.cut_power()


if __name__ == "__main__":
    main()
