"""What reaches each broker, and in which order, across outages and restarts."""

import socket
import threading
from unittest import mock

from headpose_edge.mqtt.queue import database
from headpose_edge.mqtt.transport import session
from support.broker import Mosquitto, Subscriber, wait_until
from support.messages import alerts, found, pose, state, table, visit, visits_at

PATIENT = "mqtt.late_seconds = 600"


def test_closing_sends_everything_and_then_offline(start, broker, subscriber):
    publisher = start(PATIENT, table(broker.url))
    for number in range(150):
        publisher.publish("pose", pose())
        publisher.publish("event", visit(number))
    publisher.close(hurry=False)
    subscriber.wait_for_availability("offline")
    assert subscriber.payloads("availability") == ["online", "offline"]
    assert len(subscriber.payloads("pose")) == 150
    assert [(event["seq"], event["late"]) for event in subscriber.payloads("event")] == [
        (seq, False) for seq in range(1, 151)
    ]
    assert publisher.status()["events_queued"] == 0


def test_live_and_durable_events_keep_their_order(start, broker, subscriber, monkeypatch):
    monkeypatch.setattr(session, "ORDER_SECONDS", 60)
    publisher = start(table(broker.url))
    events = [visit(number) if number % 3 else found(number) for number in range(30)]
    for each in events:
        publisher.publish("event", each)
    wait_until(lambda: len(subscriber.payloads("event")) == 30)
    received = subscriber.payloads("event")
    assert [int(each.get("visit") or each["face"]) for each in received] == list(range(30))
    assert all(("seq" in each) == ("visit" in each) for each in received)


def test_only_durable_events_and_state_outlast_an_outage(start, broker, subscriber):
    broker.stop()
    publisher = start("mqtt.late_seconds = 0.001", table(broker.url))
    assert "unreachable" in wait_until(lambda: state(publisher)["problem"])
    publisher.publish("pose", pose())
    publisher.publish("event", found())
    publisher.publish("event", visit(1))
    publisher.publish("alerts", alerts("long_glance"))
    publisher.publish("alerts", alerts())
    broker.start()
    assert subscriber.wait_for("event")["late"]
    assert [message.topic.rpartition("/")[2] for message in subscriber.messages] == [
        "alerts",
        "availability",
        "event",
    ]
    assert [each["active"] for each in subscriber.payloads("alerts")] == [[]]


def test_a_restart_sends_the_backlog_late_and_ends_what_was_open(start, broker, subscriber):
    broker.stop()
    publisher = start(PATIENT, table(broker.url))
    publisher.publish("event", visit(7))
    publisher.close(hurry=True)
    broker.start()
    start(PATIENT, table(broker.url)).publish("event", visit(8))
    wait_until(lambda: len(subscriber.durable()) == 3)
    assert [
        (each["seq"], each["type"], each["visit"], each["late"], each.get("interrupted"))
        for each in subscriber.durable()
    ] == [
        (1, "visit_started", "7", True, None),
        (2, "visit_ended", "7", True, True),
        (3, "visit_started", "8", False, None),
    ]


def test_each_broker_has_its_own_topics_and_pace(start, broker, subscriber, stack, tmp_path):
    fleet = stack.enter_context(Mosquitto(tmp_path))
    office = stack.enter_context(Subscriber(fleet.port))
    fleet.stop()
    publisher = start(table(broker.url), table(fleet.url, 'topics = ["event"]', 'prefix = "a/b"'))
    for number in range(5):
        publisher.publish("event", visit(number))
    wait_until(lambda: visits_at(subscriber) == list(range(5)))
    wait_until(lambda: [state(publisher, index)["events_queued"] for index in (0, 1)] == [0, 5])
    fleet.start()
    wait_until(lambda: visits_at(office) == list(range(5)))
    publisher.publish("pose", pose())
    publisher.close(hurry=False)
    office.wait_for_availability("offline")
    assert {each.topic for each in office.messages} == {"a/b/van/availability", "a/b/van/event"}
    assert len(subscriber.payloads("event")) == 5


def test_an_uplink_that_never_answers_holds_up_nothing(start, broker, subscriber, stack):
    silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    uplink = table(f"mqtt://127.0.0.1:{silent.getsockname()[1]}")
    publisher = start(uplink, 'protocol = "5"', table(broker.url))
    publisher.publish("event", visit(1))
    subscriber.wait_for("event")
    publisher.close(hurry=True)
    assert state(publisher)["events_queued"] == 1


def test_a_stalled_disk_holds_up_only_durable_events(start, broker, subscriber, monkeypatch):
    disk, write = threading.Event(), database.write
    monkeypatch.setattr(database, "write", lambda *given: disk.wait(60) and write(*given))
    publisher = start(table(broker.url))
    publisher.publish("event", visit(1))
    publisher.publish("event", found())
    publisher.publish("pose", pose())
    publisher.publish("alerts", alerts())
    for topic in ("event", "pose", "alerts"):
        subscriber.wait_for(topic)
    assert not subscriber.durable(), "nothing durable is sent before it is stored"
    disk.set()
    wait_until(subscriber.durable)


def test_an_idle_service_writes_nothing(start, broker, subscriber, tmp_path):
    publisher = start(table(broker.url))
    publisher.publish("pose", pose())
    publisher.publish("event", found())
    publisher.close(hurry=False)
    assert not (tmp_path / "events.sqlite").exists()


def test_events_that_the_broker_refuses_are_kept(start, stack, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "REFUSAL_SECONDS", 0.1)
    rules = tmp_path / "rules"
    rules.write_text("topic read #\ntopic write headpose/van/availability\n")
    broker = stack.enter_context(Mosquitto(tmp_path, f"acl_file {rules}"))
    subscriber = stack.enter_context(Subscriber(broker.port))
    publisher = start(table(broker.url))
    publisher.publish("event", visit(1))
    assert "headpose/van/event (Not authorized)" in wait_until(lambda: state(publisher)["problem"])
    assert state(publisher)["events_queued"] == 1
    rules.write_text("topic readwrite #\n")
    broker.restart()
    wait_until(lambda: visits_at(subscriber) == [1] and not state(publisher)["problem"])


def test_a_long_outage_keeps_only_the_newest_events(start, broker, subscriber):
    broker.stop()
    publisher = start("mqtt.queue_events = 20", table(broker.url))
    for number in range(300):
        publisher.publish("event", visit(number))
    wait_until(lambda: publisher.status()["events_dropped"] == 280)
    broker.start()
    wait_until(lambda: visits_at(subscriber) == list(range(280, 300)))


def test_a_run_with_one_broker_of_two_leaves_the_others_backlog(start, broker, stack, tmp_path):
    fleet = stack.enter_context(Mosquitto(tmp_path))
    office = stack.enter_context(Subscriber(fleet.port))
    fleet.stop()
    publisher = start(table(broker.url), table(fleet.url))
    publisher.publish("event", visit(1))
    publisher.close(hurry=False)
    publisher = start(table(broker.url))
    publisher.close(hurry=False)
    assert publisher.status()["events_kept"] == {fleet.url: 1}
    fleet.start()
    start(table(broker.url), table(fleet.url))
    assert wait_until(office.durable)[0]["type"] == "visit_started"


def test_a_queue_that_cannot_be_read_does_not_hold_up_the_end(start, broker, monkeypatch):
    monkeypatch.setattr(database, "read", mock.Mock(side_effect=OSError("no card")))
    publisher = start(table(broker.url, "keepalive_seconds = 1"))
    publisher.publish("event", visit(1))
    publisher.close(hurry=False)
    assert "no card" in publisher.status()["queue_problem"]
