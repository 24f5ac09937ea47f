"""One broker, served by a thread of its own so that no broker can delay another."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from paho.mqtt.client import MQTTv5
from paho.mqtt.subscribeoptions import SubscribeOptions

from .connection import BrokerError, Connection, Connector
from .discovery import discovery_message
from .events import Payload
from .incoming import Request, read_command, read_speed
from .outbox import Outbox
from .session import Message, Session
from .settings import BrokerSettings, Topic

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 4.0
_LONGEST_REFUSED_RETRY_SECONDS = 30.0
_STUCK_SECONDS = 300.0  # far longer than a name look-up and two handshakes take to time out
_HURRIED_DRAIN_SECONDS = 0.4
_STALLED_DRAIN_SECONDS = 5.0
_GOODBYE_SECONDS = 0.3


class Link:
    def __init__(
        self,
        settings: BrokerSettings,
        device: str,
        client_id: str,
        on_request: Callable[[Request], None],
        speed_topic: str | None,
    ) -> None:
        self.settings = settings
        self.problem: str | None = None
        self._device = device
        self._base = f"{settings.prefix}/{device}"
        self._client_id = settings.client_id or client_id
        self._on_request = on_request
        self._speed_topic = speed_topic
        self._connector = Connector(settings)
        self._outbox: Outbox | None = None
        self._lock = threading.Lock()  # keeps a new session from missing a retained message
        self._session: Session | None = None
        self._retained: dict[str, Message] = {}
        self._last_pose: bytes | None = None
        self._stopping = threading.Event()
        self._hurry_until: float | None = None
        self._worked_at = time.monotonic()
        self._thread = threading.Thread(target=self._work, name=settings.name, daemon=True)

    @property
    def connected(self) -> bool:
        return self._session is not None

    @property
    def alive(self) -> bool:
        return self._thread.is_alive() and time.monotonic() - self._worked_at < _STUCK_SECONDS

    def start(self, outbox: Outbox | None) -> None:
        self._outbox = outbox if "event" in self.settings.topics else None
        self._waker, self._doorbell = socket.socketpair()
        self._doorbell.setblocking(False)
        self._thread.start()

    def send(self, topic: Topic, payload: bytes) -> None:
        """Never waits. While there is no connection, only retained state is kept."""
        if topic not in self.settings.topics:
            return
        if topic in ("alerts", "status"):
            self._retain(Message(f"{self._base}/{topic}", payload, retain=True))
        elif topic == "event":
            if session := self._session:
                session.queue_event(payload)
                self._wake()
        else:
            self._last_pose = payload
            if session := self._session:
                session.poses.append(payload)
                self._wake()

    def announce(self, status: Payload) -> None:
        """Keep Home Assistant's entities in step with the model and the profile."""
        if self.settings.home_assistant:
            topic, config = discovery_message(self.settings, self._device, status)
            message = Message(topic, msgspec.json.encode(config), retain=True)
            if self._retained.get(topic) != message:
                self._retain(message)

    def status(self) -> Payload:
        name = self.settings.name
        return {
            "url": name,
            "connected": self.connected,
            "problem": self.problem,
            "events_queued": self._outbox.waiting(name) if self._outbox else 0,
        }

    def stop(self, hurry: bool) -> None:
        """Send what is left, then `offline`. Without hurry, go on while the broker answers."""
        if hurry:
            self._hurry_until = time.monotonic() + _HURRIED_DRAIN_SECONDS
        self._stopping.set()
        self._wake()

    def join(self, connect_by: float) -> None:
        self._thread.join(max(0.0, connect_by - time.monotonic()))
        if self.connected:
            self._thread.join()

    def _retain(self, message: Message) -> None:
        with self._lock:
            self._retained[message.topic] = message
            if self._session:
                self._session.messages.append(message)
                self._wake()

    def _wake(self) -> None:
        with suppress(OSError):  # it is full of earlier rings, or the thread has ended
            self._doorbell.send(b"!")

    def _work(self) -> None:
        delay = _FIRST_RETRY_SECONDS
        with self._waker, self._doorbell:
            while True:
                last_try = self._stopping.is_set()
                began = self._worked_at = time.monotonic()
                longest = _LONGEST_RETRY_SECONDS
                try:
                    self._converse()
                    return
                except BrokerError as error:
                    self._report(str(error))
                    if error.lasting:
                        longest = _LONGEST_REFUSED_RETRY_SECONDS
                except Exception as error:
                    log.exception("broker %s: unexpected fault", self.settings.name)
                    self.problem = f"unexpected {type(error).__name__}; reconnecting"
                if last_try:
                    return
                steady = self._worked_at - began > 1
                delay = _FIRST_RETRY_SECONDS if steady else min(2 * delay, longest)
                self._stopping.wait(delay)

    def _converse(self) -> None:
        name = self.settings.name
        connection = self._connector.connect(self._client_id, f"{self._base}/availability")
        try:
            session = Session(connection, self._base, name, self._outbox, self._wake)
            self._subscribe(connection)
            self._greet(session)
            log.info("broker %s: connected", name)
            while not self._stopping.is_set():
                self._step(session, timeout=1)
            session.acknowledged_at = time.monotonic()
            while not session.drained and time.monotonic() < (
                self._hurry_until or session.acknowledged_at + _STALLED_DRAIN_SECONDS
            ):
                self._step(session, timeout=0.05)
            with suppress(BrokerError):
                session.say_goodbye(
                    _GOODBYE_SECONDS if self._hurry_until else _STALLED_DRAIN_SECONDS
                )
        finally:
            connection.abandon()
            if self._outbox:
                self._outbox.unfollow(name)
            self._session = None

    def _step(self, session: Session, timeout: float) -> None:
        session.step(timeout, self._waker)
        self._worked_at = time.monotonic()
        if session.refusals:
            topic, reason = min(session.refusals.items())
            self._report(f"it refuses messages to {topic} ({reason}); check its access rules")
        else:
            self.problem = None

    def _greet(self, session: Session) -> None:
        """State goes first, so that whoever sees `online` can trust what is retained."""
        with self._lock:
            session.messages += self._retained.values()
            session.messages.append(Message(f"{self._base}/availability", "online", retain=True))
            self._session = session

    def _subscribe(self, connection: Connection) -> None:
        settings, client = self.settings, connection.client

        def listen(topic: str, callback: Callable[..., None], **options: Any) -> None:
            client.message_callback_add(topic, callback)
            client.subscribe(topic, **options)

        listen(f"{self._base}/availability", self._on_availability)
        if settings.commands:
            # Without this, a retained command loses its mark when it arrives live.
            marked = {"options": SubscribeOptions(retainAsPublished=True)}
            options = marked if client.protocol == MQTTv5 else {}
            listen(f"{self._base}/command", self._on_command, **options)
        if self._speed_topic:
            listen(self._speed_topic, self._on_speed)
        if settings.home_assistant:
            listen(f"{settings.home_assistant_prefix}/status", self._on_birth)

    def _on_availability(self, _client: Any, _data: Any, message: Any) -> None:
        """Another run under this name, such as a replayed clip, must not leave us `offline`."""
        is_news = not message.retain and not self._stopping.is_set()
        if is_news and message.payload == b"offline" and (session := self._session):
            self._greet(session)

    def _on_command(self, _client: Any, _data: Any, message: Any) -> None:
        if message.retain:
            log.warning("broker %s: ignored a retained command", self.settings.name)
        elif command := read_command(message.payload):
            self._on_request(command)

    def _on_speed(self, _client: Any, _data: Any, message: Any) -> None:
        # A speed that the broker kept may be hours old, and would silence alerts on the road.
        if not message.retain:
            self._on_request(read_speed(message.payload))

    def _on_birth(self, _client: Any, _data: Any, message: Any) -> None:
        if message.payload == b"online" and (session := self._session):
            self._greet(session)
            if self._last_pose:
                session.poses.append(self._last_pose)

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("broker %s: %s", self.settings.name, problem)
        self.problem = problem
