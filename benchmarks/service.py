"""The whole service at 30 frames a second: its share of a core, and the time to a subscriber.

    python benchmarks/service.py [--seconds 20]

Frames are the demo clip at 640x480 in grey, decoded beforehand. The peer is a bare paho client
that sends the same message at the same pace through the same Mosquitto, and does nothing else.
"""

import argparse
import json
import platform
import socket
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from paho.mqtt.client import CallbackAPIVersion, Client

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.broker import Mosquitto, Subscriber, wait_until
from support.scripted import scripted_service

FPS = 30


def percentiles(seconds):
    median, p99 = 1000 * np.percentile(seconds, (50, 99))
    return {"median_ms": round(median, 2), "p99_ms": round(p99, 2)}


def time_service(folder, broker, seconds, pose_rate):
    config = f'profile = "vehicle"\nmqtt.pose_rate = {pose_rate}\n[[broker]]\nurl = "{broker.url}"'
    log = folder / "entered.json"
    options = "--step", 1 / FPS, "--fps", FPS, "--entered", log
    with (
        Subscriber(broker.port, "headpose/+/pose", lasting=False) as subscriber,
        scripted_service(folder, config, "clip", *options) as service,
    ):
        wait_until(lambda: subscriber.messages, "the first pose", patience=600)
        process = psutil.Process(service.process.pid)
        cpu_before, began = sum(process.cpu_times()[:2]), time.monotonic()
        time.sleep(seconds)
        share = (sum(process.cpu_times()[:2]) - cpu_before) / (time.monotonic() - began)
        status = json.loads(service.ask("status").stdout)
        service.stop()
    entered = json.loads(log.read_text())
    poses = subscriber.messages
    delays = [pose.at - entered[round(pose.payload["seconds"] * FPS)] for pose in poses]
    with_a_face = [pose.payload for pose in poses if pose.payload["faces"]]
    assert len(with_a_face) > 0.9 * len(poses), "the face was not held, so this measures nothing"
    figures = {"percent_of_a_core": round(100 * share, 2), "stage_ms": status["stage_ms"]}
    return percentiles(delays) | figures, with_a_face[0]


def time_bare_client(broker, seconds, payload):
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", broker.port)
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sent = []
    with Subscriber(broker.port, "bare", lasting=False) as subscriber:
        for _ in range(int(seconds * FPS)):
            sent.append(time.monotonic())
            client.publish("bare", json.dumps(payload))
            time.sleep(1 / FPS)
        wait_until(lambda: len(subscriber.messages) == len(sent))
    client.disconnect()
    return percentiles([each.at - at for each, at in zip(subscriber.messages, sent, strict=True)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    seconds = parser.parse_args().seconds
    report = {"machine": platform.machine(), "load": round(psutil.getloadavg()[0], 1)}
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        for pose_rate in (5, FPS):
            figures, payload = time_service(Path(folder), broker, seconds, pose_rate)
            report[f"service, {pose_rate} poses a second"] = figures
        report["bare paho client"] = time_bare_client(broker, seconds, payload)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
