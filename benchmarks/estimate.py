"""`headpose estimate` as a whole process, beside a MediaPipe script that does the same job.

    python benchmarks/estimate.py DATA [--peer PYTHON]

Each figure is the best of three runs, so the kernels have been built.
"""

import argparse
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import cv2

import peer
from support.processes import measure

OURS = [sys.executable, "-m", "headpose_edge"]


def best(command, lines=""):
    return min(measure(command, input=lines) for _ in range(3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    peer.add_peer_option(parser)
    arguments = parser.parse_args()
    theirs = [peer.peer_python(arguments), peer.__file__, "100"]
    photos = sorted(arguments.data.resolve().glob("pointing04/Person1[1-5]/*.jpg"))
    print("| Job | Ours | MediaPipe | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.jpg")
        cv2.imwrite(str(large), cv2.resize(cv2.imread(str(photos[90])), (4000, 3000)))
        for name, paths in (
            ("One 384×288 picture", photos[90:91]),
            ("10,000 of them", list(islice(cycle(photos), 10_000))),
            ("100 pictures of 12 megapixels", [large] * 100),
        ):
            ours = best([*OURS, "estimate", *paths])
            other = best(theirs, "".join(f"{path}\n" for path in paths))
            cells = [f"{each.seconds:.2f} s, {each.peak_mib:.0f} MiB" for each in (ours, other)]
            print(
                f"| {name} | {' | '.join(cells)} | {other.seconds / ours.seconds:.1f}× |",
                flush=True,
            )
    seconds, *_ = best([Path(sys.executable).with_name("headpose"), "--help"])
    print(f"| `headpose --help` | {seconds:.2f} s | | |")


if __name__ == "__main__":
    main()
