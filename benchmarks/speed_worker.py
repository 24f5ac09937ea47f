"""One side of speed.py. For each line read, it prints every frame's milliseconds and face count."""

import sys
import time

import cv2
import numpy as np

from peer import face_mesh


def ours(model, stream):
    from headpose_edge import Estimator, Tracker

    if stream:
        tracker = Tracker(model)
        return lambda frame, number: tracker.update(frame, number / 30)
    estimator = Estimator(model)
    return lambda frame, number: estimator.estimate(frame)


def theirs(faces, stream):
    find = face_mesh(faces, stream)
    return lambda frame, number: find(frame)


def main():
    path, mode, faces, model = sys.argv[1:]
    cv2.setNumThreads(1)
    frames, stream = np.load(path), mode == "stream"
    for _ in sys.stdin:
        step = theirs(int(faces), stream) if model == "mediapipe" else ours(model, stream)
        step(np.zeros_like(frames[0, :64, :64]), -1)  # MediaPipe sets up on its first frame
        results = []
        for number, stored in enumerate(frames):
            frame = stored.copy()  # as fresh in the cache as a decoder leaves it
            start = time.process_time()
            count = len(step(frame, number))
            results += [1000 * (time.process_time() - start), count]
        print(*results, flush=True)


if __name__ == "__main__":
    main()
