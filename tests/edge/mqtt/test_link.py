"""A connection that meets an old broker, a frozen one, or a fault in its own thread."""

import signal
import sys

import pytest

from headpose_edge.mqtt import connection, link, outbox, session
from headpose_edge.mqtt.embedded import embedded_broker
from headpose_edge.mqtt.incoming import Request
from support.broker import Subscriber, wait_until
from support.messages import state, table, visit, visits_at


def test_a_broker_without_mqtt_5_works_too(start, stack):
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
        (connection.Connector, "_await_welcome", None),
        (session.Session, "_on_acknowledgement", None),
        (link.Link, "_on_availability", None),
        (link.Link, "_on_command", "headpose/van/command"),
        (link.Link, "_on_speed", "speed"),
        (link.Link, "_on_birth", "homeassistant/status"),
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
@pytest.mark.parametrize(("owner", "step"), [(link.Link, "_converse"), (outbox.Outbox, "_commit")])
def test_a_dead_thread_is_noticed(start, broker, monkeypatch, owner, step):
    monkeypatch.setattr(owner, step, lambda *_: sys.exit())
    publisher = start(table(broker.url), wait=False)
    with pytest.raises(RuntimeError, match="thread"):
        wait_until(publisher.check)


def test_a_frozen_broker_is_given_up_and_loses_nothing(start, broker, subscriber):
    publisher = start(table(broker.url, "keepalive_seconds = 1"))
    subscriber.wait_for_availability("online")
    broker.process.send_signal(signal.SIGSTOP)
    try:
        publisher.publish("event", visit(1))
        wait_until(lambda: not state(publisher)["connected"])
        assert state(publisher)["events_queued"] == 1
    finally:
        broker.process.send_signal(signal.SIGCONT)
    wait_until(lambda: visits_at(subscriber) == [1] and state(publisher)["connected"])
