"""The base install, as users get it: outside the checkout, and without the `train` extra."""

import json
import os
import subprocess
import sys

import pytest

from support import needs


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_estimate_works_from_a_base_install(environment, tmp_path, origin):
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, needs.ROOT)
        [package] = tmp_path.glob("*.whl")
    else:
        needs.program("git")
        if not (needs.ROOT / ".git").exists():
            needs.absent("needs a git checkout")
        package = f"git+{needs.ROOT.as_uri()}"
    pip = environment / "bin/pip"
    run(pip, "uninstall", "--yes", "headpose-forest")
    run(pip, "install", "--no-compile", package)
    assert "scikit-learn" not in run(pip, "freeze")
    picture = needs.ROOT / "tests/fixtures/faces/left.png"
    # The installs share an environment, so the second finds the first's build if it suits.
    alone = {"PATH": os.environ["PATH"], "PYTHONPROFILEIMPORTTIME": "1", "XDG_CACHE_HOME": tmp_path}
    command = environment / "bin/headpose", "estimate", picture
    result = subprocess.run(command, cwd=tmp_path, env=alone, capture_output=True, text=True)
    assert [face["pose"] for face in json.loads(result.stdout)["faces"]] == ["left"]
    assert "headpose_edge.kernels.loader" in result.stderr
    assert "numba" not in result.stderr
