"""A real Mosquitto on loopback, and a subscriber that checks every payload against its schema."""

import getpass
import json
import socket
import subprocess
import threading
import time
import uuid
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import jsonschema
from paho.mqtt import client as paho

from . import needs

PATIENCE = 60
JSON_TOPICS = ("pose", "event", "alerts", "status")


def wait_until(condition, what="the condition", patience=PATIENCE, interval=0.02):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(interval)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@cache
def validator(topic):
    schema = json.loads(files("headpose_edge.mqtt").joinpath(f"schemas/{topic}.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    # Subscribers must expect new fields, but the tests must meet none that is undocumented.
    return jsonschema.Draft202012Validator({**schema, "unevaluatedProperties": False})


def checked(topic, payload):
    validator(topic).validate(payload)
    return payload


class Mosquitto:
    """`settings` are further lines of its configuration. Sessions survive a restart."""

    def __init__(self, folder, *settings, anonymous=True):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.folder = folder / f"mosquitto-{self.port}"
        self.folder.mkdir()
        self.process = None
        lines = [
            f"user {getpass.getuser()}",
            "persistence true",
            f"persistence_location {self.folder}/",
            "max_queued_messages 100000",
            f"allow_anonymous {str(anonymous).lower()}",
            f"listener {self.port} 127.0.0.1",
            *settings,
        ]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def start(self):
        command = [needs.program("mosquitto"), "-c", self.folder / "mosquitto.conf"]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(self._listening, "Mosquitto")
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()
            self.process = None

    def restart(self):
        self.stop()
        self.start()

    def _listening(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()


class Received(NamedTuple):
    topic: str
    payload: object
    retained: bool
    at: float


class Subscriber:
    """With a `lasting` session, the broker keeps its messages while it reconnects."""

    def __init__(self, port, topic="#", login=None, lasting=True, check=True):
        self._check = check
        self.messages = []
        subscribed = threading.Event()
        self.client = paho.Client(
            paho.CallbackAPIVersion.VERSION2, uuid.uuid4().hex, clean_session=not lasting
        )
        if login:
            self.client.username_pw_set(*login)
        self.client.reconnect_delay_set(0.1, 0.2)
        self.client.on_connect = lambda client, _data, flags, *_: (
            flags.session_present or client.subscribe(topic, qos=1)
        )
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = self._receive
        self.client.connect("127.0.0.1", port)
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.loop_start()
        assert subscribed.wait(PATIENCE)

    def _receive(self, _client, _data, message):
        at = time.monotonic()
        text = message.payload.decode()
        payload = json.loads(text) if text.startswith("{") else text
        self.messages.append(Received(message.topic, payload, message.retain, at))

    def payloads(self, name):
        return [each.payload for each in self.messages if each.topic.endswith(f"/{name}")]

    def durable(self):
        """Durable events in the order of their first arrival, without repeats."""
        firsts = {}
        for event in self.payloads("event"):
            if "seq" in event:
                firsts.setdefault((event["stream"], event["seq"]), event)
        return list(firsts.values())

    def wait_for(self, name, matches=lambda payload: True):
        found = wait_until(lambda: list(filter(matches, self.payloads(name))), f"a {name} message")
        return found[0]

    def wait_for_availability(self, word):
        wait_until(lambda: self.payloads("availability")[-1:] == [word], word)

    def publish(self, topic, payload, retain=False):
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(PATIENCE)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
        for topic, payload, *_ in self.messages if self._check else ():
            name = topic.rpartition("/")[2]
            if name in JSON_TOPICS and not topic.startswith("homeassistant/"):
                checked(name, payload)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()
