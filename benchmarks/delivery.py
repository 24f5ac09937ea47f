"""Durable events through a real Mosquitto, across broker outages and SIGKILLs of the service.

    python benchmarks/delivery.py [--events 10000] [--outages 20] [--kills 20]

The real service watches a scripted driver who looks away again and again, and logs each event as
it is raised. Every one must arrive, in order and without a gap in `seq`.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from support.broker import Mosquitto, Subscriber, wait_until
from support.scripted import scripted_service

# This driver looks aside for so long that it would be learned as straight ahead.
DRIVER = 'profile = "vehicle"\ncalibration.learn = false'


def identity(event):
    return event["uptime"], event.get("seconds"), event["type"], event.get("alert")


def read_raised(log):
    lines = log.read_bytes().split(b"\n")[:-1] if log.exists() else []
    return [json.loads(line) for line in lines]


def count_raised(logs):
    return sum(log.read_bytes().count(b"\n") for log in logs if log.exists())


def torment(folder, broker, subscriber, arguments):
    """Returns each run's log of raised events."""
    config = f'{DRIVER}\n[[broker]]\nurl = "{broker.url}"\ntopics = ["event"]'
    chance = random.Random(arguments.seed)
    outage_steps = iter(["stop", "start"] * arguments.outages)
    steps = ["broker"] * (2 * arguments.outages) + ["kill"] * arguments.kills
    chance.shuffle(steps)
    logs = []

    def launch():
        logs.append(folder / f"raised-{len(logs)}")
        pace = "--step", 1, "--fps", arguments.rate * 8 / 3  # three events in eight frames
        options = "glances", *pace, "--raised", logs[-1]
        service = scripted_service(folder, config, *options, RUNTIME_DIRECTORY="")
        wait_until(lambda: count_raised(logs[-1:]), "the first event")
        return service

    service = launch()
    try:
        for done, step in enumerate([*steps, "end"], 1):
            share = arguments.events * done / (len(steps) + 1)
            wait_until(lambda share=share: count_raised(logs) >= share, "more events")
            time.sleep(chance.uniform(0, 0.05))
            if step == "kill":
                service.kill()
                service = launch()
            elif step == "broker":
                getattr(broker, next(outage_steps))()
        now = time.monotonic()
        wait_until(lambda: any(e["uptime"] > now for e in subscriber.payloads("event")[-1:]))
        assert service.stop() == 0, service.log
    finally:
        service.kill()
    # A run without frames sends whatever the stop left in the queue.
    with scripted_service(folder, config, "ahead", "--frames", 0, RUNTIME_DIRECTORY="") as service:
        assert service.process.wait(120) == 0, service.log
        assert "undelivered" not in service.log, service.log
    subscriber.publish("headpose/end", "end")
    subscriber.wait_for("end")
    return [read_raised(log) for log in logs]


def compare(runs, subscriber):
    arrived = subscriber.durable()
    assert len({event["stream"] for event in arrived}) == 1, "the stream changed"
    assert [event["seq"] for event in arrived] == list(range(1, len(arrived) + 1)), (
        "gap or disorder"
    )
    for event in subscriber.payloads("event"):
        assert "seq" not in event or identity(event) == identity(arrived[event["seq"] - 1])
    active = set()
    for event in (each for each in arrived if "alert" in each):
        assert (event["alert"] in active) == (event["type"] == "alert_ended"), f"unpaired: {event}"
        active ^= {event["alert"]}
    assert not active, "an alert was never ended"

    identities = [identity(event) for event in arrived if not event.get("interrupted")]
    raised = [identity(event) for run in runs for event in run]
    logged = set(raised)
    matched = [each for each in identities if each in logged]
    assert matched == raised, f"{len(matched)} of {len(raised)} arrived, or out of order"
    # A kill can fall between raising an event and logging it.
    assert len(identities) - len(matched) < len(runs), "events arrived that were never raised"
    return {
        "raised": len(raised),
        "arrived": len(matched),
        "arrived_but_killed_before_logging": len(identities) - len(matched),
        "ended_as_interrupted": len(arrived) - len(identities),
        "late": sum(event["late"] for event in arrived),
        "repeats": sum("seq" in event for event in subscriber.payloads("event")) - len(arrived),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--outages", type=int, default=20)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--rate", type=float, default=50, help="events a second")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        Subscriber(broker.port) as subscriber,
    ):
        runs = torment(Path(folder), broker, subscriber, arguments)
        print(json.dumps(compare(runs, subscriber), indent=2))


if __name__ == "__main__":
    main()
