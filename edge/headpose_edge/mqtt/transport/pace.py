"""How fast one broker is sent its backlog, and how long it may take to answer."""

from collections import deque

# A backlog sent at full speed would overflow the broker's queue for a slow subscriber.
FULL_RATE = 500.0
PATIENCE_SECONDS = 10.0

_LEAST_RATE = 1.0
_LONGEST_PATIENCE_SECONDS = 80.0
_BURST_SECONDS = 0.04
_RECOVERY_SECONDS = 300.0  # without trouble, after which the rate doubles


class Pace:
    """It outlives connections, which is how it learns a limit that the broker does not state."""

    def __init__(self, keepalive_seconds: float) -> None:
        self.rate = FULL_RATE  # events a second
        self.patience = self._least_patience = min(PATIENCE_SECONDS, keepalive_seconds)
        self.next_at = 0.0
        self._changed_at = 0.0
        self._answered_at: deque[float] = deque(maxlen=int(FULL_RATE))

    def sent(self, now: float) -> None:
        if self.rate < FULL_RATE and now - self._changed_at > _RECOVERY_SECONDS:
            self.rate, self._changed_at = min(FULL_RATE, 2 * self.rate), now
        self.next_at = max(self.next_at, now - _BURST_SECONDS) + 1 / self.rate

    def answered(self, now: float, sent_at: float) -> None:
        """Patience follows a slow broker up at once, and a quick one down by degrees."""
        self._answered_at.append(now)
        patience = max(self._least_patience, 0.95 * self.patience, 2 * (now - sent_at))
        self.patience = min(_LONGEST_PATIENCE_SECONDS, patience)

    def slow_down(self, now: float) -> None:
        """To half of what the broker took in its last good second."""
        times = self._answered_at
        taken = sum(at > times[-1] - 1 for at in times)
        # A broker that simply hung has taken little too, so one step goes only so far.
        self.rate = max(_LEAST_RATE, self.rate / 16, min(self.rate, taken) / 2)
        self._changed_at = now
        times.clear()

    def wait_longer(self) -> None:
        self.patience = min(_LONGEST_PATIENCE_SECONDS, 2 * self.patience)
