"""The whole service at 30 frames a second: its share of a core, and the time to a subscriber.

    python benchmarks/service.py [--before CHECKOUT] [--clip FILE] [--seconds 20]

`headpose run --profile vehicle` reads a fake Pi camera, which shows the clip at 640x480 with sensor
noise, and publishes to a real Mosquitto. `--before` runs another version at the same time, on the
same frames. The peer for the delay is a bare paho client that sends the same message. Linux only.
"""

import argparse
import json
import os
import socket
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
from paho.mqtt.client import CallbackAPIVersion, Client

from headpose_edge.commands.options import DEMO_CLIP
from paced_camera import FPS
from speed import NOISE, fit
from support import processes
from support.broker import Mosquitto, Subscriber, wait_until
from support.scripted import ServiceProcess

HERE = Path(__file__).resolve().parent
SETTLING_SECONDS = 5


def save_frames(clip, path, count=300):
    video, random, frames = cv2.VideoCapture(str(clip)), np.random.default_rng(0), []
    while len(frames) < count and (frame := video.read()[1]) is not None:
        grey = cv2.cvtColor(fit(frame, (640, 480)), cv2.COLOR_BGR2GRAY)
        frames.append(np.clip(random.normal(grey, NOISE), 0, 255).astype(np.uint8))
    np.save(path, frames)


def start(folder, checkout, name, broker):
    (folder / name).mkdir()
    run = "run", "--source", "picamera", "--profile", "vehicle", "--broker", broker.url
    paths = os.pathsep.join(map(str, (checkout / "edge", HERE)))
    environment = {"PYTHONPATH": paths, "FRAMES": str(folder / "frames.npy")}
    return ServiceProcess(folder / name, "paced_camera", *run, "--device", name, **environment)


def poses_of(subscriber, name, since=0):
    topic = f"headpose/{name}/pose"
    return [pose for pose in subscriber.messages if pose.topic == topic and pose.at > since]


def delays(poses):
    """From the camera's beat. Most poses arrive within a frame, which ties the clocks together."""
    arrived, seconds = np.array([(pose.at, pose.payload["seconds"]) for pose in poses]).T
    offset = np.median(np.floor(arrived * FPS) / FPS - seconds)
    return arrived - np.round((seconds + offset) * FPS) / FPS


def time_bare_client(broker, payload):
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", broker.port)
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sent = []
    with Subscriber(broker.port, "bare", lasting=False) as subscriber:
        for _ in range(5 * FPS):
            sent.append(time.monotonic())
            client.publish("bare", json.dumps(payload))
            time.sleep(1 / FPS)
        wait_until(lambda: len(subscriber.messages) == len(sent))
    client.disconnect()
    return [each.at - at for each, at in zip(subscriber.messages, sent, strict=True)]


def percentiles(seconds):
    return "{:.2f}, {:.2f} ms".format(*1000 * np.percentile(seconds, (50, 99)))


def count(services):
    pids = [service.process.pid for service in services]
    return np.array([(processes.cpu_seconds(pid), processes.wake_ups(pid)) for pid in pids])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    parser.add_argument("--clip", type=Path, default=DEMO_CLIP)
    parser.add_argument("--seconds", type=float, default=20)
    arguments = parser.parse_args()
    checkouts = {"now": HERE.parent} | ({"before": arguments.before} if arguments.before else {})
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        save_frames(arguments.clip, folder / "frames.npy")
        broker = stack.enter_context(Mosquitto(folder))
        subscriber = Subscriber(broker.port, "headpose/+/pose", lasting=False)
        services = {
            name: stack.enter_context(start(folder, checkout.resolve(), name, broker))
            for name, checkout in checkouts.items()
        }
        wait_until(lambda: all(poses_of(subscriber, name) for name in services), "poses", 600)
        time.sleep(SETTLING_SECONDS)
        began, before = time.monotonic(), count(services.values())
        time.sleep(arguments.seconds)
        rates = (count(services.values()) - before) / (time.monotonic() - began)
        print("| Version | Share of a core | Wake-ups a second | Delay: median, 99th | Faces |")
        print("|---|---|---|---|---|")
        for (name, service), (share, wake_ups) in zip(services.items(), rates, strict=True):
            poses = poses_of(subscriber, name, began)
            found = np.mean([bool(pose.payload["faces"]) for pose in poses])
            stages = json.loads(service.ask("status").stdout)["stage_ms"]
            cells = f"{share:.2%} | {wake_ups:.0f} | {percentiles(delays(poses))} | {found:.0%}"
            print(f"| {name} | {cells} | <!-- {stages} -->")
        bare = time_bare_client(broker, poses[0].payload)
        print(f"| A bare paho client | | | {percentiles(bare)} | |")


if __name__ == "__main__":
    main()
