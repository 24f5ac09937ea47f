"""What is sent over one connection, in which order, and what the broker's answers mean."""

import socket
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from ..queue.event_queue import EventQueue
from ..queue.feed import Feed, Queued
from .connection import Answer, BrokerError, Connection, LostError
from .pace import Pace

# Live messages that may wait for a slow connection; beyond that the oldest go.
_BACKLOG = 2000
# A live event waits this long for the durable ones raised before it, which go by way of the disk.
ORDER_SECONDS = 0.25
_POSES_A_STEP = 10  # a fast recording can add them faster than a busy machine sends them
REFUSAL_SECONDS = 10.0
_PROVOKED_SECONDS = 5.0  # a connection that ends this young was probably closed for what we sent


class Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


class Recipient(NamedTuple):
    """What a session takes over from the ones before it."""

    name: str
    queue: EventQueue | None
    pace: Pace
    now: Callable[[], float]
    wake: Callable[[], None]


class _LiveEvent(NamedTuple):
    payload: bytes
    after_number: int
    due: float


@dataclass(slots=True)
class _Sent:
    topic: str
    size: int
    queued: Queued | None = None
    feed: Feed | None = None
    answer: Answer | None = None
    at: float = 0.0


class Session:
    """Any thread may queue messages. All else belongs to the link's thread."""

    def __init__(self, connection: Connection, base: str, recipient: Recipient) -> None:
        self.connection = connection
        self.base = base
        self.poses: deque[bytes] = deque(maxlen=_BACKLOG)
        self.messages: deque[Message] = deque(maxlen=_BACKLOG)
        self.problems: dict[str, str] = {}  # by topic, what became of its last message
        self.proven = False  # the broker has taken an event, or all that it was sent
        self.events_delivered = 0
        self._name, self._queue, self._pace, self._now, self._wake = recipient
        self._events: deque[_LiveEvent] = deque(maxlen=_BACKLOG)
        self._in_flight: dict[int, _Sent] = {}  # by message id, oldest first
        self._began = self._progress_at = self._follow_at = self._now()
        self._feed: Feed | None = None
        self._sent_number = 0
        self._last_was_live = False

    @property
    def drained(self) -> bool:
        queue = self._queue
        is_refused = self._feed is None and self._follow_at > self._began
        stored = queue and not is_refused and (not queue.opened.is_set() or self._has_backlog)
        return not (stored or self.poses or self.messages or self._events or self._in_flight)

    def is_stalled(self, since: float) -> bool:
        """Nothing has moved for longer than a broker may take, as when the disk hangs."""
        return self._now() - max(since, self._progress_at) > 1.5 * self._pace.patience

    def queue_event(self, payload: bytes) -> None:
        after_number = self._queue.last_number if self._queue else 0
        self._events.append(_LiveEvent(payload, after_number, self._now() + ORDER_SECONDS))

    def step(self, timeout: float, waker: socket.socket | None = None) -> None:
        """Send what can be sent, then wait for the broker. Raises BrokerError."""
        if self._queue and not self._feed and self._now() >= self._follow_at:
            self._feed = self._queue.follow(self._name, self._wake)
        while self.messages and self._has_room:  # so that no pose comes before `online`
            self._send(self.messages.popleft())
        for _ in range(min(len(self.poses), _POSES_A_STEP)):
            topic, pose = f"{self.base}/pose", self.poses.popleft()
            if self._fits(topic, pose):
                self.connection.send_if_idle(topic, pose)
        while self._has_room and self._send_event():
            pass
        if self._has_room:
            dues = [self._events[0].due] if self._events else []
            dues += [self._pace.next_at] if self._feed and self._feed.ready else []
            timeout = max(0, min([timeout, *(due - self._now() for due in dues)]))
        self._exchange(0 if self.poses else timeout, waker)

    def say_goodbye(self, seconds: float) -> None:
        """If `offline` is not acknowledged in time, the will says it instead."""
        self._send(Message(f"{self.base}/availability", b"offline", retain=True))
        deadline = self._now() + seconds
        while self._in_flight:
            if self._now() >= deadline:
                raise BrokerError("no answer to the last messages")
            self._exchange(0.05)
        self.connection.disconnect()

    def close(self) -> None:
        self.connection.abandon()
        if self._queue:
            self._queue.unfollow(self._name)

    @property
    def _has_room(self) -> bool:
        return len(self._in_flight) < self.connection.limits.window

    @property
    def _has_backlog(self) -> bool:
        return bool(self._queue and self._queue.waiting(self._name))

    def _send_event(self) -> bool:
        feed, topic, now = self._feed, f"{self.base}/event", self._now()
        live = self._events[0] if self._events else None
        is_ready = feed and feed.ready and now >= self._pace.next_at
        if live and live.due <= now:  # both kinds are behind, so they take turns
            is_live_turn = not (is_ready and self._last_was_live)
        else:
            is_live_turn = live is not None and (
                not feed or live.after_number <= self._sent_number or not self._has_backlog
            )
        if is_live_turn:
            self._send(Message(topic, self._events.popleft().payload))
        elif feed and is_ready:
            self._send_durable(topic, feed, feed.take())
            self._pace.sent(now)
        else:
            return False
        self._last_was_live = is_live_turn
        return True

    def _send_durable(self, topic: str, feed: Feed, queued: Queued) -> None:
        queue, row = self._queue, queued.row
        assert queue
        if row.event is None:  # a damaged event's place is passed in its turn
            self._await(self.connection.ask_for_receipt(topic), _Sent("", 0, queued, feed))
            return
        event = row.event | {"late": queue.is_late(row)}
        payload = msgspec.json.encode(event)
        if "trace" in event and not self.connection.fits(topic, payload):
            # Better an alert without its evidence than none, and none of those behind it.
            self.problems["trace"] = self._too_large("the traces of alerts", len(payload))
            del event["trace"]
            payload = msgspec.json.encode(event)
        if not self._fits(topic, payload):
            self._hold_events()
            return
        self._await(self.connection.send(topic, payload), _Sent(topic, len(payload), queued, feed))
        if queue.is_from_this_run(row):
            self._sent_number = row.number

    def _send(self, message: Message) -> None:
        topic, payload, _ = message
        if self._fits(topic, payload):
            self._await(self.connection.send(*message), _Sent(topic, len(payload)))

    def _fits(self, topic: str, payload: bytes) -> bool:
        if fits := self.connection.fits(topic, payload):
            return fits
        self.problems.setdefault(f"{topic} size", self._too_large(topic, len(payload)))
        return False

    def _too_large(self, what: str, size: int) -> str:
        return (
            f"its packet size limit of {self.connection.limits.packet_bytes} bytes is too small"
            f" for {what}; raise it above {size + 512}"
        )

    def _await(self, message_id: int, sent: _Sent) -> None:
        sent.at = self._now()
        if not self._in_flight:
            self._progress_at = sent.at
        self._in_flight[message_id] = sent

    def _hold_events(self) -> None:
        """They stay in the queue, and are offered again from the oldest."""
        if self._queue:
            self._queue.unfollow(self._name)
        self._feed, self._follow_at = None, self._now() + REFUSAL_SECONDS

    def _exchange(self, timeout: float, waker: socket.socket | None = None) -> None:
        try:
            self.connection.exchange(timeout, waker)
        except BrokerError as error:
            self._take_answers()
            raise self._explain(error) from None
        if self.connection.answers:
            self._take_answers()
        elif self._in_flight and self._now() - self._progress_at > self._pace.patience:
            raise self._overdue()

    def _take_answers(self) -> None:
        answers, in_flight, now = self.connection.answers, self._in_flight, self._now()
        while answers:
            answer = answers.popleft()
            if sent := in_flight.get(answer.message_id):
                sent.answer = answer
        # In the order sent, so that an event which the broker skips holds back those after it.
        for message_id, sent in list(in_flight.items()):
            if sent.answer is None:
                break
            del in_flight[message_id]
            self._progress_at = now
            self._settle(sent, sent.answer)
            self.proven |= not in_flight

    def _settle(self, sent: _Sent, answer: Answer) -> None:
        if not answer.refusal:
            self._pace.answered(self._now(), sent.at)
            self.problems.pop(sent.topic, None)
            if sent.queued and sent.feed:
                sent.feed.acknowledge(sent.queued)
                self.events_delivered += 1
                self.proven = True
            return
        advice = "slowing down" if answer.too_fast else "check its access rules"
        self.problems[sent.topic] = (
            f"it refuses messages to {sent.topic} ({answer.refusal}); {advice}"
        )
        if sent.feed:
            for later in self._in_flight.values():
                later.feed = None  # their answers must not carry the broker's place past this one
            self._hold_events()
            if answer.too_fast:
                self._pace.slow_down(self._now())

    def _overdue(self) -> BrokerError:
        pace = self._pace
        problem = f"it has not acknowledged a message for {pace.patience:g} s; reconnecting"
        if not self.events_delivered:  # it may only be slow
            pace.wait_longer()
        elif self._feed and self._feed.ready:
            pace.slow_down(self._now())
            problem += f", and slowing to {pace.rate:.0f} events a second"
        return BrokerError(problem)

    def _explain(self, error: BrokerError) -> BrokerError:
        if error.too_fast:
            self._pace.slow_down(self._now())
        is_young = self._now() - self._began < _PROVOKED_SECONDS
        if isinstance(error, LostError) and is_young and self._in_flight:
            sent = max(self._in_flight.values(), key=lambda each: each.size)
            return LostError(
                f"{error} after {sent.size} bytes to {sent.topic}; if that goes on, check its"
                " limits on packet size, QoS and retaining, and its access rules"
            )
        return error
