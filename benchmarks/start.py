"""The time and peak memory of a start, beside a Python that only reads the picture with OpenCV.

    python benchmarks/start.py PICTURE CLIP [--python PYTHON]

PYTHON belongs to the install to measure; the default is this one. The commands take turns, and
each figure is the median of its runs. The first run builds the kernels if there is no build.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np

from support.processes import measure

RUNS = 9
READER = "import sys, numpy, cv2; cv2.imread(sys.argv[1])"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    headpose = [arguments.python, "-m", "headpose_edge"]
    estimate = [*headpose, "estimate", arguments.picture]
    commands = {
        "numpy and OpenCV alone": [arguments.python, "-c", READER, arguments.picture],
        "`estimate`": estimate,
        "`estimate` under the JIT": ["env", "HEADPOSE_JIT=1", *estimate],
        "`run --fast`": [*headpose, "run", "--fast", "--source", arguments.clip],
    }
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the peer gets what `headpose` sets for itself
    runs = {"The first `estimate`": [measure(estimate)]} | {name: [] for name in commands}
    for _ in range(RUNS):
        for name, command in commands.items():
            runs[name].append(measure(command))
    medians = {name: np.median([run[:3] for run in each], axis=0) for name, each in runs.items()}
    peer = medians[next(iter(commands))][0]
    print("| Command | Wall | Times the peer's | CPU | Peak memory |\n|---|---|---|---|---|")
    for name, (seconds, cpu, mib) in medians.items():
        print(f"| {name} | {seconds:.2f} s | {seconds / peer:.1f} | {cpu:.2f} s | {mib:.0f} MiB |")


if __name__ == "__main__":
    main()
