"""What the queue writes down, and the checksum that each record is read back by."""

import re
import zlib
from typing import TypeVar

import msgspec
from msgspec import Struct

from ..events import Payload

Record = TypeVar("Record")

# JSON holds neither delimiter, so records can be picked out of a file whose structure is lost.
SEALED = re.compile(rb"\x1e[0-9a-f]{8}[^\x1e\n]*\n")

# The events that would end what is still open, each under a key of its own. None closes a key.
Endings = dict[str, Payload | None]


class Entry(Struct, array_like=True, frozen=True):
    """Something that the service has raised, on its way to a store."""

    run: str = ""  # of the service, from a start to its stop
    number: int = 0  # counts that run's entries
    event: Payload | None = None
    endings: Endings = {}
    damaged: bool = False  # it stands for an entry that could not be read back


class Row(Struct, array_like=True, frozen=True):
    """An event in a store, with its `stream` and `seq`."""

    id: int  # its place in that store
    run: str = ""
    number: int = 0
    event: Payload | None = None  # None keeps the place of one that was damaged, and counted


def seal(record: Struct) -> bytes:
    text = msgspec.json.encode(record)
    return b"\x1e%08x%s\n" % (zlib.crc32(text), text)


def unseal(sealed: object, kind: type[Record]) -> Record | None:
    """None unless it is a record of this kind, exactly as it was written."""
    if not isinstance(sealed, bytes):
        return None
    text = sealed[9:-1]
    if sealed != b"\x1e%08x%s\n" % (zlib.crc32(text), text):
        return None
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError:
        return None


def update_endings(endings: Endings, changes: Endings) -> None:
    """The closing of a key that is not here stays, for the store that holds its opening."""
    for key, ending in changes.items():
        if ending is None and endings.get(key):
            del endings[key]
        else:
            endings[key] = ending
