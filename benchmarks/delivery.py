"""Durable events through a real Mosquitto, across broker outages and SIGKILLs of the service.

    python benchmarks/delivery.py [--events 10000] [--outages 20] [--kills 20]

The real service watches a scripted driver who looks away again and again, and logs each event as
it is raised. Every one must arrive, in order and without a gap in `seq`. The only exception is an
event raised in the instant before a SIGKILL, too late to be stored: those are counted.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.broker import Mosquitto, Subscriber, wait_until
from support.scripted import scripted_service

UNSTORED_SECONDS = 0.5  # the most that a loaded machine may take from raising to storing


def identity(event):
    return event["uptime"], event.get("seconds"), event["type"], event["alert"]


def read_raised(log):
    lines = log.read_bytes().split(b"\n")[:-1] if log.exists() else []
    return [json.loads(line) for line in lines]


def count_raised(logs):
    return sum(log.read_bytes().count(b"\n") for log in logs if log.exists())


def torment(folder, broker, subscriber, arguments):
    """Returns each run's log of raised events, and when each but the last was killed."""
    config = f'profile = "vehicle"\n[[broker]]\nurl = "{broker.url}"\ntopics = ["event"]'
    chance = random.Random(arguments.seed)
    outage_steps = iter(["stop", "start"] * arguments.outages)
    steps = ["broker"] * (2 * arguments.outages) + ["kill"] * arguments.kills
    chance.shuffle(steps)
    logs, killed_at = [], []

    def launch():
        logs.append(folder / f"raised-{len(logs)}")
        pace = "--step", 1, "--fps", arguments.rate * 4  # two events in eight frames
        service = scripted_service(folder, config, "glances", *pace, "--raised", logs[-1])
        wait_until(lambda: count_raised(logs[-1:]), "the first event")
        return service

    service = launch()
    try:
        for done, step in enumerate([*steps, "end"], 1):
            share = arguments.events * done / (len(steps) + 1)
            wait_until(lambda share=share: count_raised(logs) >= share, "more events")
            time.sleep(chance.uniform(0, 0.05))
            if step == "kill":
                killed_at.append(time.monotonic())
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
    with scripted_service(folder, config, "ahead", "--frames", 0) as service:
        assert service.process.wait(120) == 0, service.log
        assert "undelivered" not in service.log, service.log
    subscriber.publish("headpose/end", "end")
    subscriber.wait_for("end")
    return [read_raised(log) for log in logs], killed_at


def compare(runs, killed_at, subscriber):
    arrived = subscriber.durable()
    assert len({event["stream"] for event in arrived}) == 1, "the stream changed"
    assert [event["seq"] for event in arrived] == list(range(1, len(arrived) + 1)), (
        "gap or disorder"
    )
    for event in subscriber.payloads("event"):
        assert "seq" not in event or identity(event) == identity(arrived[event["seq"] - 1])
    active = set()
    for event in arrived:
        assert (event["alert"] in active) == (event["type"] == "alert_ended"), f"unpaired: {event}"
        active ^= {event["alert"]}
    assert not active, "an alert was never ended"

    identities = [identity(event) for event in arrived if not event.get("interrupted")]
    known, expected, unstored_ms = set(identities), [], []
    for raised, killed in zip(runs, [*killed_at, None], strict=True):
        while killed and raised and identity(raised[-1]) not in known:
            unstored_ms.append(round(1000 * max(0, killed - raised[-1]["uptime"])))
            raised = raised[:-1]
        expected += map(identity, raised)
    assert identities == expected, "what arrived is not what was raised"
    assert max(unstored_ms, default=0) <= 1000 * UNSTORED_SECONDS, unstored_ms
    return {
        "raised": sum(map(len, runs)),
        "arrived": len(identities),
        "ms_before_sigkill_of_each_unstored": unstored_ms,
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
        runs, killed_at = torment(Path(folder), broker, subscriber, arguments)
        print(json.dumps(compare(runs, killed_at, subscriber), indent=2))


if __name__ == "__main__":
    main()
