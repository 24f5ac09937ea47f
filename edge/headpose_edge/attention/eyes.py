"""Whether one person's eyes are shut or lowered, judged against their own open eyes.

Glasses, narrow eyes and a camera above the face all raise the model's reading of open eyes, to
0.6 and more. So a reading counts by how far it has gone from the person's usual one toward 1.
"""

from collections import deque
from math import exp

from .events import SLACK

OPEN, CLOSED, UNKNOWN = "open", "closed", "unknown"

_OPEN_BELOW, _CLOSED_ABOVE = 0.4, 0.6  # shares of the way from the usual reading to 1
_UNREADABLE = 0.75  # a usual reading above this leaves no room for a closure to show
_CLOSED_AT_FIRST_SIGHT = 0.93
_SMOOTHING_SECONDS = 0.3
_BLINK_SECONDS = 0.5
_LONGEST_GAP_SECONDS = 1.0
_SAMPLE_SECONDS = 0.1
_SAMPLES = 300
# A closure that lasts this long is taken to be how these eyes read, as under new glasses.
_LONGEST_CLOSURE_SECONDS = 30.0
_LONGEST_FIRST_CLOSURE_SECONDS = 8.0


class Eyes:
    def __init__(self) -> None:
        self.state = UNKNOWN
        self.closed_for: float | None = None  # since the first frame of a closure or a blink
        self._level = 0.0  # the smoothed reading
        self._usual: float | None = None
        self._samples: deque[float] = deque(maxlen=_SAMPLES)
        self._since_sample = _SAMPLE_SECONDS
        self._unseen_for = 0.0

    def update(self, reading: float | None, step: float, is_ahead: bool) -> None:
        """The usual reading is learned only from a head that `is_ahead`."""
        if reading is None:
            self.state = UNKNOWN
            self._unseen_for += step
            if self._unseen_for > _LONGEST_GAP_SECONDS:
                self.closed_for = None
            return
        step, self._unseen_for = step + self._unseen_for, 0.0
        self._level += (reading - self._level) * (1 - exp(-step / _SMOOTHING_SECONDS))
        border = self._reading_at(_CLOSED_ABOVE)
        if self.closed_for is not None:
            self.closed_for = self.closed_for + step if self._level >= border else None
        elif reading >= border:
            self.closed_for, self._level = 0.0, reading

        longest = _LONGEST_CLOSURE_SECONDS if self._samples else _LONGEST_FIRST_CLOSURE_SECONDS
        if is_ahead and (self.closed_for is None or self.closed_for > longest):
            self._learn(reading, step)
        self.state = self._judge(reading)

    def _reading_at(self, share: float) -> float:
        if self._usual is None:
            return _CLOSED_AT_FIRST_SIGHT
        return 2.0 if self._usual > _UNREADABLE else self._usual + share * (1 - self._usual)

    def _learn(self, reading: float, step: float) -> None:
        self._since_sample += step
        if self._since_sample + SLACK >= _SAMPLE_SECONDS:
            self._since_sample = 0.0
            self._samples.append(reading)
            self._usual = sorted(self._samples)[len(self._samples) * 2 // 5]

    def _judge(self, reading: float) -> str:
        if self.closed_for is not None:
            return CLOSED if self.closed_for + SLACK >= _BLINK_SECONDS else self.state
        if self._usual is None or self._usual > _UNREADABLE:
            return UNKNOWN
        return OPEN if min(reading, self._level) < self._reading_at(_OPEN_BELOW) else UNKNOWN
