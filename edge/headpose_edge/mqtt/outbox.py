"""The thread that owns the event store, so that neither frames nor brokers wait for the disk."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

import msgspec

from ..system.clock import Clock
from .events import Payload, track_open
from .handover import Handover
from .store import Store, StoredEvent

log = logging.getLogger(__name__)

# Acknowledgements ride along with the next event, or wait this long. Losing them only repeats
# some events, and writing each would double the wear on the card.
_ACKNOWLEDGEMENT_SECONDS = 10.0
_BATCH = 100
_INTERRUPTED = {"reason": "interrupted", "interrupted": True, "duration": None}
# A backlog sent at full speed would overflow the broker's queue for a slow subscriber.
_EVENTS_A_SECOND = 500


class Feed:
    """The stored events that one connection has yet to send, oldest first."""

    def __init__(self, acknowledged_id: int, notify: Callable[[], None]) -> None:
        self.ready: deque[StoredEvent] = deque()
        self.acknowledged_id = self.fetched_id = self.sent_id = acknowledged_id
        self.notify = notify
        self.refill_at = 0.0
        self._in_flight: dict[int, None] = {}  # ids, in the order sent

    def take(self) -> StoredEvent:
        event = self.ready.popleft()
        self.sent_id = event.id
        self._in_flight[event.id] = None
        return event

    def acknowledge(self, event_id: int) -> None:
        del self._in_flight[event_id]
        self.acknowledged_id = next(iter(self._in_flight), self.sent_id + 1) - 1


class Outbox:
    def __init__(
        self,
        store: Store,
        handover: Handover,
        brokers: Sequence[str],
        clock: Clock,
        late_seconds: float,
    ) -> None:
        ledger = store.ledger
        self.last_id = ledger.last_id  # of the newest event, whether it is stored yet or not
        self._store = store
        self._handover = handover
        self._handover_lock = threading.Lock()  # never held while the disk is in use
        self._clock = clock
        self._late_seconds = late_seconds
        self._incoming: deque[Payload] = deque()
        self._acknowledged = {
            broker: ledger.acknowledged.get(broker, ledger.removed_id) for broker in brokers
        }
        self._feeds: dict[str, Feed] = {}
        self._feeds_lock = threading.Lock()
        self._wake = threading.Event()
        self._closing = False
        self._committed_at = time.monotonic()
        endings = dict(ledger.endings)
        for event in handover.recover(ledger.last_id):
            track_open(endings, event)
            self.add(event)
        for ending in endings.values():
            self.add({**ending, **clock.stamp(), **_INTERRUPTED})
        self._last_old_id = self.last_id
        self._thread = threading.Thread(target=self._work, name="outbox", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def add(self, event: Payload) -> None:
        with self._handover_lock:
            self.last_id += 1
            self._handover.keep(self.last_id, event)
            self._incoming.append(event)
        self._wake.set()

    def follow(self, broker: str, notify: Callable[[], None]) -> Feed:
        """Start again from the broker's oldest unacknowledged event."""
        self.unfollow(broker)
        with self._feeds_lock:
            feed = self._feeds[broker] = Feed(self._acknowledged[broker], notify)
        self._wake.set()
        return feed

    def unfollow(self, broker: str) -> None:
        with self._feeds_lock:
            if feed := self._feeds.pop(broker, None):
                self._acknowledged[broker] = feed.acknowledged_id

    def payload(self, stored: StoredEvent) -> bytes:
        event = msgspec.json.decode(stored.body)
        age = self._clock.uptime() - event["uptime"]
        event["late"] = stored.id <= self._last_old_id or age > self._late_seconds
        return msgspec.json.encode(event)

    def waiting(self, broker: str) -> int:
        return self.last_id - max(self._progress()[broker], self._store.ledger.removed_id)

    def status(self) -> Payload:
        return {
            "events_queued": max(map(self.waiting, self._acknowledged)),
            "events_dropped": self._store.ledger.dropped,
            "queue_problem": self._store.problem,
        }

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()

    def _progress(self) -> dict[str, int]:
        with self._feeds_lock:
            current = {broker: feed.acknowledged_id for broker, feed in self._feeds.items()}
            return self._acknowledged | current

    def _work(self) -> None:
        while not self._closing:
            self._wake.clear()
            self._commit(time.monotonic() - self._committed_at >= _ACKNOWLEDGEMENT_SECONDS)
            with self._feeds_lock:
                feeds = list(self._feeds.values())
            pause = min(map(self._refill, feeds), default=_ACKNOWLEDGEMENT_SECONDS)
            if not self._closing:
                self._wake.wait(pause)
        self._store.retry_now()
        self._commit(tidy=True)
        self._store.close()
        self._handover.close()

    def _commit(self, tidy: bool) -> None:
        events = [self._incoming.popleft() for _ in range(len(self._incoming))]
        progress = self._progress()
        store = self._store
        untidy = store.problem or (len(store) and progress != store.ledger.acknowledged)
        if not (events or (tidy and untidy)):
            return
        dropped = store.ledger.dropped
        store.commit(events, progress)
        self._committed_at = time.monotonic()
        with self._handover_lock:
            if not self._incoming:
                self._handover.clear()
        if store.ledger.dropped > dropped:
            log.warning("the event queue is full, so its oldest events are dropped")

    def _refill(self, feed: Feed) -> float:
        """Returns how soon the feed needs another look."""
        if feed.fetched_id >= self._store.ledger.last_id:
            return _ACKNOWLEDGEMENT_SECONDS
        now = time.monotonic()
        if now < feed.refill_at:
            return feed.refill_at - now
        if len(feed.ready) < _BATCH:
            events = self._store.after(feed.fetched_id, _BATCH)
            if not events:
                return _ACKNOWLEDGEMENT_SECONDS
            feed.fetched_id = events[-1].id
            feed.refill_at = now + len(events) / _EVENTS_A_SECOND
            feed.ready += events
            feed.notify()
            return feed.refill_at - now
        return _BATCH / _EVENTS_A_SECOND
