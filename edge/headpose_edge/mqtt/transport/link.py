"""One broker, served by a thread of its own so that no broker can delay another."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf

import msgspec

from ..discovery import discovery_message
from ..events import Payload
from ..incoming import Request
from ..queue.event_queue import EventQueue
from ..settings import BrokerSettings, Topic
from .connection import BrokerError, Limits, Received
from .connector import Connector
from .identity import Identity, belongs_to_a_camera, is_a_cameras_status
from .listener import Listener
from .pace import Pace
from .session import Message, Recipient, Session

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 4.0
_LONGEST_REFUSED_RETRY_SECONDS = 30.0
_STUCK_SECONDS = 300.0  # far longer than a name look-up and the handshakes take to time out
HURRIED_DRAIN_SECONDS = 0.7  # the last events go by way of the card
HURRIED_GOODBYE_SECONDS = 0.3
_GOODBYE_SECONDS = 5.0


class Link:
    def __init__(
        self, settings: BrokerSettings, identity: Identity, on_request: Callable[[Request], None]
    ) -> None:
        self.settings = settings
        self.problem: str | None = None
        self.speed_topic: str | None = None
        self._identity = identity
        self._on_request = on_request
        self._connector = Connector(settings)
        self._pace = Pace(settings.keepalive_seconds)
        self._queue: EventQueue | None = None
        self._lock = threading.Lock()  # keeps a new session from missing a retained message
        self._session: Session | None = None
        self._retained: dict[Topic, bytes] = {}
        self._last_pose: bytes | None = None
        self._last_status: Payload | None = None
        self._discovery: Message | None = None
        self._stopping = threading.Event()
        self._hurry_until = inf
        self._is_delivering = False  # the last connection got some of the backlog through
        self._worked_at = time.monotonic()
        self._thread = threading.Thread(target=self._work, name=settings.name, daemon=True)

    @property
    def connected(self) -> bool:
        return self._session is not None

    @property
    def alive(self) -> bool:
        return self._thread.is_alive() and time.monotonic() - self._worked_at < _STUCK_SECONDS

    def start(self, queue: EventQueue | None) -> None:
        self._queue = queue if "event" in self.settings.topics else None
        self._waker, self._doorbell = socket.socketpair()
        self._doorbell.setblocking(False)
        self._thread.start()

    def send(self, topic: Topic, payload: bytes) -> None:
        """Never waits. While there is no connection, only retained state is kept."""
        if topic not in self.settings.topics:
            return
        with self._lock:
            session = self._session
            if topic == "pose":
                self._last_pose = payload
            elif topic != "event":
                self._retained[topic] = payload
            if session is None:
                return
            if topic == "pose":
                session.poses.append(payload)
            elif topic == "event":
                session.queue_event(payload)
            else:
                session.messages.append(Message(f"{session.base}/{topic}", payload, retain=True))
        self._wake()

    def announce(self, status: Payload) -> None:
        """Keep Home Assistant's entities in step with the model, the profile and the zones."""
        with self._lock:
            self._last_status = status
            if self._session:
                self._announce(self._session)

    def status(self) -> Payload:
        name, session = self.settings.name, self._session
        return {
            "url": name,
            "connected": session is not None,
            "protocol": session and ("5" if session.connection.speaks_5 else "3.1.1"),
            "problem": self.problem,
            "events_queued": self._queue.waiting(name) if self._queue else 0,
        }

    def stop(self, hurry: bool) -> None:
        """Send what is left, then `offline`. Without hurry, go on while the broker takes events."""
        if hurry:
            self._hurry_until = time.monotonic() + HURRIED_DRAIN_SECONDS
        self._stopping.set()
        self._wake()

    def join(self, connect_by: float) -> None:
        self._thread.join(max(0.0, connect_by - time.monotonic()))
        if self.connected or (self._is_delivering and self._hurry_until == inf):
            self._thread.join()

    @property
    def _base(self) -> str:
        return f"{self.settings.prefix}/{self._identity.device}"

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
                    if self._converse():
                        return
                except BrokerError as error:
                    self._report(str(error))
                    if error.lasting:
                        longest = _LONGEST_REFUSED_RETRY_SECONDS
                except Exception as error:
                    log.exception("broker %s: unexpected fault", self.settings.name)
                    self.problem = f"unexpected {type(error).__name__}; reconnecting"
                if self._hurry_until < inf or (last_try and not self._is_delivering):
                    return
                steady = self._worked_at - began > 1
                delay = _FIRST_RETRY_SECONDS if steady else min(2 * delay, longest)
                self._stopping.wait(delay)

    def _converse(self) -> bool:
        """One connection, from its handshake to its end. Returns whether the work is done."""
        try:
            session = self._open()
        except BaseException:
            self._is_delivering = False
            raise
        try:
            base = session.base
            listener = Listener(
                session.connection, self.settings, base, self._on_request, self._restate
            )
            if self._identity.on_trial:
                listener.listen(f"{base}/status", self._on_status)
            listener.follow_speed(self.speed_topic)
            self._greet(session)
            log.info("broker %s: connected", self.settings.name)
            while not self._stopping.is_set():
                self._step(session, listener, timeout=1)
                if self._base != base:
                    session.connection.disconnect()  # the will would say that the camera is offline
                    return False
            stopped_at = time.monotonic()
            while time.monotonic() < self._hurry_until and not (
                session.drained or session.is_stalled(stopped_at)
            ):
                self._step(session, listener, timeout=0.05)
            hurry = self._hurry_until < inf
            with suppress(BrokerError):
                session.say_goodbye(HURRIED_GOODBYE_SECONDS if hurry else _GOODBYE_SECONDS)
            return True
        finally:
            self._is_delivering = session.events_delivered > 0
            self._session = None
            session.close()

    def _open(self) -> Session:
        settings = self.settings
        if self._identity.on_trial:
            probe = self._connector.connect(self._identity.client_id(settings))
            try:
                if belongs_to_a_camera(probe, self._base):
                    self._yield_name()
                probe.disconnect()
            finally:
                probe.abandon()
        client_id = self._identity.client_id(settings)
        connection = self._connector.connect(client_id, f"{self._base}/availability")
        recipient = Recipient(settings.name, self._queue, self._pace, time.monotonic, self._wake)
        return Session(connection, self._base, recipient)

    def _step(self, session: Session, listener: Listener, timeout: float) -> None:
        session.step(timeout, self._waker)
        self._worked_at = time.monotonic()
        listener.handle_received()
        listener.follow_speed(self.speed_topic)
        if session.problems:
            self._report(min(session.problems.items())[1])
        elif session.proven:  # until then, what ended the last connection may end this one
            self._report(listener.problem or _shortcoming(session.connection.limits))

    def _greet(self, session: Session) -> None:
        """State goes first, so that whoever sees `online` can trust what is retained."""
        with self._lock:
            self._discovery = None
            self._announce(session)
            for topic, payload in [*self._retained.items(), ("availability", b"online")]:
                session.messages.append(Message(f"{session.base}/{topic}", payload, retain=True))
            self._session = session

    def _announce(self, session: Session) -> None:
        if self.settings.home_assistant and self._last_status:
            device = session.base.rpartition("/")[2]
            topic, config = discovery_message(self.settings, device, self._last_status)
            message = Message(topic, msgspec.json.encode(config), retain=True)
            if message != self._discovery:
                self._discovery = message
                session.messages.append(message)

    def _restate(self, with_pose: bool) -> None:
        if (session := self._session) and not self._stopping.is_set():
            self._greet(session)
            if with_pose and self._last_pose:
                session.poses.append(self._last_pose)

    def _on_status(self, message: Received) -> None:
        if self._identity.on_trial and is_a_cameras_status(message.payload):
            self._yield_name()

    def _yield_name(self) -> None:
        taken, self._identity = self._base, self._identity.renamed()
        log.warning("%s belongs to a camera, so this recording goes to %s", taken, self._base)

    def _report(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.warning("broker %s: %s", self.settings.name, problem)
        self.problem = problem


def _shortcoming(limits: Limits) -> str | None:
    faults = []
    if not limits.qos:
        faults.append("it allows only QoS 0, so it keeps no event for a subscriber who is away")
    if not limits.retain:
        faults.append("it retains no message, so a new subscriber is not told the state")
    return "; ".join(faults) or None
