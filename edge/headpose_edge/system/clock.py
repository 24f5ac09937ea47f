"""The service's two kinds of time: the date, which may jump, and the uptime, which cannot."""

import time
from datetime import UTC, datetime
from typing import Any

from . import board


class Clock:
    def __init__(self) -> None:
        self.boot = board.boot_id()

    def wall(self) -> float:
        return time.time()

    def uptime(self) -> float:
        return time.monotonic()

    def synced(self) -> bool:
        return board.clock_synced()

    def timestamp(self) -> str:
        moment = datetime.fromtimestamp(self.wall(), UTC)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def stamp(self) -> dict[str, Any]:
        """What a subscriber needs to place a message in time even when the date is wrong."""
        return {
            "time": self.timestamp(),
            "clock_synced": self.synced(),
            "boot": self.boot,
            "uptime": round(self.uptime(), 3),
        }
