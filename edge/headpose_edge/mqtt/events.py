"""Which events are durable, and how they are numbered and paired."""

import secrets
from typing import Any

from msgspec import Struct, field

Payload = dict[str, Any]

_DURABLE = frozenset({"alert_started", "alert_ended", "visit_started", "visit_ended"})


def is_durable(event: Payload) -> bool:
    return event["type"] in _DURABLE


def _new_stream() -> str:
    return secrets.token_hex(4)


class Numbering(Struct):
    """`seq` rises by one within a stream, so a subscriber can see gaps and repeats."""

    stream: str = field(default_factory=_new_stream)
    seq: int = 0

    def number(self, event: Payload) -> Payload:
        self.seq += 1
        return {**event, "stream": self.stream, "seq": self.seq}


def track_open(endings: dict[str, Payload], event: Payload) -> None:
    """Keep in `endings` the event that would end each alert and visit that is still open."""
    kind, _, phase = event["type"].partition("_")
    key = f"{kind} {event[kind]}"
    if phase == "started":
        endings[key] = {"type": f"{kind}_ended", kind: event[kind]}
    else:
        endings.pop(key, None)
