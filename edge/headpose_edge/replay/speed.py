"""A log of a vehicle's speed: a CSV file of seconds and km/h."""

import re
from bisect import bisect_right
from math import inf
from pathlib import Path

from ..errors import InputError
from ..sources.table import BLANKS, TOTALS, TYPOGRAPHY, read_rows

_TIME_UNITS = ("s", "sec", "secs", "second", "seconds")
_SPEED_UNITS = ("kmh", "km_h", "kph", "kmph")
_COLUMNS = {
    **{name + unit: "seconds" for name in ("", "t_", "time_", "seconds_") for unit in _TIME_UNITS},
    **{name + unit: "kmh" for name in ("", "speed_", "kmh_") for unit in _SPEED_UNITS},
}
_UNITS = {"seconds": re.compile(r"\s*s(ec)?$", re.I), "kmh": re.compile(r"\s*km/?h$", re.I)}
_NO_SAMPLE = {*TOTALS, *_TIME_UNITS, "(s)", "[s]"}  # loggers put units below the header
_LIMITS = {"seconds": inf, "kmh": 1000}
_GROUPED = re.compile(
    r"[1-9]\d{0,2}([,.\s'])\d{3}(?:(?!\1)[,.]\d+|(?<![,.]\d{3}))"
)  # 1,200.5 or 1 200
_THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2}[,.]\d{3}")


class SpeedLog:
    """Each speed holds until the next row. Before the first, or left empty, it is unknown."""

    def __init__(self, path: Path) -> None:
        try:
            rows = [
                (line, row)
                for line, row in read_rows(path, _COLUMNS, required=("seconds", "kmh"))
                if row.get("seconds", "").lower().rstrip(":") not in _NO_SAMPLE
            ]
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        commas = [text for _, row in rows for text in row.values() if re.search(r",\d+$", text)]
        has_decimal_commas = any(not _THOUSANDS_OR_DECIMAL.fullmatch(text) for text in commas)
        samples = []
        for line, row in rows:
            try:
                seconds, kmh = (_number(row, key, has_decimal_commas) for key in ("seconds", "kmh"))
                if seconds is None:
                    raise InputError("no seconds; fill them in or delete the row")
            except InputError as error:
                raise InputError(f"{path}, line {line}: {error}") from error
            samples.append((seconds, kmh))
        if all(kmh is None for _, kmh in samples):
            raise InputError(f"{path}: no speeds below the header")
        samples.sort(key=lambda sample: sample[0])
        self.path = path
        self.times = [seconds for seconds, _ in samples]
        self._speeds = [None, *(kmh for _, kmh in samples)]

    def at(self, seconds: float) -> float | None:
        return self._speeds[bisect_right(self.times, seconds + 1e-6)]

    def check_reaches(self, length: float) -> None:
        """A log of dates, or of another drive, would leave the speed unknown without a word."""
        if self.times[0] > length or self.times[-1] < 0:
            raise InputError(
                f"{self.path}: its seconds run from {self.times[0]:.10g} to {self.times[-1]:.10g}, "
                f"but the recording's from 0 to {length:.1f}; count them from its start"
            )


def _number(row: dict[str, str], key: str, has_decimal_commas: bool) -> float | None:
    text = _UNITS[key].sub("", row.get(key, "-"))
    if text.lower() in BLANKS:
        return None
    if _THOUSANDS_OR_DECIMAL.fullmatch(text) and ("," in text) != has_decimal_commas:
        raise InputError(f"{key} {text!r} is ambiguous; write it without a thousands separator")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    try:
        if abs(number := float(text.translate(TYPOGRAPHY))) < _LIMITS[key]:
            return number
    except ValueError:
        pass
    example = "12.5" if key == "seconds" else "50, and under 1000"
    raise InputError(f"{key} must be a plain number such as {example}, not {text[:40]!r}")
