import os
import platform
import re
import subprocess
import sys

import pytest

from support import needs

UNIT = needs.ROOT / "systemd/headpose.service"
IGNITION = needs.ROOT / "systemd/headpose-ignition@.service"


def analyze(*arguments):
    command = [needs.program("systemd-analyze"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_exposure_is_at_most_two_and_a_half():
    result = analyze("security", "--offline=true", "--threshold=25", UNIT)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("original", [UNIT, IGNITION], ids=lambda unit: unit.stem)
def test_systemd_knows_every_line(tmp_path, original):
    unit = tmp_path / original.name
    text = original.read_text()
    unit.write_text(text.replace("/opt/headpose/current/bin/headpose", sys.executable))
    result = analyze("verify", "--recursive-errors=no", unit)
    assert result.returncode == 0, result.stderr
    assert unit.stem not in result.stderr


@pytest.mark.parametrize(
    ("seconds_off", "shuts_down"), [(0, False), (4, False), (99, True)], ids=["on", "crank", "off"]
)
def test_an_ignition_that_is_already_off_shuts_the_board_down(seconds_off, shuts_down):
    """The fake follows evtest(1): --query exits with 10 for a key that is down, and else with 0."""
    condition = re.search(r"ExecCondition=/bin/sh -c '(.*)'", IGNITION.read_text())[1]
    fakes = f"""now=0
        sleep() {{ now=$((now + $1)); }}
        evtest() {{ [ $now -gt {seconds_off} ] || return 10; }}
    """
    result = subprocess.run(["sh", "-c", fakes + condition.replace("$$", "$")])
    assert (result.returncode == 0) == shuts_down


@pytest.mark.parametrize(("setting", "denied"), [("", False), ("1", True)])
def test_the_service_denies_itself_writable_code_where_the_unit_asks(setting, denied):
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < (6, 3):
        pytest.skip("Linux has this ban from 6.3")
    name = re.search(r"Environment=(HEADPOSE_DENY\w+)=1", UNIT.read_text())[1]
    code = """
import mmap
from headpose_edge.service.process import Config, load_tracker
load_tracker(Config())
mmap.mmap(-1, 4096, prot=mmap.PROT_WRITE | mmap.PROT_EXEC)
"""
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {name: setting}, capture_output=True
    )
    assert (result.returncode, b"PermissionError" in result.stderr) == (denied, denied)
