"""Show that every stage gives the same integer scores on emulated aarch64 as on this x86-64.

    python tests/guest/arm64.py FOLDER [MODEL...] [--cpu cortex-a76]

The bundled models and a small run-length forest always take part. It also counts the vector
instructions in each aarch64 kernel. FOLDER keeps the arm64 Python (600 MB) between runs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import msgpack
import numpy as np

from headpose_edge.model.format import BUNDLED, load_model, seal

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PICTURES = 200


def pictures(side):
    """Faces under random poses and light, then noise and the extremes that could overflow."""
    random = np.random.default_rng(side)
    files = sorted((ROOT / "tests/fixtures/faces").glob("*.png"))
    faces = [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in files]
    made = []
    for index in range(PICTURES - 20):
        face = faces[index % len(faces)]
        middle = np.array(face.shape[::-1]) / 2
        zoom = side / len(face) * random.uniform(0.8, 2)
        move = cv2.getRotationMatrix2D(middle, random.uniform(-25, 25), zoom)
        move[:, 2] += side / 2 - middle
        moved = cv2.warpAffine(face, move, (side, side), borderMode=cv2.BORDER_REPLICATE)
        made.append(moved * random.uniform(0.2, 1.5) + random.normal(0, 3, moved.shape))
    made += [random.integers(0, 256, (side, side)) for _ in range(12)]
    for period in range(1, 7):
        made.append((np.indices((side, side)) // period).sum(axis=0) % 2 * 255)
    made += [np.zeros((side, side)), np.full((side, side), 255)]
    return np.clip(made, 0, 255).astype(np.uint8)


def write_bprl_model(path):
    """No bundled model has this kind of pose stage."""
    document = msgpack.unpackb(BUNDLED["default"].read_bytes())
    stored = ROOT / "tests/edge/model/stored/bprl-stage-v1.msgpack"
    document["stages"]["pose"] = msgpack.unpackb(stored.read_bytes())
    path.write_bytes(seal(msgpack.packb(document)))
    return path


def score(python, environment, scratch, name, models):
    """Both sides compile afresh: numba cannot show the code of a cached kernel."""
    environment = {**os.environ, **environment, "NUMBA_CACHE_DIR": str(scratch / name)}
    command = [*python, HERE / "inside/scores.py", scratch, name, *models]
    subprocess.run(command, env=environment, check=True)
    return np.load(scratch / f"{name}.npz"), json.loads((scratch / f"{name}.json").read_text())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--cpu", default="cortex-a72", help="a Pi 4's, by default")
    arguments = parser.parse_args()
    folder, models = arguments.folder.resolve(), [*BUNDLED, *arguments.models]
    qemu = folder / "qemu-aarch64-static"
    if not qemu.exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["bash", HERE / "build_arm64.sh", folder, sys.executable], check=True)
    emulated = [qemu, "-cpu", arguments.cpu, "-L", folder / "root"]
    emulated.append(folder / "root/usr/bin/python3.11")
    environment = {
        "PYTHONPATH": f"{folder / 'wheels'}:{ROOT / 'edge'}",
        "NUMBA_CPU_NAME": arguments.cpu,  # LLVM would read this machine's /proc/cpuinfo
        "NUMBA_CPU_FEATURES": "",
    }

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        models.append(write_bprl_model(scratch / "bprl.msgpack"))
        sides = {stage.side for name in models for stage in load_model(name).stages.values()}
        inputs = {str(side): pictures(side) for side in sides}
        np.savez(scratch / "inputs.npz", scene=pictures(64), **inputs)
        here, native = score([sys.executable], {}, scratch, "native", models)
        for name in here:
            assert len(np.unique(here[name])) > 10, f"{name} is too even to prove anything"
        there, report = score(emulated, environment, scratch, "emulated", models)
        assert (native["machine"], report["machine"]) == ("x86_64", "aarch64")
        assert here.files == there.files
        differing = [name for name in here if not np.array_equal(here[name], there[name])]
        for name in here:
            verdict = "DIFFER" if name in differing else "equal"
            print(f"{verdict:6} {here[name].size:9,} integers  {name}")

    print(f"\n{'kernel on ' + arguments.cpu:36} instructions  vector  floating")
    for name, (total, vector, floating) in report["kernels"].items():
        print(f"{name:36} {total:12} {vector:7} {floating:9}")
    return int(bool(differing))


if __name__ == "__main__":
    sys.exit(main())
