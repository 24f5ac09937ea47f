"""Reading a queue file of format 1, whose events and ledger are plain JSON with no checksum."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from ..events import Numbering
from . import database
from .ledger import Ledger
from .records import Record, Row

_EVENT = re.compile(rb'\{"type":"[^{}]*"seq":\d+\}')
_LEDGER = re.compile(rb'\{"numbering":[ -~]*?"endings":\{(?:[^{}]*\{[^{}]*\})*\}\}')
_MOST_EVENTS = 5_000_000

_Count = Annotated[int, Meta(ge=0, le=2**53)]
_Token = Annotated[str, Meta(pattern="^[0-9a-f]{8}$")]
_Alert = Literal[
    "long_glance", "accumulated_glances", "driver_not_visible", "cannot_monitor", "camera_fault"
]


class _Ending(Struct, forbid_unknown_fields=True):
    type: Literal["alert_ended", "visit_ended"]
    alert: _Alert | None = None
    visit: str | None = None


class _Event(Struct, forbid_unknown_fields=True):
    """All that format 1 could hold. Its shape is the only check there is."""

    type: Literal["alert_started", "alert_ended", "visit_started", "visit_ended"]
    time: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")]
    clock_synced: bool
    boot: _Token
    uptime: float
    late: bool
    stream: _Token
    seq: _Count
    seconds: float = 0
    alert: _Alert | None = None
    calibrated: bool = False
    cause: str = ""
    problem: str | None = None
    visit: str = ""
    visitors: int = 0
    engaged: bool = False
    looks: int = 0
    attention_seconds: float = 0
    duration: float | None = None
    reason: str = ""
    interrupted: bool = False


class _Numbering(Struct):
    stream: _Token
    seq: _Count


class _Ledger(Struct):
    numbering: _Numbering
    last_id: _Count
    removed_id: _Count
    dropped: _Count
    acknowledged: dict[str, _Count]
    endings: dict[str, msgspec.Raw]


class Contents(NamedTuple):
    ledger: Ledger
    rows: Iterable[Row]
    counted: bool
    sound: bool


class _Found(NamedTuple):
    bodies: Callable[[], Iterable[bytes]]  # oldest first; a full queue is too large to hold
    ledger: bytes
    whole: bool  # SQLite could read the file


def read(path: Path, chunks: Iterable[bytes]) -> Contents:
    """Where the events and the ledger disagree, the events win, and every broker gets them all."""
    bodies, ledger_body, whole = _query(path) or _scan(chunks)
    old = _decode(ledger_body, _Ledger)
    stated = old.last_id - old.removed_id if old else -1
    is_stated = 0 <= stated <= _MOST_EVENTS
    found, readable, newest = 0, 0, None
    for body in bodies():
        newest = _decode(body, _Event)
        found, readable = found + 1, readable + bool(newest)
    held = stated if is_stated and not whole else found
    surplus = max(0, readable - held)  # free pages also hold events that were delivered long ago
    ledger = Ledger(last_id=readable - surplus)
    ledger.count_damaged(held - ledger.last_id)
    sound = whole and stated == found == readable
    if old:
        _carry_over(old, ledger, newest, sound)
    events = (msgspec.json.decode(body) for body in bodies() if _decode(body, _Event))
    rows = (Row(row_id, event=each) for row_id, each in enumerate(islice(events, surplus, None), 1))
    return Contents(ledger, rows, counted=whole or is_stated, sound=sound)


def _carry_over(old: _Ledger, ledger: Ledger, newest: _Event | None, sound: bool) -> None:
    ledger.dropped += old.dropped
    for key, ending in old.endings.items():
        if _decode(bytes(ending), _Ending):
            ledger.endings[key] = msgspec.json.decode(ending)
    places = {broker: place - old.removed_id for broker, place in old.acknowledged.items()}
    agree = (
        min(places.values(), default=0) <= 0 and max(places.values(), default=0) <= ledger.last_id
    )
    ledger.delivered = places if sound and agree else dict.fromkeys(places, 0)
    stream, seq = old.numbering.stream, old.numbering.seq
    if sound and (newest is None or (newest.stream, newest.seq) == (stream, seq)):
        ledger.numbering = Numbering(stream, seq)


def _query(path: Path) -> _Found | None:
    def bodies(table: str = "events") -> Iterator[bytes]:
        with closing(database.connect(path)) as old:
            for (body,) in old.execute(f"SELECT CAST(body AS BLOB) FROM {table} ORDER BY rowid"):
                yield body

    try:
        with closing(database.connect(path)) as old:
            if old.execute("PRAGMA quick_check(1)").fetchone() != (b"ok",):
                return None
        deque(bodies(), maxlen=0)  # a table or a column may have lost its name
        return _Found(bodies, b"".join(filter(None, bodies("ledger"))), whole=True)
    except database.FAULTS as error:
        if database.is_damage(error):
            return None
        raise


def _scan(chunks: Iterable[bytes]) -> _Found:
    """Pick the records out of the file's bytes."""
    events, ledgers = {}, []
    for chunk in chunks:
        for body in _EVENT.findall(chunk):
            if event := _decode(body, _Event):
                events[event.stream, event.seq] = event.time, body
        for body in _LEDGER.findall(chunk):
            if ledger := _decode(body, _Ledger):
                ledgers.append((ledger.last_id, ledger.removed_id, body))
    began: dict[str, str] = {}
    for key in sorted(events):
        began.setdefault(key[0], events[key][0])
    order = sorted(events, key=lambda key: (began[key[0]], key))
    ledger_body = max(ledgers)[2] if ledgers else b""
    return _Found(lambda: (events[key][1] for key in order), ledger_body, whole=False)


def _decode(body: bytes | None, kind: type[Record]) -> Record | None:
    with suppress(msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(body or b"", type=kind)
    return None
