"""Does the service start, publish and own up, whichever bit of a state file has flipped?

    python benchmarks/bit_flips.py [--flips 2000]

For each flip, the real service runs on a copy of the state, with scripted frames and a real
Mosquitto. It must publish poses and a new alert, send no altered event, and count each lost one.
"""

import argparse
import json
import logging
import tempfile
from pathlib import Path

from support.bit_flips import Trial
from support.broker import Mosquitto


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flips", type=int, default=2000, help="in each file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", metavar="NAME", help="one of the files")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder), "set_tcp_nodelay true") as broker,
    ):
        trial = Trial(Path(folder), broker)
        for file in trial.files():
            if arguments.only in (None, file.name):
                outcomes = trial.flip_bits(file, arguments.flips, arguments.seed)
                print(json.dumps({"file": file.name, **outcomes}), flush=True)


if __name__ == "__main__":
    main()
