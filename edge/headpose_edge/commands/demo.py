"""`headpose demo`"""

import argparse
import json
import logging
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from .options import DEMO_CLIP, add_flags, given_flags

_ESSENTIALS = {
    "pose": ("pose", "yaw", "pitch", "eyes", "zone"),
    "event": ("type", "alert", "pose", "zone", "visit", "duration", "seq"),
    "status": ("camera", "fps", "stage_ms"),
    "alerts": ("active",),
}
_REPORT = "headpose-demo.html"
_PATIENCE_SECONDS = 10.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, "source", "profile", "model", "fast", "preview")
    parser.add_argument("--full", action="store_true", help="show every field of each message")


def run(arguments: argparse.Namespace) -> int:
    from msgspec import structs

    from ..mqtt.embedded import HOST, embedded_broker
    from ..mqtt.settings import BrokerSettings
    from ..service.config.loading import load_config
    from ..service.process import run_service
    from ..sources import address_of
    from ..sources.pictures import is_picture
    from ..system.logs import start_logging
    from .replay import print_summary, replay

    start_logging(logging.INFO if arguments.preview else logging.WARNING)
    with embedded_broker() as port, tempfile.TemporaryDirectory() as state:
        flags = {
            "camera.source": str(DEMO_CLIP),
            "device": "demo",
            "profile": "vehicle",
            "mqtt.pose_rate": 1,
            **given_flags(arguments),
        }
        broker = BrokerSettings(f"mqtt://{HOST}:{port}", protocol="3.1.1")
        config = structs.replace(load_config(None, flags), broker=(broker,))
        if not arguments.source:
            print("The clip shows an average of many faces, so it proves nothing about accuracy.")
            print("The driver blinks, checks a mirror, looks away too long, then shuts their eyes.")
        print(f"A subscriber to {broker.name} receives the following.")
        if not arguments.full:
            print("Some fields are left out here; --full shows them.")
        print("The very first start compiles the kernels, which takes a while.\n", flush=True)
        with _subscriber(HOST, port, arguments.full):
            played_out = run_service(lambda: config, Path(state))
    kind, target = address_of(config.camera.source)
    if played_out and kind == "recording" and not is_picture(Path(target)):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # they were the service's
            signal.signal(number, signal.default_int_handler)
        print("\n`headpose replay` sums up the same clip:\n")
        folder = Path.cwd() if os.access(".", os.W_OK) else Path(tempfile.mkdtemp())
        print_summary(replay(config, report=folder / _REPORT), config)
        print(f"\nTo see why, open its report: {folder / _REPORT}")
    return 0


@contextmanager
def _subscriber(host: str, port: int, full: bool) -> Iterator[None]:
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    subscribed, offline = threading.Event(), threading.Event()

    def show(_client: Any, _data: Any, message: Any) -> None:
        text = message.payload.decode()
        keys = _ESSENTIALS.get(message.topic.rpartition("/")[2])
        if keys and not full:
            fields = json.loads(text)
            text = json.dumps({key: fields[key] for key in keys if key in fields})
        if text == "offline":
            offline.set()
        print(f"{message.topic:<27}{text}", flush=True)

    client = Client(CallbackAPIVersion.VERSION2)
    client.suppress_exceptions = True  # as when the output is piped to `head`
    client.on_message = show
    client.on_subscribe = lambda *_: subscribed.set()
    client.connect(host, port)
    client.subscribe("headpose/#", qos=1)
    client.loop_start()
    try:
        subscribed.wait(_PATIENCE_SECONDS)
        yield
        if not offline.wait(_PATIENCE_SECONDS):
            raise InputError("the demo's broker did not deliver the last messages")
    finally:
        client.disconnect()
        client.loop_stop()
