"""Opening a connection to a broker: secrets, TLS, the handshake, and what to say when it fails."""

import socket
import ssl
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from ...errors import InputError
from ...system.passwords import read_password
from ..settings import BrokerSettings
from .connection import BrokerError, Connection, Limits, LostError

_HANDSHAKE_SECONDS = 10.0
OFFER_SECONDS = 1.5  # some older brokers meet an offer of MQTT 5 with silence
_LOGIN = "check username, password and client certificate"
_ADVICE = {
    "Bad user name or password": _LOGIN,
    "Not authorized": _LOGIN,
    "Client identifier not valid": "set a client_id that it allows",
    "Packet too large": "raise its limit on packet size",
}


class _NoHandshakeError(BrokerError):
    pass


class _OlderProtocolError(_NoHandshakeError):
    pass


class _LimitError(BrokerError):
    """The broker has refused the will for its QoS, or for being retained."""

    def __init__(self, limits: Limits) -> None:
        super().__init__("it refuses our last will")
        self.limits = limits


class Connector:
    """Reads the secrets once, so that a mistake in them stops the start."""

    def __init__(self, settings: BrokerSettings) -> None:
        self._settings = settings
        url = urlsplit(settings.url)
        self._username = settings.username or unquote(url.username or "")
        self._password = settings.password or unquote(url.password or "") or None
        if settings.password_file:
            self._password = read_password(Path(settings.password_file), "password_file")
        self._tls = _tls_context(settings) if settings.tls else None
        self._spoken: MQTTProtocolVersion | None = None

    def connect(self, client_id: str, will_topic: str | None = None) -> Connection:
        def attempt(version: MQTTProtocolVersion, patience: float) -> Connection:
            limits = Limits()
            while True:
                try:
                    return self._connect(client_id, will_topic, version, patience, limits)
                except _LimitError as error:
                    if error.limits == limits:
                        raise
                    limits = error.limits

        protocol = self._settings.protocol
        if protocol == "3.1.1":
            return attempt(paho.MQTTv311, _HANDSHAKE_SECONDS)
        # Only MQTT 5 can say that a message was refused; 3.1.1 acknowledges it all the same.
        if protocol == "5" or self._spoken == paho.MQTTv5:
            return attempt(paho.MQTTv5, _HANDSHAKE_SECONDS)
        try:
            return attempt(paho.MQTTv5, OFFER_SECONDS)
        except _OlderProtocolError:
            pass
        except _NoHandshakeError:
            if self._spoken is None:
                # A broker that was hung, slow or restarting gave no answer either. So once it
                # answers at all, it gets a second offer.
                began = time.monotonic()
                trial = self._connect(client_id, None, paho.MQTTv311, _HANDSHAKE_SECONDS, Limits())
                trial.disconnect()
                trial.abandon()
                with suppress(_NoHandshakeError):
                    return attempt(paho.MQTTv5, OFFER_SECONDS + 3 * (time.monotonic() - began))
        connection = attempt(paho.MQTTv311, _HANDSHAKE_SECONDS)
        self._spoken = paho.MQTTv311
        return connection

    def _connect(
        self,
        client_id: str,
        will_topic: str | None,
        version: MQTTProtocolVersion,
        patience: float,
        limits: Limits,
    ) -> Connection:
        settings = self._settings
        client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=version, reconnect_on_failure=False
        )
        client.max_inflight_messages = 0  # the session keeps to the broker's own limit
        if self._username:
            client.username_pw_set(self._username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        if will_topic:
            client.will_set(will_topic, "offline", limits.qos, limits.retain)
        connection = Connection(client, limits)
        answers: list[tuple[Any, Any]] = []
        client.on_connect = lambda _client, _data, _flags, *answer: answers.append(answer)
        began = time.monotonic()
        try:
            try:
                client.connect(settings.host, settings.port, settings.keepalive_seconds)
            except OSError as error:
                raise _explain(error) from error
            now = time.monotonic()
            deadline = now + patience + 5 * (now - began)  # a slow network has shown itself by now
            with suppress(LostError):  # a refusal closes the connection too, after its answer
                while not answers and time.monotonic() < deadline:
                    connection.exchange(timeout=0.25)
            if not answers:
                raise _NoHandshakeError(self._silence(version))
            connection.limits = self._read_welcome(version, limits, *answers[0])
            _tune(client.socket(), settings.keepalive_seconds)
        except BaseException:
            connection.abandon()
            raise
        return connection

    def _silence(self, version: MQTTProtocolVersion) -> str:
        if self._spoken == paho.MQTTv5:
            return "no MQTT answer; it hangs, or has dropped MQTT 5 (then restart this service)"
        hint = "check cert_file and key_file" if self._tls else "use mqtts:// if it needs TLS"
        if version == paho.MQTTv311:  # which has no way to say so
            hint += "; it must also allow QoS 1 and retained messages"
        return f"no MQTT answer; check the port, and {hint}"

    def _read_welcome(
        self, version: MQTTProtocolVersion, limits: Limits, reason: Any, properties: Any
    ) -> Limits:
        if reason == "Unsupported protocol version":
            raise _OlderProtocolError("it refuses our version of MQTT; check `protocol`")
        if version == paho.MQTTv5:
            self._spoken = version
        if reason == "QoS not supported":
            raise _LimitError(limits._replace(qos=0))
        if reason == "Retain not supported":
            raise _LimitError(limits._replace(retain=False))
        if reason.is_failure:
            advice = _ADVICE.get(str(reason), "see its log")
            raise BrokerError(f"refused ({reason}); {advice}", lasting=str(reason) in _ADVICE)
        return Limits(
            min(limits.window, getattr(properties, "ReceiveMaximum", limits.window)),
            getattr(properties, "MaximumPacketSize", limits.packet_bytes),
            min(limits.qos, getattr(properties, "MaximumQoS", 1)),
            limits.retain and bool(getattr(properties, "RetainAvailable", True)),
        )


def _tune(stream: Any, keepalive_seconds: int) -> None:
    if stream is None:
        raise LostError("the connection was lost")
    # Otherwise a pose waits up to 40 ms for the broker's TCP acknowledgement of the last.
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # limits how long a message can be under way
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * keepalive_seconds)


def _explain(error: OSError) -> BrokerError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return BrokerError(
            f"its certificate is not trusted ({error.verify_message});"
            " check ca_file, the host name and this device's date",
            lasting=True,
        )
    if isinstance(error, ssl.SSLError):
        return BrokerError(
            f"TLS failed ({error.reason}); check that the port is for TLS, and cert_file"
        )
    if isinstance(error, socket.gaierror):
        return BrokerError("its host name is unknown; check the url and the network")
    return BrokerError(
        f"unreachable ({error.strerror or error}); check that it runs, the url and the network"
    )


def _tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    files = f"ca_file {settings.ca_file}"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        # Python 3.13 alone demands extensions that most home-made authorities lack.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.cert_file:
            files = f"cert_file {settings.cert_file} or its key_file"
            # An empty password fails on an encrypted key, where none would prompt for one.
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except ssl.SSLError as error:
        raise InputError(f"{files}: not PEM, encrypted, or not a matching pair") from error
    except OSError as error:
        raise InputError(f"{files}: {error.strerror}") from error
    return context
