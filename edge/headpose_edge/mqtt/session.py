"""What is sent over one connection, and in which order."""

import socket
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from .connection import BrokerError, Connection
from .outbox import Feed, Outbox

# Live messages that may wait for a slow connection; beyond that the oldest go.
_BACKLOG = 2000
# A live event waits this long for the durable ones raised before it, which go by way of the disk.
_ORDER_SECONDS = 0.25
REFUSAL_SECONDS = 10.0


class Message(NamedTuple):
    topic: str
    payload: bytes | str
    retain: bool = False


class _LiveEvent(NamedTuple):
    payload: bytes
    after_id: int
    due: float


class Session:
    """Any thread may queue messages. All else belongs to the link's thread."""

    def __init__(
        self,
        connection: Connection,
        base: str,
        broker: str,
        outbox: Outbox | None,
        wake: Callable[[], None],
    ) -> None:
        self.poses: deque[bytes] = deque(maxlen=_BACKLOG)
        self.messages: deque[Message] = deque(maxlen=_BACKLOG)
        self.refusals: dict[str, str] = {}  # by topic, the reason given for its last message
        self.acknowledged_at = time.monotonic()
        self._connection = connection
        self._base = base
        self._broker = broker
        self._outbox = outbox
        self._wake = wake
        self._events: deque[_LiveEvent] = deque(maxlen=_BACKLOG)
        self._in_flight: dict[int, tuple[str, Feed | None, int]] = {}
        self._feed: Feed | None = None
        self._follow_at = 0.0

    @property
    def drained(self) -> bool:
        stored = self._outbox and self._feed and self._outbox.waiting(self._broker)
        return not (stored or self.poses or self.messages or self._events or self._in_flight)

    def queue_event(self, payload: bytes) -> None:
        after_id = self._outbox.last_id if self._outbox else 0
        self._events.append(_LiveEvent(payload, after_id, time.monotonic() + _ORDER_SECONDS))

    def step(self, timeout: float, waker: socket.socket) -> None:
        client = self._connection.client
        if self._outbox and not self._feed and time.monotonic() >= self._follow_at:
            self._feed = self._outbox.follow(self._broker, self._wake)
        while self.messages and self._has_room:  # so that no pose comes before `online`
            self._send(self.messages.popleft())
        while self.poses:
            pose = self.poses.popleft()
            if not client.want_write():  # behind a full socket it would only grow stale
                client.publish(f"{self._base}/pose", pose)
        while self._has_room and self._send_event():
            pass
        self._connection.exchange(min(timeout, _ORDER_SECONDS) if self._events else timeout, waker)

    def say_goodbye(self, seconds: float) -> None:
        """If `offline` is not acknowledged in time, the will says it instead."""
        self._send(Message(f"{self._base}/availability", "offline", retain=True))
        deadline = time.monotonic() + seconds
        while self._in_flight:
            if time.monotonic() >= deadline:
                raise BrokerError("no answer to the last messages")
            self._connection.exchange(timeout=0.05)
        self._connection.client.disconnect()

    @property
    def _has_room(self) -> bool:
        return len(self._in_flight) < self._connection.window

    def _send_event(self) -> bool:
        feed = self._feed
        topic = f"{self._base}/event"
        if self._events and (
            not feed
            or self._events[0].after_id <= feed.sent_id
            or self._events[0].due <= time.monotonic()
        ):
            self._send(Message(topic, self._events.popleft().payload))
        elif self._outbox and feed and feed.ready:
            stored = feed.take()
            self._send(Message(topic, self._outbox.payload(stored)), feed, stored.id)
        else:
            return False
        return True

    def _send(self, message: Message, feed: Feed | None = None, event_id: int = 0) -> None:
        client = self._connection.client
        client.on_publish = self._on_acknowledgement
        sent = client.publish(message.topic, message.payload, qos=1, retain=message.retain)
        self._in_flight[sent.mid] = message.topic, feed, event_id

    def _on_acknowledgement(
        self, client: Any, _data: Any, mid: int, reason: Any, _properties: Any
    ) -> None:
        if mid not in self._in_flight:  # paho also calls this for each pose that it has written
            return
        topic, feed, event_id = self._in_flight.pop(mid)
        self.acknowledged_at = time.monotonic()
        if not self._in_flight:
            client.on_publish = None  # building its arguments costs more than sending a pose
        if not reason.is_failure:
            self.refusals.pop(topic, None)
            if feed:
                feed.acknowledge(event_id)
            return
        self.refusals[topic] = str(reason)
        if self._outbox and feed and feed is self._feed:
            self._outbox.unfollow(self._broker)
            self._feed = None
            self._follow_at = time.monotonic() + REFUSAL_SECONDS
