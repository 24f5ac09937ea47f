"""Do memory, descriptors and threads stay flat over many frames and broker restarts?

    python benchmarks/soak.py [--frames 1000000] [--restarts 20]

The real service, with the real tracker, runs flat out on the demo clip and stretches of empty
frames, which raise alerts. It is sampled after each restart of a real Mosquitto.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import psutil

from delivery import DRIVER
from headpose_edge.service import control
from support.broker import Mosquitto, Subscriber, wait_until
from support.scripted import scripted_service

ALLOWED_GROWTH_MB = 4  # SQLite's page cache alone may fill 2 MB


def status():
    time.sleep(0.2)
    return control.ask("status")


def sample(process):
    # A request on the control socket, or a write, holds a thread or a file for a moment.
    glimpses = []
    for _ in range(5):
        time.sleep(0.02)
        glimpses.append((process.num_fds(), process.num_threads()))
    descriptors, threads = map(min, zip(*glimpses, strict=True))
    rss_mb = round(process.memory_info().rss / 1e6, 1)
    return {"rss_mb": rss_mb, "descriptors": descriptors, "threads": threads}


def soak(folder, broker, arguments):
    config = f'{DRIVER}\n[[broker]]\nurl = "{broker.url}"\nhome_assistant = true'
    options = "--step", 1 / 30, "--fps", 0, "--blank", 200
    with scripted_service(folder, config, arguments.script, *options) as service:
        os.environ["STATE_DIRECTORY"] = service.environment["STATE_DIRECTORY"]
        wait_until((folder / "state" / control.SOCKET_NAME).exists, "the service", patience=600)
        process, samples = psutil.Process(service.process.pid), []
        for restart in range(1, arguments.restarts + 1):
            due = arguments.frames * restart / arguments.restarts
            wait_until(lambda due=due: status()["frames"] >= due, "more frames", patience=3600)
            broker.stop()
            wait_until(lambda: not status()["brokers"][0]["connected"], "the outage")
            broker.start()
            with Subscriber(broker.port, "headpose/+/event", lasting=False) as subscriber:
                wait_until(subscriber.durable, "events after the restart")
            samples.append({"frames": status()["frames"], **sample(process)})
            print(samples[-1], file=sys.stderr)
        assert service.stop() == 0, service.log
        assert "Traceback" not in service.log, service.log
        return samples, service.log.count("\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    parser.add_argument("--restarts", type=int, default=20)
    parser.add_argument("--script", default="clip", help="`glances` scripts the tracker instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        samples, log_lines = soak(Path(folder), broker, arguments)
    first, last = samples[0], samples[-1]
    print(json.dumps({"first": first, "last": last, "log_lines": log_lines}, indent=2))
    assert last["rss_mb"] - first["rss_mb"] <= ALLOWED_GROWTH_MB, "memory grew"
    assert last["descriptors"] <= first["descriptors"], "descriptors leak"
    assert last["threads"] <= first["threads"], "threads leak"


if __name__ == "__main__":
    main()
