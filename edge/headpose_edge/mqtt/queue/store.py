"""One place where events wait: a file, or this process's memory. One thread uses it."""

import logging
import os
import sqlite3
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import TypeVar

from msgspec import structs

from . import database
from .ledger import Ledger
from .records import Entry, Row
from .salvage import rebuild

log = logging.getLogger(__name__)

Result = TypeVar("Result")

BATCH = 100


class StoreError(Exception):
    """The store cannot be used at present, and has lost nothing by trying."""


class Store:
    """It mends damage as it meets it, and counts what that cost."""

    def __init__(self, path: Path | None, brokers: Collection[str]) -> None:
        self.path = path
        self.loaded = False
        self.uncounted_loss = False
        self.delivered: dict[str, int] = {}  # ahead of the ledger's; each link's thread sets one
        self._brokers = brokers
        self._database: sqlite3.Connection | None = None
        self._adopt(Ledger())

    def __len__(self) -> int:
        ledger = self.ledger
        return ledger.last_id - ledger.removed_id

    def waiting(self, broker: str) -> int:
        ledger = self.ledger
        return max(0, ledger.last_id - max(self.delivered[broker], ledger.removed_id))

    @property
    def has_new_acknowledgements(self) -> bool:
        return any(self.ledger.delivered[name] < place for name, place in self.delivered.items())

    def load(self) -> None:
        """A file is made only when there is something to write."""
        if self.loaded:
            return
        if self.path is None:
            self._database = database.connect(None)
            database.create_tables(self._database)
        elif _is_blank(self.path):
            return  # one may yet appear, as when its disk is mounted late
        else:
            self._adopt(self._use(database.check))
        self.loaded = True

    def check_writable(self) -> None:
        """Tells of most faults without the wear of a write."""
        if self.path and not os.access(self.path.parent, os.W_OK):
            raise StoreError(f"{self.path}: its folder is missing or read-only")

    def read(self, after_id: int) -> list[Row]:
        """The next batch."""
        first_id = max(after_id, self.ledger.removed_id) + 1
        ids = range(first_id, self.ledger.last_id + 1)[:BATCH]
        return self._use(lambda file: database.read(file, ids)) if ids else []

    def append(self, entries: Sequence[Entry], capacity: int, date: float | None) -> None:
        """Add events and remove what every broker has, in one write."""
        self._write(lambda ledger: ledger.enter(entries), capacity, date)

    def take_over(self, other: "Store", capacity: int, date: float | None) -> None:
        """Add all that the other store holds."""

        def rows(shift: int) -> Iterator[Row]:
            for after_id in range(other.ledger.removed_id, other.ledger.last_id, BATCH):
                for row in other.read(after_id):
                    yield structs.replace(row, id=row.id + shift)

        for _ in rows(0):  # so that its ledger has counted any damage
            pass
        self._write(lambda ledger: rows(ledger.take_over(other._draft())), capacity, date)

    def close(self) -> None:
        if self._database and self.path:
            self._database.close()
            self._database = None

    def discard(self) -> "Store":
        """Delete what it holds. Returns an empty store in the same place."""
        if self._database:
            self._database.close()
        if self.path:
            for file in sorted(self.path.parent.glob(f"{self.path.name}*")):
                with suppress(OSError):
                    file.unlink()
        return Store(self.path, self._brokers)

    def _draft(self) -> Ledger:
        ledger = deepcopy(self.ledger)
        ledger.delivered |= self.delivered.copy()
        return ledger

    def _write(
        self, change: Callable[[Ledger], Iterable[Row]], capacity: int, date: float | None
    ) -> None:
        def write(file: sqlite3.Connection) -> Ledger:
            ledger = self._draft()
            rows = change(ledger)
            ledger.trim(capacity, date)
            ledger.revision += 1
            database.write(file, ledger, rows)
            return ledger

        if self.path and not os.path.lexists(self.path):
            self.close()  # SQLite would go on writing to a file that has been deleted
        self._adopt(self._use(write))
        self.loaded = True

    def _adopt(self, ledger: Ledger) -> None:
        ledger.set_brokers(self._brokers)
        for broker in self._brokers:
            if ledger.delivered[broker] > self.delivered.setdefault(broker, 0):
                self.delivered[broker] = ledger.delivered[broker]
        self.ledger = ledger

    def _use(self, action: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            try:
                return action(self._connect())
            except database.FAULTS as error:
                if not (self.path and database.is_damage(error)):
                    raise
                self._rebuild(self.path)
                return action(self._connect())
        except database.FAULTS as error:
            self.close()  # a connection that was opened on a read-only disk stays read-only
            raise StoreError(f"{self.path}: {getattr(error, 'strerror', '') or error}") from error

    def _connect(self) -> sqlite3.Connection:
        if self._database is None:
            assert self.path
            self._database = database.reopen(self.path)
        return self._database

    def _rebuild(self, path: Path) -> None:
        self.close()
        salvage = rebuild(path, self._draft() if self.loaded else None)
        if self.loaded:
            self._adopt(salvage.ledger)
        self.uncounted_loss |= not salvage.counted
        if salvage.damage:
            log.warning("%s was damaged, and has been mended; %s", path, salvage.damage)


def _is_blank(path: Path) -> bool:
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror}") from error
    return stat.S_ISREG(status.st_mode) and not status.st_size
