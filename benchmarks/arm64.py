"""aarch64 instructions for a frame, counted under emulation, and an estimate of its time.

    python benchmarks/arm64.py DATA FOLDER [--before CHECKOUT]

The count covers all of `Tracker.update`, Python included, on grey 640x480 frames with sensor noise.
llvm-mca gives the cycles of each hot block as if it were a loop, and the other instructions count
one each. It knows no cache misses or wrong branches, so a real board will be slower.

It needs x86-64 Debian Bookworm with gcc, gcc-aarch64-linux-gnu, llvm-19 and the libraries of
qemu-user. FOLDER keeps the arm64 Python between runs.
"""

import argparse
import re
import subprocess
import tempfile
from itertools import product
from pathlib import Path

from service import save_frames
from support.emulated import run_on_arm64

HERE = Path(__file__).resolve().parent
SCENES = {"Tracking": ("look-around.mp4", 130), "An empty stream": ("no-face.mp4", 70)}
# The boards that run each emulated core's instructions, with llvm-mca's model and their gigahertz.
# LLVM's model of the A76 is an older core's; the Neoverse N1 is the same design.
BOARDS = {
    "cortex-a72": {"Zero 2 W": ("cortex-a53", 1.0), "Pi 4": ("cortex-a72", 1.5)},
    "cortex-a76": {"Pi 5": ("neoverse-n1", 2.4)},
}
HOT = 0.001  # of all instructions
ITERATIONS = 50


def count_blocks(folder, core, checkout, scratch):
    """For each scene: faces a frame, and each block's code with its runs a frame."""
    done = run_on_arm64(
        folder,
        core,
        HERE / "arm64_worker.py",
        *(scratch / f"{clip}.npy" for clip, _ in SCENES.values()),
        checkout=checkout,
        qemu_options=["-plugin", scratch / "blocks.so"],
        capture_output=True,
        text=True,
    )
    for line, log in zip(done.stdout.splitlines(), done.stderr.split("end\n"), strict=False):
        frames, faces = map(int, line.split())
        blocks = re.findall(r"^(\d+) \d+ (\w+)$", log, re.MULTILINE)
        yield faces / frames, [(bytes.fromhex(code), int(runs) / frames) for runs, code in blocks]


def count_instructions(blocks):
    return sum(len(code) // 4 * runs for code, runs in blocks)


def disassemble(code):
    command = ["llvm-mc-19", "--disassemble", "--triple=aarch64", "--mattr=+all"]
    text = subprocess.check_output(command, input=" ".join(map(hex, code)), text=True)
    return re.sub(r"^\t(\.text|blr?\t).*\n", "", text, flags=re.MULTILINE)  # calls are not modelled


def estimate_milliseconds(blocks, cpu, gigahertz):
    total = count_instructions(blocks)
    hot = [block for block in blocks if count_instructions([block]) > HOT * total]
    regions = "".join(
        f"# LLVM-MCA-BEGIN\n{disassemble(code)}nop\n# LLVM-MCA-END\n" for code, _ in hot
    )
    command = ["llvm-mca-19", "--mtriple=aarch64", f"--mcpu={cpu}", f"--iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input=regions, text=True)
    each = re.findall(r"Total Cycles: +(\d+)", report)
    cycles = sum(int(n) / ITERATIONS * runs for n, (_, runs) in zip(each, hot, strict=True))
    return (cycles + total - count_instructions(hot)) / gigahertz / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    arguments = parser.parse_args()
    checkouts = {"now": HERE.parent} | ({"before": arguments.before} if arguments.before else {})
    print(f"| Scene | Board | Version | Faces | Instructions | Estimate |\n{'|---' * 6}|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        plugin = ["cc", "-O2", "-shared", "-fPIC", HERE / "arm64_blocks.c"]
        subprocess.run([*plugin, "-o", scratch / "blocks.so"], check=True)
        for clip, count in SCENES.values():
            save_frames(arguments.data / "clips" / clip, scratch / f"{clip}.npy", count)
        for (version, checkout), core in product(checkouts.items(), BOARDS):
            counts = count_blocks(arguments.folder, core, checkout, scratch)
            for scene, (faces, blocks) in zip(SCENES, counts, strict=True):
                millions = count_instructions(blocks) / 1e6
                for board, processor in BOARDS[core].items():
                    cells = f"{millions:.2f} M | {estimate_milliseconds(blocks, *processor):.2f} ms"
                    print(f"| {scene} | {board} | {version} | {faces:.2f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
