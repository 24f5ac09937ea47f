"""`headpose estimate`: a JSON line for each picture."""

import argparse
import gc
import json
import os
import sys
import threading
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ..errors import InputError
from .options import add_settings, read_settings

if TYPE_CHECKING:
    import numpy as np

    from ..face import Face
    from ..vision.estimator import Estimator

Result = TypeVar("Result")

_MOST_WORKERS = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="pictures, or folders of them")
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
    if not arguments.files:
        hint = ", and put --draw after them" if arguments.draw else ""
        raise InputError(f"name the pictures or folders to read{hint}")
    # Modules hold no garbage, and collecting among them takes a tenth of a short run.
    gc.disable()
    try:
        from ..sources.pictures import read_picture
        from ..vision.estimator import Estimator

        estimator = _load_estimator(arguments)
    finally:
        gc.freeze()
        gc.enable()
    if arguments.draw:
        _make_folder(arguments.draw, arguments.files)
    estimators = {threading.get_ident(): estimator}
    copies: Counter[str] = Counter()

    def examine(name: str) -> "tuple[list[Face], bytes]":
        picture = read_picture(name)
        if (thread := threading.get_ident()) not in estimators:
            estimators[thread] = Estimator(estimator.model, estimator.settings)
        faces = estimators[thread].estimate(picture)
        return faces, _annotate(picture, faces) if arguments.draw else b""

    status = 0
    with closing(_start_ahead(examine, _expand(arguments.files))) as jobs:
        for name, finish in jobs:
            try:
                faces, copy = finish()
            except InputError as error:
                print(f"headpose: {error}", file=sys.stderr)
                status = 1
                continue
            print(json.dumps({"file": name, "faces": [f.as_json() for f in faces]}), flush=True)
            if arguments.draw:
                _save_copy(copy, arguments.draw, Path(name).stem, copies)
    return status


def _load_estimator(arguments: argparse.Namespace) -> "Estimator":
    from ..vision.estimator import Estimator

    if not arguments.config:  # the service's settings would take a tenth of the start
        return Estimator(arguments.model)
    config = read_settings(arguments)
    return Estimator(config.model, config.vision)


def _start_ahead(
    work: Callable[[str], Result], names: Iterator[str]
) -> Generator[tuple[str, Callable[[], Result]], None, None]:
    """Each name with a call that gives its result, in order.

    After the first picture, several are worked on at once. Only a few wait, so memory stays flat.
    """
    first = next(names)
    yield first, partial(work, first)
    if (second := next(names, None)) is None:
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_WORKERS))
    jobs: deque[tuple[str, Callable[[], Result]]] = deque()
    try:
        for name in chain([second], names):
            jobs.append((name, pool.submit(work, name).result))
            if len(jobs) > 2 * _MOST_WORKERS:
                yield jobs.popleft()
        yield from jobs
    finally:
        pool.shutdown(cancel_futures=True)


def _expand(names: list[str]) -> Iterator[str]:
    """A folder without pictures is left in, to be named in its turn."""
    from ..sources.pictures import list_pictures

    for name in names:
        pictures = list_pictures(Path(name)) if os.access(f"{name}/", os.R_OK) else []
        yield from map(str, pictures) if pictures else [name]


def _make_folder(folder: Path, inputs: list[str]) -> None:
    from ..sources.pictures import list_pictures

    try:
        folder.mkdir(parents=True, exist_ok=True)
        strangers = [path for path in list_pictures(folder) if ".pose" not in path.name]
    except OSError as error:
        raise InputError(f"--draw needs a folder, but {folder}: {error.strerror}") from error
    # In `--draw holiday/ a.jpg`, the folder was probably meant as an input.
    places = (place for name in inputs for place in (Path(name), Path(name).parent))
    if strangers and not any(place.resolve() == folder.resolve() for place in places):
        raise InputError(
            f"--draw would save into {folder}, which holds other pictures: "
            "put --draw after the inputs, or name a new folder"
        )


def _annotate(picture: "np.ndarray", faces: "list[Face]") -> bytes:
    import cv2

    from ..vision.draw import draw_face

    canvas = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture
    for face in faces:
        draw_face(canvas, face)
    return cv2.imencode(".jpg", canvas)[1].tobytes()


def _save_copy(jpeg: bytes, folder: Path, stem: str, copies: Counter[str]) -> None:
    """Never over another file, be it an input or the copy of a picture with the same name."""
    while True:
        copies[stem] += 1
        path = folder / (
            f"{stem}.pose-{copies[stem]}.jpg" if copies[stem] > 1 else f"{stem}.pose.jpg"
        )
        try:
            with path.open("xb") as file:
                file.write(jpeg)
            return
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
