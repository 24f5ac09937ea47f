import signal
import socket
import subprocess
import sys
import threading

import pytest

from headpose_edge.attention import Observation
from headpose_edge.clock import Clock
from headpose_edge.errors import InputError
from headpose_edge.mqtt import connection, link, outbox, session
from headpose_edge.mqtt.embedded import embedded_broker
from headpose_edge.mqtt.incoming import Request, read_speed
from headpose_edge.mqtt.store import Store
from support import needs
from support.broker import Mosquitto, Subscriber, wait_until

PATIENT = "mqtt.late_seconds = 600"


def table(url, *lines):
    return "\n".join(["[[broker]]", f'url = "{url}"', *lines])


def event(kind, **fields):
    return {"type": kind, **Clock().stamp(), "late": False, **fields}


def visit(number):
    return event("visit_started", visit=str(number), visitors=1)


def found(face=1):
    return event("face_found", face=face, pose="front")


def pose():
    return {"time": Clock().timestamp(), "seconds": 0, **Observation(0).as_json()}


def state(publisher, index=0):
    return publisher.status()["brokers"][index]


def visits_at(subscriber):
    return [int(event["visit"]) for event in subscriber.durable()]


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
    monkeypatch.setattr(session, "_ORDER_SECONDS", 60)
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
    publisher.publish("alerts", {"active": ["long_glance"]})
    publisher.publish("alerts", {"active": []})
    broker.start()
    assert subscriber.wait_for("event")["late"]
    assert [message.topic.rpartition("/")[2] for message in subscriber.messages] == [
        "alerts",
        "availability",
        "event",
    ]
    assert subscriber.payloads("alerts") == [{"active": []}]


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
    publisher = start(uplink, table(broker.url))
    publisher.publish("event", visit(1))
    subscriber.wait_for("event")
    publisher.close(hurry=True)
    assert state(publisher)["problem"] is None, "it was still waiting for its first answer"
    assert state(publisher)["events_queued"] == 1


def test_a_stalled_disk_holds_up_only_durable_events(start, broker, subscriber, monkeypatch):
    disk, write = threading.Event(), Store._write
    monkeypatch.setattr(Store, "_write", lambda *given: disk.wait(60) and write(*given))
    publisher = start(table(broker.url))
    publisher.publish("event", visit(1))
    publisher.publish("event", found())
    publisher.publish("pose", pose())
    publisher.publish("alerts", {"active": []})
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
    assert (tmp_path / "events.sqlite").stat().st_size == 0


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


def test_a_long_outage_keeps_only_the_newest_events(start, broker, subscriber):
    broker.stop()
    publisher = start("mqtt.queue_events = 20", table(broker.url))
    for number in range(300):
        publisher.publish("event", visit(number))
    wait_until(lambda: publisher.status()["events_dropped"] == 280)
    broker.start()
    wait_until(lambda: visits_at(subscriber) == list(range(280, 300)))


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


def test_commands_are_off_by_default(start, broker, subscriber):
    publisher = start('vehicle.speed_topic = "speed"', table(broker.url))
    subscriber.wait_for_availability("online")
    subscriber.publish("headpose/van/command", "pause")
    subscriber.publish("speed", "50")
    assert list(wait_until(lambda: publisher.requests)) == [Request("speed", 50)]


def test_retained_commands_and_old_speeds_are_ignored(start, broker, subscriber):
    subscriber.publish("headpose/van/command", "pause", retain=True)
    subscriber.publish("speed", "0", retain=True)
    publisher = start('vehicle.speed_topic = "speed"', table(broker.url, "commands = true"))
    subscriber.wait_for_availability("online")
    subscriber.publish("headpose/van/command", "calibrate", retain=True)
    subscriber.publish("headpose/van/command", "reboot")
    subscriber.publish("speed", "80", retain=True)
    subscriber.publish("headpose/van/command", "Resume\n")
    wait_until(lambda: Request("resume") in publisher.requests)
    assert list(publisher.requests) == [Request("speed", 80), Request("resume")]


@pytest.mark.parametrize(
    ("payload", "speed"),
    [
        (b"52", 52),
        (b" 0.5\n", 0.5),
        (b"-8", 8),
        (b'"52"', 52),
        (b'{"speed": 52, "unit": "km/h"}', 52),
        *(
            (bad, None)
            for bad in (b"", b"fast", b"NaN", b'"nan"', b"1e9", b"false", b"{}", b"\xff")
        ),
    ],
)
def test_speeds(payload, speed):
    assert read_speed(payload) == Request("speed", speed)


def test_passwords_and_the_example_access_rules(start, stack, tmp_path, caplog):
    passwords = tmp_path / "passwords"
    passwords.write_text("van:s3cr@t\noffice:desk\nother:x\n")
    subprocess.run([needs.program("mosquitto_passwd"), "-U", passwords], check=True)
    settings = f"password_file {passwords}", f"acl_file {needs.ROOT / 'examples/fleet.acl'}"
    broker = stack.enter_context(Mosquitto(tmp_path, *settings, anonymous=False))
    office = stack.enter_context(Subscriber(broker.port, login=("office", "desk")))
    other = stack.enter_context(Subscriber(broker.port, login=("other", "x")))

    refused = start(table(f"mqtt://van:wr0ng@127.0.0.1:{broker.port}"))
    assert "check username, password" in wait_until(lambda: state(refused)["problem"])
    assert "wr0ng" not in caplog.text + str(refused.status())
    refused.close(hurry=True)

    (tmp_path / "secret").write_bytes(b"s3cr@t\r\n")
    login = 'username = "van"', 'password_file = "secret"', "commands = true"
    publisher = start(table(broker.url, *login))
    office.wait_for_availability("online")
    other.publish("headpose/van/command", "pause")
    office.publish("headpose/van/command", "resume")
    assert list(wait_until(lambda: publisher.requests)) == [Request("resume")]
    assert not other.messages
    publisher.close(hurry=False)
    office.wait_for_availability("offline")

    start(table(f"mqtt://van:s3cr%40t@127.0.0.1:{broker.port}"))
    office.wait_for_availability("online")


@pytest.fixture
def secure(tmp_path, stack):
    """A broker that demands a client certificate, with its own made out to 127.0.0.1."""

    def certify(name, *options):
        files = "-keyout", f"{name}.key", "-out", f"{name}.crt", "-subj", f"/CN={name}"
        request = "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"
        command = [needs.program("openssl"), *request, *files, *options]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    certify("ca")
    signed = "-CA", "ca.crt", "-CAkey", "ca.key"
    certify("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certify("van", *signed)
    files = {"cafile": "ca.crt", "certfile": "server.crt", "keyfile": "server.key"}
    settings = [f"{key} {tmp_path / name}" for key, name in files.items()]
    return stack.enter_context(Mosquitto(tmp_path, *settings, "require_certificate true"))


TRUST = 'ca_file = "ca.crt"'
IDENTITY = 'cert_file = "van.crt"\nkey_file = "van.key"'


def test_tls_with_a_client_certificate(start, secure):
    publisher = start(table(f"mqtts://127.0.0.1:{secure.port}", TRUST, IDENTITY))
    for number in range(50):
        publisher.publish("event", visit(number))
    wait_until(lambda: state(publisher)["events_queued"] == 0)


@pytest.mark.parametrize(
    ("address", "lines", "hint"),
    [
        ("mqtts://127.0.0.1", [IDENTITY], "not trusted"),
        ("mqtts://localhost", [TRUST, IDENTITY], "Hostname mismatch"),
        ("mqtts://127.0.0.1", [TRUST], "cert_file"),
        ("mqtt://127.0.0.1", [], "mqtts://"),
    ],
)
def test_tls_is_verified_and_its_faults_are_explained(start, secure, address, lines, hint):
    publisher = start(table(f"{address}:{secure.port}", *lines))
    wait_until(lambda: hint in (state(publisher)["problem"] or ""))
    assert not state(publisher)["connected"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('ca_file = "missing"', "ca_file .*missing: No such file"),
        ('cert_file = "config.toml"', "cert_file .*not PEM"),
        ('username = "a"\npassword_file = "missing"', "password_file .*missing: No such file"),
    ],
)
def test_an_unreadable_secret_stops_the_start(start, broker, line, message):
    with pytest.raises(InputError, match=message):
        start(table(f"mqtts://127.0.0.1:{broker.port}", line))
