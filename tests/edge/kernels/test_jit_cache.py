"""A power cut leaves cache files empty or cut, and a read-only root leaves them unwritable."""

import os
import shutil
import subprocess
import sys

import pytest

KERNEL = """
from factor import FACTOR
from numba import types
from headpose_edge.kernels.jit import kernel

@kernel(types.int64)
def double(number):
    return FACTOR * number

print(double(21), "cached" if double.stats.cache_hits else "compiled")
"""


def write_script(folder):
    (folder / "factor.py").write_text("FACTOR = 2")
    (folder / "double.py").write_text(KERNEL)
    return folder / "double.py"


def start(script, cache, **environment):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache), **environment}
    result = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    script = write_script(tmp_path_factory.mktemp("kernel"))
    assert start(script, script.parent / "cache") == "42 compiled"
    return script


def zero_a_block(data):
    """What a file holds when its length reached the card and part of its contents did not."""
    start = data.index(b"\x7fELF") + 64
    return data[:start] + bytes(512) + data[start + 512 :]


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.nbi", lambda data: b""),
        ("*.nbc", lambda data: data[: len(data) // 2]),
        ("*.nbc", zero_a_block),
    ],
    ids=["empty index", "cut code", "zeroed code"],
)
def test_a_damaged_cache_is_mended(script, tmp_path, pattern, damage):
    cache = shutil.copytree(script.parent / "cache", tmp_path / "cache")
    (file,) = cache.rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert start(script, cache) == "42 compiled"
    assert start(script, cache) == "42 cached"


def test_a_start_needs_nowhere_to_write(tmp_path):
    script = write_script(tmp_path)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file where a folder belongs stops root too
    assert start(script, blocked, XDG_CACHE_HOME=str(blocked)) == "42 compiled"


def test_a_change_in_a_file_beside_the_kernel_is_noticed(tmp_path):
    script = write_script(tmp_path)
    assert start(script, tmp_path / "cache") == "42 compiled"
    (tmp_path / "factor.py").write_text("FACTOR = 20")
    assert start(script, tmp_path / "cache") == "420 compiled"
