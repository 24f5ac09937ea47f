import subprocess
import sys

from support import needs

UNIT = needs.ROOT / "systemd/headpose.service"


def analyze(*arguments):
    command = [needs.program("systemd-analyze"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_exposure_is_at_most_two_and_a_half():
    result = analyze("security", "--offline=true", "--threshold=25", UNIT)
    assert result.returncode == 0, result.stdout + result.stderr


def test_systemd_knows_every_line(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/headpose/current/bin/headpose", sys.executable))
    result = analyze("verify", "--recursive-errors=no", unit)
    assert result.returncode == 0, result.stderr
    assert UNIT.name not in result.stderr
