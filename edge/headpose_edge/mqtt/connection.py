"""Opening a connection to a broker: secrets, TLS, the handshake, and what to say when it fails.

Each connection gets a new paho client, driven by the caller's thread. Nothing of an old
connection lingers in paho's queues, and there is no hidden thread that could die.
"""

import select
import socket
import ssl
import struct
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from ..errors import InputError
from ..system.passwords import read_password
from .settings import BrokerSettings

_HANDSHAKE_SECONDS = 10.0
_OFFER_SECONDS = 1.5  # some older brokers meet an offer of MQTT 5 with silence
_USUAL_WINDOW = 20
_UNSUPPORTED_VERSION = 132


class BrokerError(Exception):
    """One line that says what failed and how to mend it."""

    def __init__(self, problem: str, lasting: bool = False) -> None:
        super().__init__(problem)
        self.lasting = lasting  # trying again at once will not help


class _NoHandshakeError(BrokerError):
    pass


class Connection(NamedTuple):
    client: paho.Client
    window: int  # how many messages may await their acknowledgement

    def exchange(self, timeout: float, waker: socket.socket | None = None) -> None:
        """Wait for the broker, or for `waker`, then read and write what is possible."""
        client = self.client
        stream: Any = client.socket()
        if stream is None:
            raise BrokerError("the connection was lost")
        decrypted = isinstance(stream, ssl.SSLSocket) and stream.pending()
        readable, writable, _ = select.select(
            [stream, waker] if waker else [stream],
            [stream] if client.want_write() else [],
            [],
            0 if decrypted else timeout,
        )
        if waker and waker in readable:
            waker.recv(4096)
        if (
            ((decrypted or stream in readable) and client.loop_read())
            or (writable and client.loop_write())
            or client.loop_misc()
        ):
            raise BrokerError("the connection was lost")

    def abandon(self) -> None:
        """Close without a goodbye, so that the broker publishes the will."""
        stream: Any = self.client.socket()
        if stream:
            # Otherwise the kernel goes on trying to deliver what is stale by now.
            with suppress(OSError):
                stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            stream.close()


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

    def connect(self, client_id: str, will_topic: str | None = None) -> Connection:
        protocol = self._settings.protocol
        if protocol == "auto":
            # Only MQTT 5 can say that a message was refused; 3.1.1 acknowledges it all the same.
            with suppress(_NoHandshakeError):
                return self._connect(client_id, will_topic, paho.MQTTv5, _OFFER_SECONDS)
        version = paho.MQTTv5 if protocol == "5" else paho.MQTTv311
        return self._connect(client_id, will_topic, version, _HANDSHAKE_SECONDS)

    def _connect(
        self, client_id: str, will_topic: str | None, protocol: MQTTProtocolVersion, patience: float
    ) -> Connection:
        settings = self._settings
        client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        client.max_inflight_messages = 0  # the session keeps to the broker's own limit
        if self._username:
            client.username_pw_set(self._username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        if will_topic:
            client.will_set(will_topic, "offline", qos=1, retain=True)
        connection = Connection(client, _USUAL_WINDOW)
        began = time.monotonic()
        try:
            try:
                client.connect(settings.host, settings.port, settings.keepalive_seconds)
            except OSError as error:
                raise _explain(error) from error
            # A slow network has shown itself by now.
            return self._await_welcome(connection, patience + 5 * (time.monotonic() - began))
        except BaseException:
            connection.abandon()
            raise

    def _await_welcome(self, connection: Connection, patience: float) -> Connection:
        client = connection.client
        answers: list[tuple[Any, Any]] = []
        client.on_connect = lambda _client, _data, _flags, *answer: answers.append(answer)
        deadline = time.monotonic() + patience
        try:
            while not answers and time.monotonic() < deadline:
                connection.exchange(timeout=0.25)
        except BrokerError:
            pass  # a refusal closes the connection too, after its answer
        if not answers or answers[0][0] == _UNSUPPORTED_VERSION:
            hint = "check cert_file and key_file" if self._tls else "use mqtts:// if it needs TLS"
            raise _NoHandshakeError(f"no MQTT answer; check the port, and {hint}")
        reason, properties = answers[0]
        if reason.is_failure:
            raise BrokerError(
                f"refused ({reason}); check username, password and client certificate", lasting=True
            )
        # Otherwise a pose waits up to 40 ms for the broker's TCP acknowledgement of the last.
        stream: Any = client.socket()
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # limits how long an event can travel unmarked
            milliseconds = 1000 * self._settings.keepalive_seconds
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
        limit = getattr(properties, "ReceiveMaximum", _USUAL_WINDOW)
        return Connection(client, min(limit, _USUAL_WINDOW))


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
