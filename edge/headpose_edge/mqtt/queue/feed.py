"""One connection's way through the queue."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from .records import Row
from .store import BATCH, Store
from .stores import Stores


class Queued(NamedTuple):
    store: Store
    row: Row


class Feed:
    """The queue's thread refills it, from the broker's oldest unacknowledged event onwards.

    The link's thread takes from it, and acknowledges in the order in which it took.
    """

    def __init__(
        self, broker: str, on_ready: Callable[[], None], on_low: Callable[[], None]
    ) -> None:
        self.ready: deque[Queued] = deque()
        self._broker = broker
        self._on_ready = on_ready
        self._on_low = on_low
        self._read_ids: WeakKeyDictionary[Store, int] = WeakKeyDictionary()

    def refill(self, stores: Stores) -> None:
        for store in stores.all:
            while len(self.ready) <= BATCH:
                after_id = max(self._read_ids.get(store, 0), store.delivered[self._broker])
                if not (rows := stores.read(store, after_id)):
                    break
                self._read_ids[store] = rows[-1].id
                self.ready += (Queued(store, row) for row in rows)
                self._on_ready()
            else:
                return  # later stores hold later events

    def take(self) -> Queued:
        queued = self.ready.popleft()
        if len(self.ready) == BATCH // 2:
            self._on_low()
        return queued

    def acknowledge(self, queued: Queued) -> None:
        delivered = queued.store.delivered
        delivered[self._broker] = max(delivered[self._broker], queued.row.id)
