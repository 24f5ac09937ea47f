"""An event's way from raised to acknowledged: the crash log, a store, and each broker's feed.

The frame loop calls `add`, the queue's thread calls `work`, and each link's thread `follow`s.
Only `work` touches the disk.
"""

import secrets
import threading
from collections import deque
from collections.abc import Callable
from itertools import islice

from ...system.clock import Clock
from ..events import Payload, ending_of, subject_of
from .crash_log import CrashLog
from .feed import Feed
from .records import Endings, Entry, Row
from .stores import Stores

# Acknowledgements ride along with the next event, or wait this long. Losing them only repeats
# some events, and writing each would double the wear on the card.
_ACKNOWLEDGEMENT_SECONDS = 10.0


class EventQueue:
    def __init__(
        self, stores: Stores, crash_log: CrashLog, clock: Clock, late_seconds: float
    ) -> None:
        self.stores = stores
        self.late_seconds = late_seconds
        self.last_number = 0  # of the newest event of this run
        self.opened = threading.Event()  # earlier runs' events are known
        self.has_work = threading.Event()
        self._crash_log = crash_log
        self._clock = clock
        self._run = secrets.token_hex(4)
        self._entries = 0
        self._open: dict[str, str] = {}  # by alert, visit or summary, the key of its ending
        self._incoming: deque[Entry] = deque()
        self._lock = threading.Lock()  # for the crash log; never held while the disk is in use
        self._feeds: dict[str, Feed] = {}
        self._written_at = clock.uptime()

    def add(self, event: Payload) -> None:
        self._enter(event, subject_of(event), ending_of(event))

    def add_if_interrupted(self, event: Payload) -> None:
        """The next start sends it, unless this run first adds one like it."""
        self._enter(None, subject_of(event), event)

    def follow(self, broker: str, on_ready: Callable[[], None]) -> Feed:
        feed = self._feeds[broker] = Feed(broker, on_ready, self.has_work.set)
        self.has_work.set()
        return feed

    def unfollow(self, broker: str) -> None:
        self._feeds.pop(broker, None)

    def is_from_this_run(self, row: Row) -> bool:
        return row.run == self._run

    def is_late(self, row: Row) -> bool:
        assert row.event
        age = self._clock.uptime() - row.event["uptime"]
        return not self.is_from_this_run(row) or age > self.late_seconds

    def waiting(self, broker: str) -> int:
        unstored = sum(bool(entry.event) for entry in self._incoming.copy())
        return unstored + sum(store.waiting(broker) for store in self.stores.all)

    def status(self) -> Payload:
        stores = self.stores.all
        kept: dict[str, int] = {}
        for ledger in (store.ledger for store in stores):
            for broker in ledger.absent:
                if count := len(ledger.backlog(broker)):
                    kept[broker] = kept.get(broker, 0) + count
        return {
            "events_queued": max(map(self.waiting, stores[0].delivered)),
            "events_dropped": sum(store.ledger.dropped for store in stores),
            "events_damaged": sum(store.ledger.damaged for store in stores),
            "events_kept": kept,
            "queue_problem": self.stores.problem,
        }

    def work(self, last: bool = False) -> None:
        stores, now = self.stores, self._clock.uptime()
        self.has_work.clear()
        if not self.opened.is_set():
            stores.load()
            stores.write(self._crash_log.recover(each.ledger.last_entry for each in stores.all))
        stores.write((), now=last)  # a disk that has come back may tell of an interrupted run
        stores.write(self._interrupted())
        self.opened.set()

        with self._lock:
            entries = list(self._incoming)
        tidy = last or now - self._written_at >= _ACKNOWLEDGEMENT_SECONDS
        if entries or tidy:
            stores.write(entries, tidy)
            self._written_at = now
        with self._lock:
            self._incoming = deque(islice(self._incoming, len(entries), None))
            if not self._incoming and stores.outlive_a_crash:
                self._crash_log.clear()
        for feed in list(self._feeds.values()):
            feed.refill(stores)

    def close(self) -> None:
        self._feeds.clear()
        self.work(last=True)
        self.stores.close()
        self._crash_log.close()

    def _enter(self, event: Payload | None, subject: str, ending: Payload | None) -> None:
        self._entries += 1
        endings: Endings = {}
        if subject in self._open:
            endings[self._open.pop(subject)] = None
        if ending:
            key = self._open[subject] = f"{self._run} {self._entries}"
            endings[key] = ending
        entry = Entry(self._run, self._entries, event, endings)
        with self._lock:
            self._crash_log.append(entry)
            self._incoming.append(entry)
        if event:
            self.last_number = self._entries
        self.has_work.set()

    def _interrupted(self) -> list[Entry]:
        """The ends of what earlier runs left open."""
        unknown = {"duration": None, "reason": "interrupted", "late": True}
        return [
            Entry(
                event={**ending, **unknown, **self._clock.stamp(), **ending, "interrupted": True},
                endings={key: None},
            )
            for key, ending in self.stores.endings().items()
            if ending and not key.startswith(self._run)
        ]
