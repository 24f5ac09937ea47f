"""A connection that meets an old broker, new settings, or a fault in its own thread."""

import sys

import pytest

from headpose_edge.mqtt.embedded import embedded_broker
from headpose_edge.mqtt.incoming import Request
from headpose_edge.mqtt.queue.event_queue import EventQueue
from headpose_edge.mqtt.transport import connector
from headpose_edge.mqtt.transport.connection import Connection
from headpose_edge.mqtt.transport.connector import Connector
from headpose_edge.mqtt.transport.link import Link
from headpose_edge.mqtt.transport.listener import Listener
from headpose_edge.service.config.loading import load_config
from support.broker import Subscriber, wait_until
from support.messages import alerts, table, visit, visits_at


def test_a_broker_without_mqtt_5_works_too(start, stack, monkeypatch):
    monkeypatch.setattr(connector, "OFFER_SECONDS", 0.2)
    port = stack.enter_context(embedded_broker())
    subscriber = stack.enter_context(Subscriber(port))
    publisher = start(table(f"mqtt://127.0.0.1:{port}", "commands = true"))
    publisher.publish("event", visit(1))
    wait_until(lambda: visits_at(subscriber) == [1])
    subscriber.publish("headpose/van/command", "pause")
    wait_until(lambda: list(publisher.requests) == [Request("pause")])


@pytest.mark.parametrize(
    ("owner", "callback", "topic"),
    [
        (Connector, "_read_welcome", None),
        (Connection, "_on_publish", None),
        (Listener, "_on_availability", None),
        (Listener, "_on_command", "headpose/van/command"),
        (Listener, "_on_speed", "speed"),
        (Listener, "_on_birth", "homeassistant/status"),
    ],
)
def test_delivery_outlives_a_fault_in_any_callback(
    start, broker, subscriber, monkeypatch, owner, callback, topic
):
    original, faults = getattr(owner, callback), []

    def fail_once(*arguments):
        if not faults:
            faults.append(callback)
            raise RuntimeError("a fault")
        return original(*arguments)

    monkeypatch.setattr(owner, callback, fail_once)
    options = table(broker.url, "commands = true", "home_assistant = true")
    publisher = start('vehicle.speed_topic = "speed"', options)
    if topic:
        subscriber.wait_for_availability("online")
        subscriber.publish(topic, "0")
    wait_until(lambda: faults)
    publisher.publish("event", visit(1))
    wait_until(lambda: visits_at(subscriber) == [1])
    broker.restart()
    publisher.publish("event", visit(2))
    wait_until(lambda: visits_at(subscriber) == [1, 2])
    publisher.check()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize(("owner", "step"), [(Link, "_converse"), (EventQueue, "work")])
def test_a_dead_thread_is_noticed(start, broker, monkeypatch, owner, step):
    monkeypatch.setattr(owner, step, lambda *_: sys.exit())
    publisher = start(table(broker.url), wait=False)
    with pytest.raises(RuntimeError, match="thread"):
        wait_until(publisher.check)


@pytest.mark.parametrize("birth_topic", ["homeassistant/status", "homeassistant/2/status"])
def test_home_assistant_is_heard_under_another_prefix(start, broker, subscriber, birth_topic):
    publisher = start(
        table(broker.url, "home_assistant = true", 'home_assistant_prefix = "homeassistant/2"')
    )
    publisher.publish("alerts", alerts())
    subscriber.wait_for("alerts")
    subscriber.publish(birth_topic, "online")
    wait_until(lambda: len(subscriber.payloads("alerts")) == 2)


def test_a_new_speed_topic_is_followed_on_the_same_connection(start, broker, subscriber):
    def hears(kmh):
        subscriber.publish("old", "10")
        subscriber.publish("new", "20")
        return Request("speed", kmh) in publisher.requests

    publisher = start('vehicle.speed_topic = "old"', table(broker.url))
    wait_until(lambda: hears(10))
    publisher.reconfigure(load_config(None, {"profile": "vehicle", "vehicle.speed_topic": "new"}))
    wait_until(lambda: hears(20))
    publisher.requests.clear()
    wait_until(lambda: hears(20))
    assert Request("speed", 10) not in publisher.requests
    assert subscriber.payloads("availability") == ["online"]
