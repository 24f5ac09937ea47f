"""Short runs of the long checks in benchmarks/, which fail by their own assertions."""

import json
import subprocess
import sys

from support import needs


def run(script, *arguments):
    needs.program("mosquitto")
    command = [sys.executable, needs.ROOT / "benchmarks" / script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_events_arrive_across_outages_and_sigkills():
    report = run("delivery.py", "--events", 200, "--outages", 2, "--kills", 3, "--rate", 100)
    assert report["arrived"] == report["raised"] >= 200


def test_memory_and_descriptors_stay_flat_across_broker_restarts():
    report = run("soak.py", "--frames", 30_000, "--restarts", 3, "--script", "glances")
    assert report["last"]["frames"] >= 30_000
