"""Which events are durable, and how they are numbered and paired."""

import secrets
from typing import Any

from msgspec import Struct, field

Payload = dict[str, Any]

_DURABLE = frozenset({"alert_started", "alert_ended", "visit_started", "visit_ended", "summary"})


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


def subject_of(event: Payload) -> str:
    """What a durable event is about: the same for a start and its end, and for all summaries."""
    kind = event["type"].partition("_")[0]
    return f"{kind} {event.get(kind)}"


def ending_of(event: Payload) -> Payload | None:
    """What would end the alert or visit that this event starts."""
    kind, _, phase = event["type"].partition("_")
    if phase != "started":
        return None
    marks = {key: event[key] for key in (kind, "recording") if key in event}
    return {"type": f"{kind}_ended", **marks}
