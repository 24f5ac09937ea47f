"""Show that every stage gives the same integer scores on emulated aarch64 as on this x86-64.

    python tests/guest/arm64.py FOLDER [MODEL...]

The bundled models and a small run-length forest always take part. Both sides run built kernels,
so it needs gcc-aarch64-linux-gnu. FOLDER keeps the arm64 Python (600 MB) between runs.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import msgpack
import numpy as np

from headpose_edge.model.format import BUNDLED, load_model, seal
from support.emulated import run_on_arm64

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PICTURES = 200
PROCESSORS = ("cortex-a72", "cortex-a76")  # a Pi 4's, and a Pi 5's with its dot products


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


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*")
    arguments = parser.parse_args()
    folder, models = arguments.folder.resolve(), [*BUNDLED, *arguments.models]
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        models.append(write_bprl_model(scratch / "bprl.msgpack"))
        sides = {stage.side for name in models for stage in load_model(name).stages.values()}
        inputs = {str(side): pictures(side) for side in sides}
        np.savez(scratch / "inputs.npz", scene=pictures(64), **inputs)
        worker = HERE / "inside/scores.py", scratch, *models
        subprocess.run([sys.executable, *worker], check=True)
        here, differing = np.load(scratch / "x86_64.npz"), 0
        for name in here:
            assert len(np.unique(here[name])) > 10, f"{name} is too even to prove anything"
        for processor in PROCESSORS:
            run_on_arm64(folder, processor, *worker)
            there = np.load(scratch / "aarch64.npz")
            assert here.files == there.files
            for name in here:
                is_equal = np.array_equal(here[name], there[name])
                differing += not is_equal
                verdict = "equal" if is_equal else "DIFFER"
                print(f"{processor} {verdict:6} {here[name].size:9,} integers  {name}")
    return int(bool(differing))


if __name__ == "__main__":
    sys.exit(main())
