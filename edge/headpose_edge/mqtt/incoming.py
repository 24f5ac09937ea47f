"""What others may send to the service: commands, and the vehicle's speed."""

import logging
from typing import Annotated, NamedTuple

import msgspec

log = logging.getLogger(__name__)

COMMANDS = ("calibrate", "pause", "resume")

_Speed = Annotated[float, msgspec.Meta(ge=-1000, le=1000)]


class Request(NamedTuple):
    name: str  # a command, or "speed"
    speed: float | None = None


class _SpeedObject(msgspec.Struct):
    speed: _Speed


def read_command(payload: bytes) -> Request | None:
    name = payload.decode(errors="replace").strip().lower()
    if name in COMMANDS:
        return Request(name)
    if name:  # an empty message is how a retained one is cleared
        log.warning("ignored a command that is none of %s", ", ".join(COMMANDS))
    return None


def read_speed(payload: bytes) -> Request:
    """Anything unreadable makes the speed unknown, which counts as moving."""
    try:
        value = msgspec.json.decode(payload, type=_Speed | _SpeedObject, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        log.warning('the speed is neither a number nor {"speed": NUMBER}, so it is unknown')
        return Request("speed", None)
    # Reversing is moving too.
    return Request("speed", abs(value if isinstance(value, float) else value.speed))
