"""The SQLite file of a store: its tables, and the checked reading and writing of its records."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .ledger import VERSION, Ledger
from .records import Row, seal, unseal

PAGE_BYTES = 2048  # an alert with its trace fits one, and a write touches few flash blocks

_TABLES = [
    # The ledger comes first, so that a file that is cut short still tells what it held.
    b"CREATE TABLE ledger (id INTEGER PRIMARY KEY, body BLOB NOT NULL)",
    b"CREATE TABLE events (id INTEGER PRIMARY KEY, body BLOB NOT NULL)",
]
# A kept rollback journal, unlike a write-ahead log, needs no new file: the queue can be read on a
# read-only disk and drained on a full one.
_PRAGMAS = (
    "locking_mode = EXCLUSIVE",
    "journal_mode = PERSIST",
    "journal_size_limit = 262144",
    "synchronous = FULL",
    "cache_size = 128",
)
_JOURNAL_BYTES = 32 * PAGE_BYTES  # reserved, so that a full disk has room for one small write
_DELETED_AT_ONCE = 32
_HEADER = b"SQLite format 3\0" + PAGE_BYTES.to_bytes(2) + b"\1\1"  # SQLite obeys a changed one
_DISK_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
}
_BAD_SECTOR = {sqlite3.SQLITE_IOERR_READ, sqlite3.SQLITE_IOERR_CORRUPTFS}


class DamagedError(Exception):
    """The file does not hold what this release wrote."""


# SQLite's messages quote the file, so they need not be UTF-8.
FAULTS = (sqlite3.Error, OSError, UnicodeError, MemoryError, DamagedError)


def is_damage(error: Exception) -> bool:
    """Whether the file is at fault, rather than the disk that it is on."""
    code = getattr(error, "sqlite_errorcode", 0)
    return code in _BAD_SECTOR or not (code & 0xFF in _DISK_FAULTS or isinstance(error, OSError))


def connect(path: Path | None) -> sqlite3.Connection:
    database = sqlite3.connect(
        path or ":memory:", timeout=0.2, isolation_level=None, check_same_thread=False
    )
    database.text_factory = bytes
    return database


def reopen(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        raise DamagedError("it is gone, or not a file")
    with path.open("rb") as file:
        if file.read(len(_HEADER)) != _HEADER:
            raise DamagedError("its header has changed")
    _reserve_journal(path.with_name(f"{path.name}-journal"))
    database = connect(path)
    try:
        for pragma in _PRAGMAS:
            database.execute(f"PRAGMA {pragma}")
    except BaseException:
        database.close()
        raise
    return database


def _reserve_journal(journal: Path) -> None:
    if journal.is_file() or not os.path.lexists(journal):
        with suppress(OSError), journal.open("ab") as file:
            file.write(bytes(max(0, _JOURNAL_BYTES - file.tell())))


def create_tables(database: sqlite3.Connection) -> None:
    database.execute(f"PRAGMA page_size = {PAGE_BYTES}")
    database.execute(f"PRAGMA user_version = {VERSION}")
    for table in _TABLES:
        database.execute(table.decode())


def check(database: sqlite3.Connection) -> Ledger:
    """Check all but the events themselves, which are checked as they are read."""
    if (
        database.execute("PRAGMA user_version").fetchone() != (VERSION,)
        or [sql for (sql,) in database.execute("SELECT sql FROM sqlite_master")] != _TABLES
        or database.execute("PRAGMA quick_check(1)").fetchone() != (b"ok",)
    ):
        raise DamagedError("its structure has changed")
    copies = [unseal(body, Ledger) for (body,) in database.execute("SELECT body FROM ledger")]
    if len(copies) != 2 or copies[0] is None or copies[0] != copies[1]:
        raise DamagedError("its ledger has changed")
    return copies[0]


def read(database: sqlite3.Connection, ids: range) -> list[Row]:
    query = "SELECT body FROM events WHERE id >= ? AND id < ? ORDER BY id"
    bodies = database.execute(query, (ids.start, ids.stop))
    rows = [row for (body,) in bodies if (row := unseal(body, Row))]
    if [row.id for row in rows] != list(ids):
        raise DamagedError("an event has changed")
    return rows


def write(database: sqlite3.Connection, ledger: Ledger, rows: Iterable[Row]) -> None:
    with database:
        database.execute("BEGIN IMMEDIATE")
        oldest = f"SELECT id FROM events WHERE id <= ? ORDER BY id LIMIT {_DELETED_AT_ONCE}"
        query = f"DELETE FROM events WHERE id IN ({oldest})"
        deleted = database.execute(query, (ledger.removed_id,)).rowcount
        # REPLACE, because a write that reported a failure may have landed all the same.
        database.executemany(
            "REPLACE INTO events VALUES (?, ?)",
            ((row.id, seal(row)) for row in rows if row.id > ledger.removed_id),
        )
        # Twice, so that damage to one copy loses neither the counts nor the brokers' places.
        database.execute("REPLACE INTO ledger VALUES (1, ?1), (2, ?1)", (seal(ledger),))
    if deleted == _DELETED_AT_ONCE:
        # The journal must hold all that is deleted. On a full disk, later writes do it bit by bit.
        with suppress(sqlite3.OperationalError):
            database.execute("DELETE FROM events WHERE id <= ?", (ledger.removed_id,))
