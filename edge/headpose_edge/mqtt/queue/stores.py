"""The stores in order of preference: the disk, then a file in memory, then the process itself.

Events go to the first that takes them, and move up as soon as a better one works again. Each store
numbers its own stream, so a power cut that empties the memory never makes a `seq` come twice.
"""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from ...system.clock import Clock
from .records import Endings, Entry, Row, update_endings
from .store import Store, StoreError

log = logging.getLogger(__name__)

RETRY_SECONDS = 5.0
MEMORY_EVENTS = 50_000  # about 30 MB, which a 512 MB board can spare
_LONGEST_SHARE_OF_TIME = 0.05  # for retries, which may copy a large file


class Stores:
    """Only the queue's thread calls the methods that read or write."""

    def __init__(
        self,
        disk: Path | None,
        spare: Path | None,
        brokers: Collection[str],
        capacity: int,
        clock: Clock,
    ) -> None:
        self.capacity = capacity
        self.all = [Store(path, brokers) for path in (disk, spare) if path] + [Store(None, brokers)]
        self._disk = self.all[0] if disk else None
        self._clock = clock
        self._failures: dict[Store, tuple[str, float]] = {}  # the cause, and when to try again
        self._unreadable: dict[Store, int] = {}  # after which id

    @property
    def problem(self) -> str | None:
        disk = self._disk
        if disk is None:
            return "there is no state folder, so events wait in memory"
        if failure := self._failures.get(disk):
            return f"{failure[0]}; events wait in memory until the disk works again"
        if disk.uncounted_loss:
            return f"{disk.path} was damaged past telling how many events it held"
        return None

    @property
    def outlive_a_crash(self) -> bool:
        return not self.all[-1].ledger.revision

    def endings(self) -> Endings:
        endings: Endings = {}
        for store in self.all:
            update_endings(endings, store.ledger.endings)
        return endings

    def load(self) -> None:
        for store in self.all:
            try:
                store.load()
                if store is self._disk:
                    store.check_writable()
            except StoreError as error:
                self._fail(store, error, self._clock.uptime())

    def write(self, entries: Sequence[Entry], tidy: bool = False, now: bool = False) -> None:
        """With `tidy`, acknowledgements alone are worth a write. `now` retries without delay."""
        for index, store in enumerate(self.all):
            began = self._clock.uptime()
            if store in self._failures and began < self._failures[store][1] and not now:
                continue
            try:
                self._write(index, entries, tidy)
            except StoreError as error:
                self._fail(store, error, began)
                continue
            if self._failures.pop(store, None) and store is self._disk:
                log.info("events are stored in %s again", store.path)
            return

    def read(self, store: Store, after_id: int) -> list[Row]:
        """Nothing while the store cannot be read; its events keep."""
        if store not in self._unreadable:
            began = self._clock.uptime()
            try:
                return store.read(after_id)
            except StoreError as error:
                self._fail(store, error, began)
                self._unreadable[store] = after_id
        return []

    def close(self) -> None:
        for store in self.all:
            store.close()

    def _write(self, index: int, entries: Sequence[Entry], tidy: bool) -> None:
        store = self.all[index]
        capacity = self.capacity if store is self._disk else min(self.capacity, MEMORY_EVENTS)
        store.load()
        if store in self._unreadable:  # what is moved here would be stuck behind the fault
            store.read(self._unreadable[store])
            del self._unreadable[store]
        if store in self._failures:
            store.append((), capacity, self._date())  # on a full disk, deleting makes room
        for place, lesser in enumerate(self.all[index + 1 :], index + 1):
            if lesser.ledger.revision:
                store.take_over(lesser, capacity, self._date())
                # A new list, for other threads that are counting through the old one.
                self.all = [*self.all[:place], lesser.discard(), *self.all[place + 1 :]]
                self._failures.pop(lesser, None)
        if entries or (tidy and store.has_new_acknowledgements):
            dropped = store.ledger.dropped - store.ledger.damaged
            store.append(entries, capacity, self._date())
            if store.ledger.dropped - store.ledger.damaged > dropped:
                log.warning("the oldest events waited too long for a broker, and are dropped")

    def _date(self) -> float | None:
        return self._clock.wall() if self._clock.synced() else None

    def _fail(self, store: Store, error: StoreError, began: float) -> None:
        if store is self._disk and str(error) != self._failures.get(store, ("",))[0]:
            log.warning("%s; events wait in memory until the disk works again", error)
        now = self._clock.uptime()
        pause = max(RETRY_SECONDS, (now - began) / _LONGEST_SHARE_OF_TIME)
        self._failures[store] = str(error), now + pause
