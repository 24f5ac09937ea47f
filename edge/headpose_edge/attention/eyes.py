"""Whether one person's eyes are shut or lowered, judged against their own open eyes.

Glasses, narrow eyes and a view from above all raise the model's reading of open eyes, to 0.6 and
more, and each pose of the head by its own amount. So a reading counts by how far it has gone
toward shut from what is usual for this person in this pose. Their blinks show how shut eyes read.
"""

from collections import deque
from math import exp, inf

import numpy as np

from .events import SLACK

OPEN, CLOSED, UNKNOWN = "open", "closed", "unknown"

_SHUT, _FAINTLY_SHUT = 0.9, 0.6  # what shut eyes read: in plain view, and through grain or glare
_LEAST_SPAN = 0.3
_BLINK_RISE = 0.25
_BLINKS, _LEAST_BLINKS = 9, 3
# Shares of the way from the usual reading to shut.
_OPEN_BELOW = 0.38
_CLOSED_ABOVE = 0.56
_STILL_CLOSED_ABOVE = 0.45  # or grain would break a closure up
_CLOSED_IN_A_NEW_POSE = 0.74  # for both, until the pose becomes familiar
_FAMILIAR_SAMPLES = 12

_UNREADABLE = 0.72  # a usual reading above this leaves no room for a closure to show
_CLOSED_AT_FIRST_SIGHT = 0.87
_PLAINLY_SHUT, _WELL_KNOWN_SAMPLES = 0.8, 50  # this share of shut, in such eyes, may last for ever
_SAME_POSE_DEGREES = 3.0
_SAMPLES = 900
_FRESH_SAMPLES = 20  # the newest are left out, or eyes that close slowly would become usual

# Seconds.
_SAMPLE = 0.1
_SMOOTHING = 0.3
_BLINK = 0.5
_ONSET = 1.0  # of a closure, by when the blink and the turn that may have begun it are over
_LONGEST_GAP = 1.0
# Any other closure that lasts this long is taken to be how these eyes read, as under new glasses.
_LONGEST_CLOSURE, _LONGEST_FIRST_CLOSURE = 30.0, 8.0


class Blinks:
    """What this person's shut eyes read in the present light."""

    def __init__(self) -> None:
        self.shut = _SHUT
        self._peaks: deque[float] = deque(maxlen=_BLINKS)
        self._before, self._peak, self._raised_for = 1.0, 0.0, 0.0

    def see(self, reading: float, level: float, step: float) -> None:
        """`level` is the smoothed reading, from which a blink rises and grain seldom does."""
        if reading > self._before + _BLINK_RISE and self._raised_for < _BLINK:
            self._peak = max(self._peak, reading)
            self._raised_for += step
            return
        if self._peak and self._raised_for < _BLINK:
            self._peaks.append(self._peak)
            if len(self._peaks) >= _LEAST_BLINKS:
                peak = sorted(self._peaks)[len(self._peaks) // 2]
                self.shut = min(max(peak, _FAINTLY_SHUT), _SHUT)
        self._before, self._peak, self._raised_for = level, 0.0, 0.0


class Eyes:
    def __init__(self) -> None:
        self._blinks = Blinks()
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
        if is_ahead:
            self._blinks.see(reading, self._level, step)
        if self.closed_for is not None:
            self._continue_closure(yaw, pitch, step)
        if self.closed_for is None:
            self._judge(reading, yaw, pitch)
        self._since_sample += step
        if self.closed_for is None and is_ahead and self._since_sample + SLACK >= _SAMPLE:
            self._learn(reading, yaw, pitch)

    def _continue_closure(self, yaw: float, pitch: float, step: float) -> None:
        if (self.closed_for or 0.0) < _ONSET:
            _, border = self._usual_and_border(yaw, pitch, _STILL_CLOSED_ABOVE)
            self._border = min(border, _CLOSED_AT_FIRST_SIGHT)
        closed_for = (self.closed_for or 0.0) + step
        if closed_for > _ONSET:
            self._peak = max(self._peak, self._level)
        self.closed_for = closed_for if self._level >= self._border else None
        is_plain = self._peak >= _PLAINLY_SHUT * self._blinks.shut
        is_sleep = is_plain and self._count >= _WELL_KNOWN_SAMPLES
        if not is_sleep and closed_for > (
            _LONGEST_CLOSURE if self._count else _LONGEST_FIRST_CLOSURE
        ):
            self.closed_for, self._count = None, 0
            self._learn(self._level, 0.0, 0.0)
        elif closed_for + SLACK >= _BLINK:
            self.state = CLOSED

    def _judge(self, reading: float, yaw: float, pitch: float) -> None:
        shut = self._blinks.shut
        if min(reading, self._level) < _OPEN_BELOW * shut and reading < _CLOSED_ABOVE * shut:
            self.state = OPEN  # for anybody, which spares most frames the search below
            return
        usual, border = self._usual_and_border(yaw, pitch, _CLOSED_ABOVE)
        if reading >= border:
            self.closed_for, self._level, self._peak = 0.0, reading, 0.0
            self.state = UNKNOWN if self.state == CLOSED else self.state
        else:
            is_open = min(reading, self._level) < usual + _OPEN_BELOW * _span(usual, shut)
            self.state = OPEN if is_open and usual <= _UNREADABLE else UNKNOWN

    def _usual_and_border(self, yaw: float, pitch: float, share: float) -> tuple[float, float]:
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
        shut = self._blinks.shut + novelty * (_SHUT - self._blinks.shut)
        share += novelty * (_CLOSED_IN_A_NEW_POSE - share)
        return usual, inf if usual > _UNREADABLE else usual + share * _span(usual, shut)

    def _learn(self, reading: float, yaw: float, pitch: float) -> None:
        self._samples[:, self._count % _SAMPLES] = yaw, pitch, reading
        self._count += 1
        self._since_sample = 0.0


def _span(usual: float, shut: float) -> float:
    """From open to shut, leaving room for eyes that read high when open."""
    return min(max(shut - usual, _LEAST_SPAN), _SHUT - usual)
