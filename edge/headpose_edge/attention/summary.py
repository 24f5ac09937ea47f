"""A profile's totals, cut into a `summary` event for each hour."""

from collections.abc import Callable
from typing import Any

from .events import SLACK, Event, Journal, rounded

Totals = dict[str, Any]

PERIOD_SECONDS = 3600.0
CHECKPOINT_SECONDS = 120.0


class Summaries:
    def __init__(self, totals: Callable[[], Totals], journal: Journal) -> None:
        self._totals = totals
        self._journal = journal
        self._reported = self._checkpointed = totals()
        self._duration = self._since_checkpoint = 0.0

    def advance(self, elapsed: float, seconds: float) -> Event | None:
        """Let time pass. Returns a checkpoint when one is due and would say something new."""
        self._duration += elapsed
        self._since_checkpoint += elapsed
        if self._duration + SLACK >= PERIOD_SECONDS:
            self.report(seconds, "hourly")
        if self._since_checkpoint + SLACK < CHECKPOINT_SECONDS:
            return None
        self._since_checkpoint = 0.0
        if (totals := self._totals()) == self._checkpointed:
            return None
        self._checkpointed = totals
        return rounded({"type": "summary", "seconds": seconds, **self._fields("interrupted")})

    def report(self, seconds: float, reason: str) -> None:
        if self._reported:  # the plain profile has no totals
            self._journal.add("summary", seconds, **self._fields(reason))
        self._reported = self._checkpointed = self._totals()
        self._duration = 0.0

    def _fields(self, reason: str) -> Totals:
        growth = _growth(self._totals(), self._reported)
        return {"duration": self._duration, **growth, "reason": reason}


def _growth(now: Totals, before: Totals) -> Totals:
    return {
        key: _growth(value, before[key]) if isinstance(value, dict) else max(value - before[key], 0)
        for key, value in now.items()
    }
