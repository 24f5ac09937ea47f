"""Time and memory of `headpose-train`, on a usual data set and on ten times that.

    python benchmarks/trainer.py DATA [--photos 2000 20000] [--only WORD...]

The photos are FairFace's. Each command is a new process with compiled kernels, and its peer is a
process that only decodes the same pictures with OpenCV; `--help`'s peer is an empty Python.
"""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

from support.processes import measure

TRAINER = [sys.executable, "-c", "import sys, headpose_trainer.cli as c; sys.exit(c.main())"]
DECODER = """
import csv, sys, cv2
for row in csv.DictReader(open(sys.argv[1])):
    cv2.imread(row["file"], cv2.IMREAD_GRAYSCALE)
"""
COMMANDS = [
    "train --method mblbp -o model",
    "train --method bprl -o model",
    "train --method refined --init default -o model",
    "evaluate --method mblbp",
    "evaluate --model default",
    "evaluate --model default --report report.html",
]
WARM_UP_PHOTOS = 50


def write_manifest(data, count, folder):
    source = (data / "fairface").resolve()
    with (source / "model-labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"][:count]
    path = folder / f"{count}.csv"
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"file": source / row["file"]} for row in rows)
    return path


def print_row(name, photos, figures, peer):
    wall, cpu, mib, _ = figures
    cells = [f"`{name}`", photos, f"{wall:.2f} s", f"{cpu:.2f} s", f"{cpu / peer.cpu_seconds:.1f}"]
    print(f"| {' | '.join(cells)} | {mib:,.0f} MiB |", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", nargs="+", type=int, default=[2000, 20_000])
    parser.add_argument(
        "--only", nargs="+", default=[""], help="the commands with any of these words"
    )
    arguments = parser.parse_args()
    print("| Command | Photos | Wall | CPU | CPU, times the peer's | Peak memory |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        empty, help_ = (
            min(measure(command, cwd=folder) for _ in range(5))
            for command in ([sys.executable, "-c", ""], [*TRAINER, "train", "--help"])
        )
        print_row("train --help", "", help_, empty)
        few = write_manifest(arguments.data, WARM_UP_PHOTOS, folder)
        manifests = {n: write_manifest(arguments.data, n, folder) for n in arguments.photos}
        peers = {
            count: measure([sys.executable, "-c", DECODER, manifest], cwd=folder)
            for count, manifest in manifests.items()
        }
        for command in (each for each in COMMANDS if any(word in each for word in arguments.only)):
            words = [*TRAINER, *command.split()]
            measure(
                [*words, few, *(["--samples", "256"] if "--method" in words else [])], cwd=folder
            )
            for count, manifest in manifests.items():
                print_row(
                    command, f"{count:,}", measure([*words, manifest], cwd=folder), peers[count]
                )


if __name__ == "__main__":
    main()
