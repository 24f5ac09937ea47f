"""MediaPipe's errors on the pictures of accuracy.py.

    python benchmarks/peer_accuracy.py DATA [--peer PYTHON]

Face Mesh gives landmarks, not angles. Its pose here is the rotation that best fits them to their
mean shape, which is learned from `train` rows and so shares the labels' idea of straight ahead.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

import peer
from accuracy import heading, row, split_of
from conditions import as_they_are, pasted
from headpose_edge import Face
from headpose_edge.vision.rotation import to_angles, to_matrix


def shapes(python, cases):
    """Each photo with its landmarks, centred and in our axes, or with None."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([python, peer.__file__, "1"], text=True, **pipes) as worker,
    ):
        for photo, picture in cases:
            cv2.imwrite(f"{folder}/picture.bmp", picture)
            print(f"{folder}/picture.bmp", file=worker.stdin, flush=True)
            points = np.array(json.loads(worker.stdout.readline()))
            if len(points):
                points = (points - points.mean(axis=0)) * (1, -1, -1)
            yield photo, points / np.linalg.norm(points) if len(points) else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    peer.add_peer_option(parser)
    arguments = parser.parse_args()
    data, python = arguments.data, peer.peer_python(arguments)
    training = pasted(
        split_of(data, "fairface", "train")[::40], sorted((data / "backgrounds/train").iterdir())
    )
    mean_shape = sum(
        shape @ to_matrix(photo.yaw, photo.pitch, photo.roll)
        for photo, shape in shapes(python, training)
        if shape is not None and abs(photo.yaw) < 45
    )

    def as_face(shape):
        angles = to_angles(Rotation.align_vectors(shape, mean_shape)[0].as_matrix())
        return Face((0, 0, 0, 0), *angles, "", 1.0, 1)

    backgrounds = sorted((data / "backgrounds/test").iterdir())
    heading("Set")
    for name, cases in (
        ("FairFace test, whole heads", as_they_are(split_of(data, "heads", "test"))),
        ("Pointing'04 test", as_they_are(split_of(data, "pointing04", "test"))),
        ("London", as_they_are(split_of(data, "london", "test"))),
        ("FairFace test, pasted", pasted(split_of(data, "fairface", "test"), backgrounds)),
    ):
        found = shapes(python, cases)
        row(name, [(photo, None if s is None else as_face(s), 0) for photo, s in found])


if __name__ == "__main__":
    main()
