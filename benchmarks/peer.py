"""MediaPipe Face Mesh 0.10.21, the peer of the benchmarks, in an environment of its own.

That is the last release with the Face Mesh solution, and its environment needs python3.11.
Run there as a script, it reads picture paths and prints each one's landmarks as a JSON line.
"""

import json
import subprocess
import sys
from pathlib import Path

import cv2


def add_peer_option(parser):
    parser.add_argument("--peer", type=Path, help="a Python that has mediapipe 0.10.21")


def peer_python(arguments):
    """The environment is made on first use."""
    if arguments.peer:
        return arguments.peer
    folder = Path(__file__).parent.parent / ".venv-mediapipe"
    if not (folder / "ready").exists():
        subprocess.run(["python3.11", "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "mediapipe==0.10.21"], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def face_mesh(faces, stream):
    """A function from a BGR frame to its faces' landmarks."""
    import mediapipe

    mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=not stream, max_num_faces=faces)
    return lambda frame: (
        mesh.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).multi_face_landmarks or []
    )


if __name__ == "__main__":
    find, every = face_mesh(1, stream=False), int(sys.argv[1])
    for line in sys.stdin:
        picture = cv2.imread(line.rstrip("\n"))
        height, width = picture.shape[:2]
        points = [point for face in find(picture) for point in face.landmark[::every]]
        print(json.dumps([(p.x * width, p.y * height, p.z * width) for p in points]), flush=True)
