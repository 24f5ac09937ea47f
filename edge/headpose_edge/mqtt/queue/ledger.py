"""A store's accounts: which events it holds, who still needs them, and how many it has lost."""

from collections.abc import Collection, Iterable

from msgspec import Struct, field

from ..events import Numbering
from .records import Endings, Entry, Row, update_endings

VERSION = 2
KEEP_SECONDS = 30 * 86400  # the backlog of a broker that is no longer set


class Absence(Struct):
    last_id: int  # the newest event that was raised while the broker was set
    since: float | None = None  # the date, from when the clock is first right


class Ledger(Struct):
    """Written in the same transaction as the events, so the two always agree."""

    version: int = VERSION
    revision: int = 0  # counts writes
    numbering: Numbering = field(default_factory=Numbering)
    removed_id: int = 0  # the store holds the ids above this, up to last_id
    last_id: int = 0
    delivered: dict[str, int] = {}  # by broker, the id up to which it has acknowledged all
    absent: dict[str, Absence] = {}  # brokers that were left with a backlog
    dropped: int = 0
    damaged: int = 0  # of those dropped
    endings: Endings = {}
    last_entry: tuple[str, int] = ("", 0)  # its run and number

    def set_brokers(self, brokers: Collection[str]) -> None:
        for broker in self.delivered.keys() - brokers:
            self.absent.setdefault(broker, Absence(self.last_id))
        for broker in brokers:
            self.delivered.setdefault(broker, self.removed_id)
            self.absent.pop(broker, None)

    def backlog(self, broker: str) -> range:
        last_id = self.absent[broker].last_id if broker in self.absent else self.last_id
        return range(max(self.delivered[broker], self.removed_id) + 1, last_id + 1)

    def enter(self, entries: Iterable[Entry]) -> list[Row]:
        """Give each event its place and its `seq`."""
        rows = []
        for entry in entries:
            update_endings(self.endings, entry.endings)
            self.count_damaged(entry.damaged)
            if entry.number:
                self.last_entry = entry.run, entry.number
            if entry.event:
                self.last_id += 1
                event = self.numbering.number(entry.event)
                rows.append(Row(self.last_id, entry.run, entry.number, event))
        return rows

    def take_over(self, other: "Ledger") -> int:
        """Account for the other store's events after these. Returns what to add to their ids."""
        shift = self.last_id - other.removed_id
        for broker, delivered_id in other.delivered.items():
            if broker not in self.delivered or not self.backlog(broker):
                self.delivered[broker] = max(delivered_id, other.removed_id) + shift
            if broker in other.absent:
                self.absent[broker] = Absence(other.absent[broker].last_id + shift)
        self.last_id = other.last_id + shift
        self.dropped += other.dropped
        self.damaged += other.damaged
        update_endings(self.endings, other.endings)
        self.last_entry = other.last_entry if other.last_entry[1] else self.last_entry
        return shift

    def count_damaged(self, count: int) -> None:
        self.dropped += count
        self.damaged += count

    def trim(self, capacity: int, date: float | None) -> None:
        """The only place where events leave: every broker has them, or they are counted."""
        overflow_id = self.last_id - capacity
        lost = []
        for broker in list(self.delivered):
            backlog = self.backlog(broker)
            last_lost_id = min(overflow_id, backlog.stop - 1)
            if absence := self.absent.get(broker):
                absence.since = absence.since or date
                if date and absence.since and date - absence.since > KEEP_SECONDS:
                    last_lost_id = absence.last_id
                if max(last_lost_id + 1, backlog.start) > absence.last_id:
                    del self.absent[broker], self.delivered[broker]
            lost.append((backlog.start, last_lost_id))
        counted_id = 0
        for first_id, last_id in sorted(lost):  # an event that two brokers miss counts once
            if count := len(range(max(first_id, counted_id + 1), last_id + 1)):
                self.dropped += count
                counted_id = last_id
        self.removed_id = max(self.removed_id, overflow_id, min(self.delivered.values()))
