"""Brokers that hang, throttle or set limits."""

import signal
import time
from contextlib import contextmanager

import pytest

from headpose_edge.mqtt.transport import connector, pace
from support.broker import Mosquitto, Subscriber, wait_until
from support.gateway import Gateway
from support.messages import alerts, event, state, table, visit, visits_at


@contextmanager
def hung(broker):
    broker.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        broker.process.send_signal(signal.SIGCONT)


def problem_with(publisher, words):
    return wait_until(lambda: words in (state(publisher)["problem"] or ""), words)


def test_a_hung_broker_is_given_up_and_its_lateness_shows(start, broker, subscriber, monkeypatch):
    monkeypatch.setattr(pace, "PATIENCE_SECONDS", 1)
    publisher = start(table(broker.url))
    subscriber.wait_for_availability("online")
    with hung(broker):
        publisher.publish("event", visit(1))
        publisher.publish("alerts", alerts("long_glance"))
        raised_at = time.monotonic()
        wait_until(lambda: state(publisher)["problem"] and not state(publisher)["connected"])
        assert state(publisher)["events_queued"] == 1
        hung_for = time.monotonic() - raised_at
    wait_until(lambda: visits_at(subscriber) == [1] and subscriber.payloads("alerts"))
    for message in subscriber.messages:
        if message.topic.endswith(("event", "alerts")):
            assert message.at - message.payload["uptime"] > hung_for - 0.001
    wait_until(lambda: state(publisher)["connected"] and not state(publisher)["problem"])
    subscriber.wait_for_availability("online")


def test_it_never_steps_down_from_mqtt_5(start, broker, stack, monkeypatch):
    gateway = stack.enter_context(Gateway(broker))
    publisher = start(table(gateway.url))
    assert state(publisher)["protocol"] == "5"
    monkeypatch.setattr(connector, "OFFER_SECONDS", 0.1)
    monkeypatch.setattr(connector, "_HANDSHAKE_SECONDS", 0.3)
    gateway.ignore_5 = 3
    broker.restart()
    wait_until(lambda: not gateway.ignore_5 and state(publisher)["connected"])
    assert set(gateway.offers) == {5}


@pytest.mark.parametrize(("ignored", "protocol"), [(1, "5"), (100, "3.1.1")])
def test_a_broker_that_misses_the_first_offer_gets_another(
    start, broker, stack, monkeypatch, ignored, protocol
):
    monkeypatch.setattr(connector, "OFFER_SECONDS", 1)
    gateway = stack.enter_context(Gateway(broker, ignore_5=ignored))
    assert state(start(table(gateway.url)))["protocol"] == protocol


@pytest.mark.parametrize("stopping", [False, True])
def test_a_broker_that_stops_acknowledging_is_sent_less(
    start, broker, subscriber, stack, monkeypatch, caplog, stopping
):
    monkeypatch.setattr(pace, "PATIENCE_SECONDS", 2)
    gateway = stack.enter_context(Gateway(broker, rate=40))
    publisher = start(table(gateway.url))
    for number in range(80):
        publisher.publish("event", visit(number))
    if stopping:
        publisher.close(hurry=False)
    wait_until(lambda: visits_at(subscriber) == list(range(80)))
    assert "has not acknowledged" in caplog.text


def test_the_pace_falls_below_a_limit_in_one_step_and_recovers():
    limited = pace.Pace(15)
    for index in range(99):
        limited.answered(index / 500, index / 500)
    limited.slow_down(10)
    assert limited.rate == pytest.approx(50, abs=1)
    for minute in range(30):
        limited.sent(60 * minute)
    assert limited.rate == pace.FULL_RATE


def test_a_slow_broker_is_waited_for_and_a_quick_one_is_not():
    slow = pace.Pace(15)
    slow.wait_longer()
    for _ in range(100):
        slow.answered(12, sent_at=0)
    assert slow.patience == 24
    for _ in range(100):
        slow.answered(12, sent_at=12)
    assert slow.patience == pace.PATIENCE_SECONDS


@pytest.fixture
def limited(tmp_path, stack):
    def limited(*settings):
        broker = stack.enter_context(Mosquitto(tmp_path, *settings))
        return broker, stack.enter_context(Subscriber(broker.port))

    return limited


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["max_qos 0"], "only QoS 0"),
        (["retain_available false"], "retains no message"),
        (["max_qos 0", "retain_available false"], "who is away; it retains no"),
    ],
)
def test_limits_on_qos_and_retaining_are_respected_and_named(start, limited, settings, words):
    broker, subscriber = limited(*settings)
    publisher = start(table(broker.url))
    publisher.publish("alerts", alerts())
    for number in range(50):
        publisher.publish("event", visit(number))
    wait_until(lambda: visits_at(subscriber) == list(range(50)))
    wait_until(lambda: not state(publisher)["events_queued"])
    problem_with(publisher, words)
    assert subscriber.payloads("availability") == ["online"]


def test_a_packet_limit_is_respected_and_named(start, limited):
    broker, subscriber = limited("max_packet_size 400")
    publisher = start(table(broker.url))
    trace = [[-0.25 * index, -45, -10, 0] for index in range(20)]
    publisher.publish("event", event("alert_started", alert="long_glance", trace=trace))
    assert "trace" not in subscriber.wait_for("event")
    problem_with(publisher, "limit of 400 bytes is too small for the traces")
    publisher.publish("event", event("alert_started", alert="camera_fault", problem="x" * 400))
    problem_with(publisher, "too small for headpose/van/event")
    publisher.publish("alerts", alerts())
    subscriber.wait_for("alerts")
    wait_until(lambda: state(publisher)["events_queued"] == 1)
    assert subscriber.payloads("availability") == ["online"]


@pytest.mark.parametrize(
    ("setting", "protocol", "words"),
    [
        ("message_size_limit 100", "auto", "bytes to headpose/van/event"),
        ("max_packet_size 150", "3.1.1", "limits on packet size"),
        ("retain_available false", "3.1.1", "retained messages"),
    ],
)
def test_a_limit_that_the_broker_does_not_state_is_named(start, limited, setting, protocol, words):
    publisher = start(table(limited(setting)[0].url, f'protocol = "{protocol}"'))
    publisher.publish("event", visit(1))
    problem_with(publisher, words)
    assert state(publisher)["events_queued"] == 1
