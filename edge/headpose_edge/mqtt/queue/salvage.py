"""Making a sound queue file out of a damaged one, or out of one from the first release."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

from ...system.atomic import replace_durably
from ...system.state import make_private
from ..events import Numbering
from . import database, first_format
from .ledger import VERSION, Ledger
from .records import SEALED, Record, Row, unseal

_CHUNK_BYTES = 32 * database.PAGE_BYTES


class NewerFormatError(OSError):
    """Like a disk that cannot be written, it leaves the file as it is."""


class Salvage(NamedTuple):
    ledger: Ledger
    damage: str | None  # what it cost; None if the file was sound
    counted: bool = True  # false if nothing tells how many events the file held


def rebuild(path: Path, ledger: Ledger | None) -> Salvage:
    """`ledger` is the one last written, if it is known. A damaged file is kept beside the new."""
    make_private(path.parent)
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    try:
        with closing(database.connect(draft)) as new:
            new.execute("PRAGMA journal_mode = OFF")
            database.create_tables(new)
            salvage = _copy(path, new, deepcopy(ledger))
        if salvage.damage or not path.is_file():
            _set_aside(path)
        journal = path.with_name(f"{path.name}-journal")
        if journal.is_dir():
            _set_aside(journal)
        journal.unlink(missing_ok=True)  # it would undo a write in the wrong file
        replace_durably(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    return salvage


def _copy(path: Path, new: sqlite3.Connection, ledger: Ledger | None) -> Salvage:
    if not (path.is_file() and path.stat().st_size):
        ledger = ledger or Ledger()
        lost = _fill(new, ledger, ())
        return Salvage(ledger, f"events lost: {lost}" if lost else None)
    ledger = ledger or max(_find(path, Ledger), key=lambda each: each.revision, default=None)
    version = ledger.version if ledger else _stated_version(path)
    if version > VERSION:
        raise NewerFormatError(f"its version is {version}, but this release reads {VERSION}")
    if ledger:
        ledger.numbering = Numbering()  # the ledger that was found may not be the last one written
        return Salvage(ledger, f"events lost: {_fill(new, ledger, _find(path, Row))}")
    if ids := [row.id for row in _find(path, Row)]:
        ledger = Ledger(removed_id=min(ids) - 1, last_id=max(ids))
        lost = _fill(new, ledger, _find(path, Row))
        return Salvage(ledger, f"events lost: {lost} or more", counted=False)
    old = first_format.read(path, _chunks(path))
    database.write(new, old.ledger, old.rows)
    damage = f"events lost: {old.ledger.damaged}{'' if old.counted else ' or more'}"
    return Salvage(old.ledger, None if old.sound else damage, old.counted)


def _fill(new: sqlite3.Connection, ledger: Ledger, rows: Iterable[Row]) -> int:
    """Write the ledger's rows. Each that is missing is counted, and a blank keeps its place."""
    ids = range(ledger.removed_id + 1, ledger.last_id + 1)
    database.write(new, ledger, (row for row in rows if row.id in ids))
    found = {row_id for (row_id,) in new.execute("SELECT id FROM events")}
    ledger.count_damaged(lost := len(ids) - len(found))
    database.write(new, ledger, (Row(row_id) for row_id in ids if row_id not in found))
    return lost


def _find(path: Path, kind: type[Record]) -> Iterator[Record]:
    for chunk in _chunks(path):
        for sealed in SEALED.findall(chunk):
            if record := unseal(sealed, kind):
                yield record
    # A record that is longer than a page lies in pieces, which only SQLite can join.
    table = "ledger" if kind is Ledger else "events"
    query = f"SELECT body FROM {table} WHERE length(body) > {database.PAGE_BYTES - 64}"
    with suppress(*database.FAULTS), closing(database.connect(path)) as old:
        for (sealed,) in old.execute(query):
            if record := unseal(sealed, kind):
                yield record


def _chunks(path: Path) -> Iterator[bytes]:
    """Whole pages, so that no record within a page is cut."""
    with path.open("rb", buffering=0) as file:
        for offset in range(0, path.stat().st_size, _CHUNK_BYTES):
            with suppress(OSError):  # a bad sector
                file.seek(offset)
                yield file.read(_CHUNK_BYTES)


def _stated_version(path: Path) -> int:
    with suppress(*database.FAULTS), closing(database.connect(path)) as old:
        return int(old.execute("PRAGMA user_version").fetchone()[0])
    return 0


def _set_aside(path: Path) -> None:
    aside = path.with_name(f"{path.name}.damaged-last")
    with suppress(OSError):
        if path.is_file():  # a second name, so that a power cut finds the first still there
            aside.unlink(missing_ok=True)
            os.link(path, aside)
        else:
            path.rename(path.with_name(f"{path.name}.damaged-{Numbering().stream}"))
