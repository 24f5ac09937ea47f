"""What the service subscribes to on one connection, and what it makes of each message."""

import logging
from collections.abc import Callable

from ..discovery import birth_topics
from ..incoming import Request, read_command, read_speed
from ..settings import BrokerSettings
from .connection import Connection, Received

log = logging.getLogger(__name__)


class Listener:
    """`restate` sends our state again; given True, the last pose too."""

    def __init__(
        self,
        connection: Connection,
        settings: BrokerSettings,
        base: str,
        on_request: Callable[[Request], None],
        restate: Callable[[bool], None],
    ) -> None:
        self._connection = connection
        self._name = settings.name
        self._on_request = on_request
        self._restate = restate
        self._speed_topic: str | None = None
        self._handlers: dict[str, Callable[[Received], None]] = {}
        self.listen(f"{base}/availability", self._on_availability)
        if settings.commands:
            self.listen(f"{base}/command", self._on_command, keep_retain_mark=True)
        if settings.home_assistant:
            for topic in birth_topics(settings):
                self.listen(topic, self._on_birth)

    @property
    def problem(self) -> str | None:
        for topic, reason in self._connection.refused_topics.items():
            if self._handlers.get(topic) in (self._on_command, self._on_speed):
                return f"it refuses us a subscription to {topic} ({reason}); check its access rules"
        return None

    def listen(
        self, topic: str, handler: Callable[[Received], None], keep_retain_mark: bool = False
    ) -> None:
        self._handlers[topic] = handler
        self._connection.subscribe(topic, keep_retain_mark)

    def follow_speed(self, topic: str | None) -> None:
        if topic == self._speed_topic:
            return
        if self._speed_topic:
            del self._handlers[self._speed_topic]
            self._connection.unsubscribe(self._speed_topic)
        if topic:
            self.listen(topic, self._on_speed)
        self._speed_topic = topic

    def handle_received(self) -> None:
        received = self._connection.received
        while received:
            message = received.popleft()
            if handler := self._handlers.get(message.topic):
                handler(message)

    def _on_availability(self, message: Received) -> None:
        """The will of a connection that we gave up may come after the next has said `online`."""
        if message.payload == b"offline" and not message.retain:
            self._restate(False)

    def _on_command(self, message: Received) -> None:
        if message.retain:
            log.warning("broker %s: ignored a retained command", self._name)
        elif command := read_command(message.payload):
            self._on_request(command)

    def _on_speed(self, message: Received) -> None:
        # A speed that the broker kept may be hours old, and would silence alerts on the road.
        if not message.retain and (speed := read_speed(message.payload)):
            self._on_request(speed)

    def _on_birth(self, message: Received) -> None:
        if message.payload == b"online":
            self._restate(True)
