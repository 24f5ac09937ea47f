"""One open connection to a broker, within the limits that the broker has declared.

Each gets a new paho client, driven by the caller's thread. Nothing of an old connection lingers in
paho's queues, and there is no hidden thread that could die.
"""

import select
import socket
import ssl
import struct
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

from paho.mqtt import client as paho
from paho.mqtt.subscribeoptions import SubscribeOptions

_PACKET_OVERHEAD = 8  # bytes of a PUBLISH beside its topic and payload
_TOO_FAST = {"Message rate too high", "Quota exceeded"}


class BrokerError(Exception):
    """One line that says what failed and how to mend it."""

    def __init__(self, problem: str, lasting: bool = False, too_fast: bool = False) -> None:
        super().__init__(problem)
        self.lasting = lasting  # trying again at once will not help
        self.too_fast = too_fast  # sending less may


class LostError(BrokerError):
    pass


class Limits(NamedTuple):
    window: int = 20  # how many messages may await their acknowledgement
    packet_bytes: int = 2**28
    qos: int = 1
    retain: bool = True


class Received(NamedTuple):
    topic: str
    payload: bytes
    retain: bool


class Answer(NamedTuple):
    message_id: int
    refusal: str | None

    @property
    def too_fast(self) -> bool:
        return self.refusal in _TOO_FAST


class Connection:
    """`exchange` fills `answers` and `received`, for the caller to empty."""

    def __init__(self, client: paho.Client, limits: Limits) -> None:
        self.limits = limits
        self.answers: deque[Answer] = deque()
        self.received: deque[Received] = deque()
        self.refused_topics: dict[str, str] = {}  # subscriptions, with the reason
        self._client = client
        self._subscribing: dict[int | None, str] = {}
        self._awaited: set[int] = set()
        self._farewell: str | None = None
        client.on_message = self._on_message
        client.on_subscribe = self._on_subscribe
        client.on_unsubscribe = lambda _client, _data, mid, *_: self._answer(mid)
        client.on_disconnect = self._on_disconnect

    @property
    def speaks_5(self) -> bool:
        return self._client.protocol == paho.MQTTv5

    def fits(self, topic: str, payload: bytes) -> bool:
        return len(topic.encode()) + len(payload) + _PACKET_OVERHEAD <= self.limits.packet_bytes

    def send(self, topic: str, payload: bytes, retain: bool = False) -> int:
        """Returns the id that its answer will bear."""
        qos, retain = self.limits.qos, retain and self.limits.retain
        self._client.on_publish = self._on_publish
        sent = self._client.publish(topic, payload, qos, retain)
        if not qos:
            return self.ask_for_receipt(topic)
        self._awaited.add(sent.mid)
        return sent.mid

    def send_if_idle(self, topic: str, payload: bytes) -> None:
        """At QoS 0. Behind a full socket it would only grow stale."""
        if not self._client.want_write():
            self._client.publish(topic, payload)

    def ask_for_receipt(self, topic: str) -> int:
        """A broker answers in order, so any answer shows that it has read what came before."""
        return self.unsubscribe(f"{topic}/receipt")

    def subscribe(self, topic: str, keep_retain_mark: bool = False) -> None:
        """A retained message that arrives live can keep its mark only under MQTT 5."""
        marked = keep_retain_mark and self.speaks_5
        options = SubscribeOptions(retainAsPublished=True) if marked else None
        self._subscribing[self._client.subscribe(topic, options=options)[1]] = topic

    def unsubscribe(self, topic: str) -> int:
        return self._client.unsubscribe(topic)[1] or 0

    def exchange(self, timeout: float, waker: socket.socket | None = None) -> None:
        """Wait for the broker, or for `waker`, then read and write what is possible."""
        client = self._client
        stream: Any = client.socket()
        if stream is None:
            raise self._loss()
        decrypted = isinstance(stream, ssl.SSLSocket) and stream.pending()
        readable, writable, _ = select.select(
            [stream, waker] if waker else [stream],
            [stream] if client.want_write() else [],
            [],
            0 if decrypted else timeout,
        )
        if waker and waker in readable:
            waker.recv(4096)
        try:
            failed = (decrypted or stream in readable) and client.loop_read()
        except (KeyError, ValueError) as error:  # older paho, at an answer that MQTT does not allow
            raise self._loss() from error
        if failed or (writable and client.loop_write()) or client.loop_misc():
            raise self._loss()

    def disconnect(self) -> None:
        """Say goodbye, so that the broker forgets the will."""
        self._client.disconnect()

    def abandon(self) -> None:
        """Close without a goodbye, so that the broker publishes the will."""
        client = self._client
        stream: Any = client.socket()
        if stream:
            # Otherwise the kernel goes on trying to deliver what is stale by now.
            with suppress(OSError):
                stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            stream.close()
        # These refer back to us, and would keep each connection until a full garbage collection.
        client.on_connect = client.on_message = client.on_publish = None
        client.on_subscribe = client.on_unsubscribe = client.on_disconnect = None

    def _loss(self) -> BrokerError:
        if self._farewell == "Session taken over":
            return BrokerError("another client has our client_id; give each its own")
        if self._farewell in _TOO_FAST:
            return BrokerError(f"it closed the connection ({self._farewell})", too_fast=True)
        reason = f" ({self._farewell})" if self._farewell else ""
        return LostError(f"the connection was lost{reason}")

    def _answer(self, message_id: int, reason: Any = None) -> None:
        refusal = str(reason) if reason is not None and reason.is_failure else None
        self.answers.append(Answer(message_id, refusal))

    def _on_publish(self, client: Any, _data: Any, mid: int, reason: Any, _properties: Any) -> None:
        if mid in self._awaited:  # paho also calls this for each pose that it has written
            self._awaited.remove(mid)
            self._answer(mid, reason)
        if not self._awaited:
            client.on_publish = None  # building its arguments costs more than sending a pose

    def _on_message(self, _client: Any, _data: Any, message: Any) -> None:
        self.received.append(Received(message.topic, bytes(message.payload), message.retain))

    def _on_subscribe(self, _client: Any, _data: Any, mid: int, reasons: Any, _more: Any) -> None:
        if (topic := self._subscribing.pop(mid, None)) and reasons[0].is_failure:
            self.refused_topics[topic] = str(reasons[0])

    def _on_disconnect(self, _client: Any, _data: Any, flags: Any, reason: Any, _more: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._farewell = str(reason)
