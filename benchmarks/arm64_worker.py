"""Runs under emulation for arm64.py: tracks each file of frames, between two marks."""

import os
import sys

import numpy as np

from headpose_edge import Tracker

SETTLING = 10

for file in sys.argv[1:]:
    tracker, frames, found = Tracker(), list(np.load(file)), 0
    for number, frame in enumerate(frames[:SETTLING]):
        tracker.update(frame, number / 30)
    os.getppid()
    for number, frame in enumerate(frames[SETTLING:], SETTLING):
        found += len(tracker.update(frame, number / 30))
    os.getppid()
    print(len(frames) - SETTLING, found)
