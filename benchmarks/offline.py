"""Thirty days offline: does the default queue hold them, how large is it, and how soon is it read?

    python benchmarks/offline.py [--days 30]

Each day has 8,000 alert events, half of them with the longest trace, and 24 summaries.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from headpose_edge.mqtt.settings import MqttSettings
from support.queues import Device

ALERTS_A_DAY = 4000
TRACE = [[-10.25, -100, -45, None]] * 20


def raise_an_hour(device, alerts):
    about = {"alert": "accumulated_glances", "seconds": 123456.789}
    evidence = {"zone": "right_mirror", "speed_kmh": 104.5, "cause": "out_of_sight", "trace": TRACE}
    times = dict.fromkeys(["driven_seconds", "monitored_seconds", "off_road_seconds"], 1234.5)
    for _ in range(alerts):
        device.queue.add(device.event("alert_started", **about, calibrated=True, **evidence))
        device.queue.add(device.event("alert_ended", **about, duration=12.345, reason="cleared"))
    device.queue.add(device.event("summary", duration=3600, **times, alerts={"a" * 20: alerts}))
    device.wait(3600)


def cpu_seconds(action):
    began = time.process_time()
    action()
    return round(time.process_time() - began, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    hours = 24 * parser.parse_args().days
    with tempfile.TemporaryDirectory() as folder, Device(Path(folder)) as device:

        def start():
            device.start(capacity=MqttSettings().queue_events)

        start()
        for hour in range(hours):
            raise_an_hour(device, ALERTS_A_DAY * (hour + 1) // 24 - ALERTS_A_DAY * hour // 24)
        report = {key: device.status[key] for key in ("events_queued", "events_dropped")}
        report["file_mb"] = round(device.stop().file.stat().st_size / 1e6)
        report["cpu_seconds_to_open"] = cpu_seconds(start)
        with device.stop().file.open("r+b") as file:
            file.write(b"damage")
        report["cpu_seconds_to_salvage"] = cpu_seconds(start)
        print(json.dumps(report, indent=2))
        assert device.status["events_dropped"] == 0


if __name__ == "__main__":
    main()
