"""What a test needs from outside the project. Its absence skips the test, but fails it in CI."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("HEADPOSE_DATA", ROOT.parent / "shared" / "data"))


def absent(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def data(relative):
    if not (DATA / relative).exists():
        absent(f"needs {DATA / relative}; set HEADPOSE_DATA to the data folder")
    return DATA / relative


def program(name):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=path) or absent(f"needs the program {name}")
