"""The SQLite file that holds durable events until every broker has them.

When the file cannot be written, events wait in memory under a new stream, and move to the file
if it becomes writable again. Only one thread uses a store at a time.
"""

import logging
import sqlite3
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from .events import Numbering, Payload, track_open

log = logging.getLogger(__name__)

VERSION = 1
RETRY_SECONDS = 30.0

_TABLES = (
    "CREATE TABLE events (id INTEGER PRIMARY KEY, body TEXT NOT NULL)",
    "CREATE TABLE ledger (id INTEGER PRIMARY KEY, body TEXT NOT NULL)",
    f"PRAGMA user_version = {VERSION}",
)
# A kept rollback journal, unlike a write-ahead log, needs no new file: the queue can be read on a
# read-only disk and drained on a full one. Small pages keep each commit to a few flash blocks.
_PRAGMAS = (
    "locking_mode = EXCLUSIVE",
    "page_size = 1024",
    "journal_mode = PERSIST",
    "journal_size_limit = 262144",
    "synchronous = FULL",
)
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class StoredEvent(NamedTuple):
    id: int  # the place in the queue; unlike seq, it runs on across streams
    body: str


class Ledger(msgspec.Struct):
    """Written in the same transaction as the events, so the two always agree."""

    numbering: Numbering = msgspec.field(default_factory=Numbering)
    last_id: int = 0
    removed_id: int = 0  # the queue holds the ids above this
    dropped: int = 0
    acknowledged: dict[str, int] = {}  # by broker, the id up to which it has everything
    endings: dict[str, Payload] = {}


class Store:
    def __init__(self, path: Path | None, capacity: int) -> None:
        self.ledger = Ledger()
        self.problem: str | None = None
        self._path = path
        self._capacity = capacity
        self._database: sqlite3.Connection | None = None
        self._unsaved: deque[StoredEvent] = deque()
        self._retry_at = 0.0
        self._stream_is_stored = False
        if path is None:
            self.problem = "there is no usable state folder"
        else:
            self._open(path)

    def __len__(self) -> int:
        return self.ledger.last_id - self.ledger.removed_id

    def commit(self, events: Sequence[Payload], acknowledged: dict[str, int]) -> None:
        """Add events and remove what every broker has, in one write."""
        ledger = self.ledger
        ledger.acknowledged = acknowledged
        first_id = ledger.last_id + 1
        ledger.last_id += len(events)
        delivered_id = max(ledger.removed_id, min(acknowledged.values()))
        ledger.removed_id = max(delivered_id, ledger.last_id - self._capacity)
        ledger.dropped += ledger.removed_id - delivered_id
        for event in events:
            track_open(ledger.endings, event)
        while self._unsaved and self._unsaved[0].id <= ledger.removed_id:
            self._unsaved.popleft()

        numbering = msgspec.structs.replace(ledger.numbering)
        rows = self._number(events, first_id)
        if self._write(rows):
            return
        if events and self._stream_is_stored:
            # The next start would hand out these numbers again, from what the file last saw.
            self._stream_is_stored = False
            numbering = Numbering()
        ledger.numbering = numbering
        self._unsaved += self._number(events, first_id)

    def after(self, last_seen_id: int, limit: int) -> list[StoredEvent]:
        last_seen_id = max(last_seen_id, self.ledger.removed_id)
        first_unsaved_id = self._unsaved[0].id if self._unsaved else self.ledger.last_id + 1
        if self._database and last_seen_id + 1 < first_unsaved_id:
            query = "SELECT id, body FROM events WHERE id > ? ORDER BY id LIMIT ?"
            try:
                if rows := self._database.execute(query, (last_seen_id, limit)).fetchall():
                    return [StoredEvent(*row) for row in rows]
            except sqlite3.Error as error:
                # Writing on would delete the unread events. They wait for the next start.
                self._report(f"cannot read {self._path}: {error}")
                self.close()
        start = max(0, last_seen_id + 1 - first_unsaved_id)
        return list(islice(self._unsaved, start, start + limit))

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def retry_now(self) -> None:
        self._retry_at = 0.0

    def _number(self, events: Sequence[Payload], first_id: int) -> list[StoredEvent]:
        rows = [
            StoredEvent(first_id + index, _encode(self.ledger.numbering.number(event)))
            for index, event in enumerate(events)
        ]
        return [row for row in rows if row.id > self.ledger.removed_id]

    def _open(self, path: Path, mend: bool = True) -> None:
        try:
            self._database = sqlite3.connect(
                path, timeout=1, isolation_level=None, check_same_thread=False
            )
            self._load(self._database)
            return
        except sqlite3.Error as error:
            problem, damaged = str(error), error.sqlite_errorcode & 0xFF in _DAMAGED
        except _UnusableError as error:
            problem, damaged = str(error), error.damaged
        self.close()
        if damaged and mend:
            aside = path.with_name(f"{path.name}.damaged-{self.ledger.numbering.stream}")
            with suppress(OSError):
                path.rename(aside)
                log.warning("%s is damaged (%s); it is kept as %s", path, problem, aside.name)
                return self._open(path, mend=False)
        self._report(f"cannot open {path}: {problem}")

    def _load(self, database: sqlite3.Connection) -> None:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise _UnusableError(f"its version is {version}, but this release reads {VERSION}")
        for pragma in _PRAGMAS:
            database.execute(f"PRAGMA {pragma}")
        if version == 0:
            return
        if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise _UnusableError("its integrity check fails", damaged=True)
        (body,) = database.execute("SELECT body FROM ledger").fetchone() or ("",)
        try:
            self.ledger = msgspec.json.decode(body, type=Ledger)
        except (ValueError, msgspec.DecodeError) as error:
            raise _UnusableError("its ledger is unreadable", damaged=True) from error
        self._stream_is_stored = True

    def _write(self, rows: list[StoredEvent]) -> bool:
        database = self._database
        if database is None or time.monotonic() < self._retry_at:
            return False
        try:
            with database:
                database.execute("BEGIN IMMEDIATE")
                if database.execute("PRAGMA user_version").fetchone() == (0,):
                    for statement in _TABLES:
                        database.execute(statement)
                database.execute("DELETE FROM events WHERE id <= ?", (self.ledger.removed_id,))
                # REPLACE, because a commit that reported a failure may have landed all the same.
                database.executemany("REPLACE INTO events VALUES (?, ?)", [*self._unsaved, *rows])
                database.execute("REPLACE INTO ledger VALUES (1, ?)", (_encode(self.ledger),))
        except sqlite3.Error as error:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._report(f"cannot write {self._path}: {error}")
            return False
        if self.problem:
            log.info("events are stored in %s again", self._path)
        self.problem = None
        self._unsaved.clear()
        self._stream_is_stored = True
        return True

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s; undelivered events are kept in memory only", problem)
        self.problem = problem


class _UnusableError(Exception):
    def __init__(self, problem: str, damaged: bool = False) -> None:
        super().__init__(problem)
        self.damaged = damaged


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()
