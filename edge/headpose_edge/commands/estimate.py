"""`headpose estimate`: a JSON line for each picture."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .options import add_settings, read_settings

if TYPE_CHECKING:
    import numpy as np

    from ..face import Face


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="pictures, or folders of them")
    parser.add_argument(
        "--draw",
        nargs="?",
        const=Path("annotated"),
        type=Path,
        metavar="FOLDER",
        help="also save annotated copies there (default: ./annotated)",
    )
    add_settings(parser, "model")


def run(arguments: argparse.Namespace) -> int:
    config = read_settings(arguments)

    from ..pictures import read_picture
    from ..vision.estimator import Estimator

    estimator = Estimator(config.model, config.vision)
    if arguments.draw:
        _make_folder(arguments.draw)
    status = 0
    for name in _expand(arguments.files):
        try:
            picture = read_picture(name)
        except InputError as error:
            print(f"headpose: {error}", file=sys.stderr)
            status = 1
            continue
        faces = estimator.estimate(picture)
        print(json.dumps({"file": name, "faces": [face.as_json() for face in faces]}), flush=True)
        if arguments.draw:
            _save_copy(picture, faces, arguments.draw, Path(name).stem)
    return status


def _expand(names: list[str]) -> Iterator[str]:
    from ..pictures import is_picture

    for name in names:
        pictures = sorted(filter(is_picture, Path(name).glob("*")))
        yield from map(str, pictures or [name])


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--draw needs a folder, but {folder}: {error.strerror}") from error


def _save_copy(picture: "np.ndarray", faces: "list[Face]", folder: Path, stem: str) -> None:
    """Never over another file, be it an input or the copy of a picture with the same name."""
    import cv2

    from ..draw import draw_face

    canvas = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture
    for face in faces:
        draw_face(canvas, face)
    path, copies = folder / f"{stem}.pose.jpg", 1
    while path.exists():
        copies += 1
        path = folder / f"{stem}.pose-{copies}.jpg"
    try:
        cv2.imencode(".jpg", canvas)[1].tofile(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
