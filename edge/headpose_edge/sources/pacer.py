"""Playing frames at the pace at which they were recorded."""

import time

LONGEST_WAIT_SECONDS = 1.0  # a longer gap in a clip is cut short, so that a stop is not held up


class Pacer:
    def __init__(self) -> None:
        self._start: float | None = None  # the clock's reading at the clip's time zero

    def wait_for(self, seconds: float) -> None:
        now = time.monotonic()
        if self._start is None or self._start + seconds < now - LONGEST_WAIT_SECONDS:
            self._start = now - seconds  # after a stall, do not rush to catch up
        self._start = min(self._start, now + LONGEST_WAIT_SECONDS - seconds)
        time.sleep(max(0.0, self._start + seconds - now))
