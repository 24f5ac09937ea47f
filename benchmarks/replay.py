"""`headpose replay` beside a script that only decodes the same video.

    python benchmarks/replay.py CLIP [--minutes 60]

The clip is fitted to 640×480 at 30 fps, encoded as H.264 and repeated. It needs ffmpeg.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from support.processes import measure

DECODE = "import cv2, sys\nvideo = cv2.VideoCapture(sys.argv[1])\nwhile video.read()[0]: pass"
FIT = "scale=640:480:force_original_aspect_ratio=increase,crop=640:480,setsar=1,fps=30"


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        short, long, report = (Path(folder, name) for name in ("a.mp4", "b.mp4", "a.html"))
        ffmpeg("-i", arguments.clip, "-an", "-vf", FIT, "-pix_fmt", "yuv420p", short)
        ffmpeg("-stream_loop", -1, "-i", short, "-t", 60 * arguments.minutes, "-c", "copy", long)
        replay = [sys.executable, "-m", "headpose_edge", "replay", "--profile", "vehicle"]
        environment = os.environ | {"XDG_CACHE_HOME": folder}
        measure([*replay, short], env=environment)  # builds the kernels, if need be
        decoding = measure([sys.executable, "-c", DECODE, long])
        print("| Job | Time | Ratio | CPU | Ratio | Peak |\n|---|---|---|---|---|---|")
        for name in ("Decoding alone", "Replay with a report", "The same again"):
            is_replay = name != "Decoding alone"
            command = [*replay, long, "--report", report]
            usage = measure(command, env=environment) if is_replay else decoding
            print(
                f"| {name} | {usage.seconds:.1f} s | {usage.seconds / decoding.seconds:.2f} "
                f"| {usage.cpu_seconds:.1f} s | {usage.cpu_seconds / decoding.cpu_seconds:.2f} "
                f"| {usage.peak_mib:.0f} MiB |",
                flush=True,
            )
        print(f"\nThe report has {report.stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
