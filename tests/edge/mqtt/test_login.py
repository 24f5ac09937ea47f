"""Passwords, access rules and TLS."""

import subprocess

import pytest

from headpose_edge.errors import InputError
from headpose_edge.mqtt.incoming import Request
from support import needs
from support.broker import Mosquitto, Subscriber, wait_until
from support.messages import state, table, visit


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
