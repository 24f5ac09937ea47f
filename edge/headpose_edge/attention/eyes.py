"""Whether one person's eyes are shut or lowered, judged against their own open eyes.

Glasses, narrow eyes and a view from above all raise the model's reading of open eyes, to 0.6 and
more, and each pose of the head by its own amount. So a reading counts by how far it has gone
toward shut from what is usual for this person in this pose.
"""

from math import exp, inf

import numpy as np

from .events import SLACK

OPEN, CLOSED, UNKNOWN = "open", "closed", "unknown"

_SHUT = 0.9  # what plainly shut eyes read
# Shares of the way from the usual reading to that.
_OPEN_BELOW = 0.38
_CLOSED_ABOVE = 0.56
_UNFAMILIAR = 0.18  # added in a new pose, and fading as it becomes familiar
_FAMILIAR_SAMPLES = 12

_UNREADABLE = 0.72  # a usual reading above this leaves no room for a closure to show
_CLOSED_AT_FIRST_SIGHT = 0.87
_PLAINLY_SHUT, _WELL_KNOWN_SAMPLES = 0.72, 50  # such a closure of such eyes may last for ever
_SAME_POSE_DEGREES = 6.0
_SAMPLES = 900
_FRESH_SAMPLES = 20  # the newest are left out, or eyes that close slowly would become usual

# Seconds.
_SAMPLE = 0.1
_SMOOTHING = 0.3
_BLINK = 0.5
_LONGEST_GAP = 1.0
# Any other closure that lasts this long is taken to be how these eyes read, as under new glasses.
_LONGEST_CLOSURE, _LONGEST_FIRST_CLOSURE = 30.0, 8.0


class Eyes:
    def __init__(self) -> None:
        self.state = UNKNOWN
        self.closed_for: float | None = None  # since the first frame of a closure or a blink
        self._level = 0.0  # the smoothed reading
        self._border, self._peak = inf, 0.0  # of the present closure
        self._samples = np.empty((3, _SAMPLES), np.float32)  # yaw, pitch and reading, of open eyes
        self._count = 0
        self._since_sample = _SAMPLE
        self._unseen_for = 0.0

    @property
    def is_shut(self) -> bool:
        """In this very frame, so for a blink too."""
        return self.closed_for is not None and not self._unseen_for

    def miss(self, step: float) -> None:
        self.state = UNKNOWN
        self._unseen_for += step
        if self._unseen_for > min(max(self.closed_for or 0.0, _SMOOTHING), _LONGEST_GAP):
            self.closed_for = None

    def see(self, reading: float, yaw: float, pitch: float, step: float, is_ahead: bool) -> None:
        """What is usual is learned only from a head that `is_ahead`."""
        step, self._unseen_for = step + self._unseen_for, 0.0
        self._level += (reading - self._level) * (1 - exp(-step / _SMOOTHING))
        if self.closed_for is not None:
            self._continue_closure(step)
        if self.closed_for is None:
            self._judge(reading, yaw, pitch)
        self._since_sample += step
        if self.closed_for is None and is_ahead and self._since_sample + SLACK >= _SAMPLE:
            self._learn(reading, yaw, pitch)

    def _continue_closure(self, step: float) -> None:
        closed_for = (self.closed_for or 0.0) + step
        if closed_for > _LONGEST_GAP:  # the blink that may have begun it has faded by then
            self._peak = max(self._peak, self._level)
        self.closed_for = closed_for if self._level >= self._border else None
        is_sleep = self._count >= _WELL_KNOWN_SAMPLES and self._peak >= _PLAINLY_SHUT
        if not is_sleep and closed_for > (
            _LONGEST_CLOSURE if self._count else _LONGEST_FIRST_CLOSURE
        ):
            self.closed_for, self._count = None, 0
            self._learn(self._level, 0.0, 0.0)
        elif closed_for + SLACK >= _BLINK:
            self.state = CLOSED

    def _judge(self, reading: float, yaw: float, pitch: float) -> None:
        if min(reading, self._level) < _OPEN_BELOW * _SHUT and reading < _CLOSED_ABOVE * _SHUT:
            self.state = OPEN  # for anybody, which spares most frames the search below
            return
        usual, self._border = self._usual_and_border(yaw, pitch)
        if reading >= self._border:
            self.closed_for, self._level, self._peak = 0.0, reading, 0.0
            self.state = UNKNOWN if self.state == CLOSED else self.state
        else:
            is_open = min(reading, self._level) < usual + _OPEN_BELOW * (_SHUT - usual)
            self.state = OPEN if is_open and usual <= _UNREADABLE else UNKNOWN

    def _usual_and_border(self, yaw: float, pitch: float) -> tuple[float, float]:
        if not self._count:
            return 1.0, _CLOSED_AT_FIRST_SIGHT
        end = self._count - min(_FRESH_SAMPLES, self._count // 2)
        kept = np.arange(max(self._count - _SAMPLES, 0), end)
        yaws, pitches, readings = self._samples[:, kept % _SAMPLES]
        near = readings[np.hypot(yaws - yaw, pitches - pitch) <= _SAME_POSE_DEGREES]
        novelty = _FAMILIAR_SAMPLES / (_FAMILIAR_SAMPLES + len(near))
        known = near if len(near) > 2 else readings
        # A few samples may be of eyes that are closing. Of many, the high ones are what matters.
        rank = int((0.8 - 0.45 * novelty) * len(known))
        usual = float(np.partition(known, rank)[rank])
        share = _CLOSED_ABOVE + _UNFAMILIAR * novelty
        return usual, inf if usual > _UNREADABLE else usual + share * (_SHUT - usual)

    def _learn(self, reading: float, yaw: float, pitch: float) -> None:
        self._samples[:, self._count % _SAMPLES] = yaw, pitch, reading
        self._count += 1
        self._since_sample = 0.0
