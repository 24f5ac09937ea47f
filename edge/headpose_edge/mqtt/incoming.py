"""What others may send to the service: commands, and the vehicle's speed."""

import logging
from functools import cache
from typing import Annotated, NamedTuple

import msgspec

log = logging.getLogger(__name__)

COMMANDS = ("calibrate", "pause", "resume")

_Speed = Annotated[float, msgspec.Meta(ge=-1000, le=1000)]
_KMH_PER_UNIT = {
    **dict.fromkeys(["km/h", "kmh", "kph", "kmph"], 1.0),
    **dict.fromkeys(["m/s", "mps"], 3.6),
    **dict.fromkeys(["mph", "mi/h"], 1.609344),
    **dict.fromkeys(["kn", "kt", "knots"], 1.852),
}


class Request(NamedTuple):
    name: str  # a command, or "speed"
    speed: float | None = None


class _Report(msgspec.Struct):
    speed: _Speed | None = None
    unit: str | None = None
    units: str | None = None
    unit_of_measurement: str | None = None
    gpsd_class: str | None = msgspec.field(default=None, name="class")
    # Programs that send a position use m/s, knots or km/h, each as it pleases.
    lat: object = None
    latitude: object = None


def read_command(payload: bytes) -> Request | None:
    name = payload.decode(errors="replace").strip().lower()
    if name in COMMANDS:
        return Request(name)
    if name:  # an empty message is how a retained one is cleared
        log.warning("ignored a command that is none of %s", ", ".join(COMMANDS))
    return None


def read_speed(payload: bytes) -> Request | None:
    """In km/h, and negative while reversing. What is unreadable is unknown, so counts as moving."""
    try:
        report = msgspec.json.decode(payload, type=_Speed | _Report, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return _unknown('it is neither a number nor {"speed": NUMBER}')
    if isinstance(report, float):
        return Request("speed", report)
    if report.gpsd_class not in (None, "TPV"):
        return None  # gpsd also reports satellites and devices
    if report.speed is None:  # from gpsd, that is a receiver without a fix
        return Request("speed", None) if report.gpsd_class else _unknown('it has no "speed"')
    unit = report.unit or report.units or report.unit_of_measurement
    if unit is None and report.gpsd_class is None and (report.lat, report.latitude) != (None, None):
        return _unknown('it comes with a position but no "unit"')
    if factor := _KMH_PER_UNIT.get((unit or ("m/s" if report.gpsd_class else "km/h")).lower()):
        return Request("speed", round(report.speed * factor, 2))
    return _unknown("its unit is none of km/h, m/s, mph and knots")


@cache  # a speed comes every second, and one warning is enough
def _unknown(cause: str) -> Request:
    log.warning("the speed is unknown: %s", cause)
    return Request("speed", None)
