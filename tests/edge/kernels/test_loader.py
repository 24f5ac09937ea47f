"""Which code a start runs, in a copy of the package whose one small kernel builds quickly."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys

import pytest

from headpose_edge.kernels.builds import SOURCE
from support import needs

KERNEL = """
import numpy as np
from numba import int64
from .jit import export

@export(int64)
def double(number):
    return np.arange(number) * 2
"""
START = """
import json, sys
from headpose_edge.kernels.loader import kernels

result = kernels.double(22)[-1].item()
heavy = "numba" in sys.modules or "llvmlite" in open("/proc/self/maps").read()
print(json.dumps([result, kernels.built, heavy, kernels.origin]))
"""


class Install:
    def __init__(self, folder):
        self.folder = folder
        self.kernels = folder / "headpose_edge/kernels"

    def launch(self, *emulator, **environment):
        paths = {"PYTHONPATH": self.folder, "XDG_CACHE_HOME": self.folder / "cache"}
        return subprocess.Popen(
            [*emulator, sys.executable, "-c", START],
            env={"PATH": os.environ["PATH"], "OPENBLAS_NUM_THREADS": "1", **paths, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def start(self, *emulator, **environment):
        return finish(self.launch(*emulator, **environment))

    def builds(self):
        return list(self.folder.rglob("kernels-*.so"))


def finish(process):
    """The kernel's result, "built" or "jit", and the loader's account."""
    output, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    result, built, heavy, origin = json.loads(output)
    assert heavy != built
    return result, "built" if built else "jit", origin


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    needs.program("cc")
    install = Install(tmp_path_factory.mktemp("install"))
    skipped = shutil.ignore_patterns("__pycache__", "bundled", "*.mp4")
    shutil.copytree(SOURCE.parent, install.kernels.parent, ignore=skipped)
    jit = install.kernels / "jit.py"
    jit.write_text(re.sub(r"_MODULES = \([^)]*\)", '_MODULES = ("small",)', jit.read_text()))
    (install.kernels / "small.py").write_text(KERNEL)
    assert install.start()[:2] == (42, "built")
    return install


@pytest.fixture
def install(first, tmp_path):
    return Install(shutil.copytree(first.folder, tmp_path / "install"))


def test_a_later_start_needs_no_compiler(install):
    assert install.start(CC="false")[:2] == (42, "built")


def test_edited_source_is_built_anew_and_only_once_for_starts_at_the_same_time(install):
    (install.kernels / "small.py").write_text(
        KERNEL.replace("* 2", "* 3") + f"open({str(install.folder / 'count')!r}, 'a').write('+')"
    )
    starts = [install.launch() for _ in range(3)]
    assert {finish(start)[:2] for start in starts} == {(63, "built")}
    assert (install.folder / "count").read_text() == "+"


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:4096] + bytes(2048) + data[6144:]],
    ids=["emptied", "zeroed"],
)
def test_a_damaged_build_is_made_again(install, damage):
    (build,) = install.builds()
    build.write_bytes(damage(build.read_bytes()))
    assert install.start()[:2] == (42, "built")


def test_without_a_whole_build_or_a_compiler_the_jit_runs_and_the_remedy_is_named(install):
    (build,) = install.builds()
    build.write_bytes(build.read_bytes()[:-1])
    result, kind, origin = install.start(PATH="")
    assert (result, kind) == (42, "jit")
    assert "apt install gcc" in origin


def test_a_read_only_package_is_built_into_the_users_cache(install):
    shutil.rmtree(install.kernels / "__pycache__")
    (install.kernels / "__pycache__").touch()  # a file where a folder belongs stops root too
    assert install.start()[:2] == (42, "built")
    assert [build.parent for build in install.builds()] == [install.folder / "cache/headpose"]


def test_a_kernel_that_cannot_be_built_runs_in_the_jit_and_is_not_tried_at_every_start(install):
    (install.kernels / "small.py").write_text(KERNEL.replace("* 2", "* len([number, number])"))
    result, kind, origin = install.start()
    assert (result, kind) == (42, "jit")
    assert "undefined symbol" in origin
    (failure,) = install.folder.rglob("*.failed")
    failure.write_text("it failed before")
    assert install.start()[2].endswith("it failed before")


def test_a_build_never_runs_on_an_older_processor(install):
    """The card's last build, even under the name of this processor's, is not taken."""
    if platform.machine() != "x86_64":
        pytest.skip("emulates an old x86-64")
    emulator = needs.program("qemu-x86_64-static"), "-cpu", "Nehalem"
    code = "from headpose_edge.kernels import builds; print(builds.file_name(), builds.find())"

    def look():
        command = [*emulator, sys.executable, "-c", code]
        environment = {"PYTHONPATH": install.folder, "OPENBLAS_NUM_THREADS": "1"}
        return subprocess.check_output(command, env=environment, text=True).split()

    name, found = look()
    (build,) = install.builds()
    assert (name == build.name, found) == (False, "None")
    build.rename(build.with_name(name))
    assert look() == [name, "None"]
