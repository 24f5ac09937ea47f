"""The whole service: its share of a core, the time to a subscriber, its start and its memory.

    python benchmarks/service.py [--seconds 20] [--clip FILE] [--only pace|start]

Pace: frames are the demo clip at 640x480 in grey, decoded beforehand, 30 a second. The peer is a
bare paho client that sends the same message at the same pace through the same Mosquitto.

Start: `headpose run` plays the clip, first with no compiled kernel (cold), then again (warm). The
time runs until a subscriber has a face's pose. The peer is service_peer.py. Linux only.
"""

import argparse
import json
import platform
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from paho.mqtt.client import CallbackAPIVersion, Client

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from headpose_edge.commands.options import DEMO_CLIP
from support.broker import Mosquitto, Subscriber, wait_until
from support.scripted import ServiceProcess, scripted_service

FPS = 30
WARM_STARTS = 3
PLAY_SECONDS = 3  # before memory is read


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


def footprint(process, began, first_at):
    cpu_seconds = sum(psutil.Process(process.pid).cpu_times()[:2])
    time.sleep(PLAY_SECONDS)
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    assert peak, f"the clip must last longer than {PLAY_SECONDS} s"
    return {
        "seconds": first_at - began,
        "cpu_seconds": cpu_seconds,
        "peak_mb": int(peak[1]) * 1024 / 1e6,
    }


def start_service(folder, broker, clip):
    run = "run", "--source", clip, "--broker", broker.url, "--profile", "vehicle"
    with Subscriber(broker.port, "headpose/+/pose", lasting=False) as subscriber:
        began, cache = time.monotonic(), str(folder / "kernels")
        with ServiceProcess(folder, "headpose_edge", *run, NUMBA_CACHE_DIR=cache) as service:
            poses = wait_until(
                lambda: [pose for pose in subscriber.messages if pose.payload["faces"]],
                "a face",
                patience=600,
            )
            return footprint(service.process, began, poses[0].at)


def start_peer(folder, _broker, clip):
    began = time.monotonic()
    with ServiceProcess(
        folder,
        "service_peer",
        clip,
        stdout=subprocess.PIPE,
        PYTHONPATH=str(Path(__file__).parent),
        NUMBA_CACHE_DIR=str(folder / "kernels"),
        OPENBLAS_NUM_THREADS="1",  # as `headpose` sets for itself
    ) as peer:
        assert peer.process.stdout.readline(), peer.log
        return footprint(peer.process, began, time.monotonic())


def measure_start(folder, broker, arguments):
    report = {}
    for name, start in (("service", start_service), ("peer", start_peer)):
        cold, *warm = (start(folder, broker, arguments.clip) for _ in range(1 + WARM_STARTS))
        for kind, runs in (("cold", [cold]), ("warm", warm)):
            report[f"{name}, {kind} start"] = {
                key: round(np.median([run[key] for run in runs]), 2) for key in cold
            }
    above = report["service, warm start"]["peak_mb"] - report["peer, warm start"]["peak_mb"]
    return report | {"warm_mb_above_peer": round(above, 1)}


def measure_pace(folder, broker, arguments):
    report = {}
    for pose_rate in (5, FPS):
        figures, payload = time_service(folder, broker, arguments.seconds, pose_rate)
        report[f"service, {pose_rate} poses a second"] = figures
    return report | {"bare paho client": time_bare_client(broker, arguments.seconds, payload)}


def main():
    measures = {"pace": measure_pace, "start": measure_start}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--clip", type=Path, default=DEMO_CLIP, help="for the start and memory")
    parser.add_argument("--only", choices=measures)
    arguments = parser.parse_args()
    report = {"machine": platform.machine(), "load": round(psutil.getloadavg()[0], 1)}
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        for name in [arguments.only] if arguments.only else measures:
            report |= measures[name](Path(folder), broker, arguments)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
