"""`headpose ARGUMENTS` on a fake Pi camera that costs next to nothing, for service.py.

It lends the grey frames of the file $FRAMES, each at a whole multiple of 1/30 s on the monotonic
clock.
"""

import contextlib
import os
import sys
import time

import numpy as np

from headpose_edge import cli
from support import fake_picamera2

FPS = 30


def main():
    frames = np.asarray(np.load(os.environ["FRAMES"], mmap_mode="r"))
    there_and_back = [*frames, *frames[-2:0:-1]]
    shown = 0

    def capture(camera, wait):
        nonlocal shown
        time.sleep(-time.monotonic() % (1 / FPS))
        shown += 1
        return contextlib.nullcontext(there_and_back[shown % len(there_and_back)])

    fake_picamera2.Picamera2.captured_request = capture
    sys.modules["picamera2"] = fake_picamera2.Hardware().module()
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
