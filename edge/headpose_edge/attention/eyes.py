"""Whether one person's eyes are shut or lowered, judged against their own open eyes.

Glasses, narrow eyes and a view from above all raise the model's reading of open eyes, to 0.6 and
more, and each pose of the head by its own amount. So a reading counts by how far it has gone
toward shut from what is usual for this person in this pose. Their blinks show how shut eyes read.
"""

from collections import deque
from dataclasses import dataclass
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


@dataclass(slots=True)
class Closure:
    """A run of shut readings. A blink is one too."""

    novelty: float  # of the pose in which it began; a sleeper's head then sinks into new ones
    border: float = inf  # it lasts while the smoothed reading is above this
    seconds: float = 0.0  # from its first shut reading to its latest
    open_for: float = 0.0  # since then
    highest: float = 0.0  # smoothed reading, after its onset


class Eyes:
    def __init__(self) -> None:
        self._blinks = Blinks()
        self.state = UNKNOWN
        self._closure: Closure | None = None
        self._level = 0.0  # the smoothed reading
        self._samples = np.empty((3, _SAMPLES), np.float32)  # yaw, pitch and reading, of open eyes
        self._count = 0
        self._since_sample = _SAMPLE
        self._unseen_for = 0.0

    @property
    def closed_for(self) -> float | None:
        return self._closure.seconds if self._closure else None

    @property
    def is_shut(self) -> bool:
        """In this very frame, so for a blink too."""
        return self._closure is not None and not (self._closure.open_for or self._unseen_for)

    def miss(self, step: float) -> None:
        self.state = UNKNOWN
        self._unseen_for += step
        if self._unseen_for > min(max(self.closed_for or 0.0, _SMOOTHING), _LONGEST_GAP):
            self._closure = None

    def see(self, reading: float, yaw: float, pitch: float, step: float, is_ahead: bool) -> None:
        """What is usual is learned only from a head that `is_ahead`."""
        step, self._unseen_for = step + self._unseen_for, 0.0
        self._level += (reading - self._level) * (1 - exp(-step / _SMOOTHING))
        if is_ahead:
            self._blinks.see(reading, self._level, step)
        if closure := self._closure:
            if closure.seconds < _ONSET:
                usual, _ = self._usual_and_novelty(yaw, pitch)
                border = self._border(usual, closure.novelty, _STILL_CLOSED_ABOVE)
                closure.border = min(border, _CLOSED_AT_FIRST_SIGHT)
            self._continue(closure, reading, step)
        if self._closure is None:
            self._judge(reading, yaw, pitch)
        self._since_sample += step
        if self._closure is None and is_ahead and self._since_sample + SLACK >= _SAMPLE:
            self._learn(reading, yaw, pitch)

    def _continue(self, closure: Closure, reading: float, step: float) -> None:
        if self._level < closure.border:
            self._closure = None
            return
        closure.open_for += step
        if reading >= closure.border:
            closure.seconds, closure.open_for = closure.seconds + closure.open_for, 0.0
        if closure.seconds > _ONSET:
            closure.highest = max(closure.highest, self._level)
        is_plain = closure.highest >= _PLAINLY_SHUT * self._blinks.shut
        is_sleep = is_plain and self._count >= _WELL_KNOWN_SAMPLES
        longest = _LONGEST_CLOSURE if self._count else _LONGEST_FIRST_CLOSURE
        if closure.seconds > longest and not is_sleep:
            self._closure, self._count = None, 0
            self._learn(self._level, 0.0, 0.0)
        elif closure.seconds + SLACK >= _BLINK:
            self.state = CLOSED

    def _judge(self, reading: float, yaw: float, pitch: float) -> None:
        shut = self._blinks.shut
        if min(reading, self._level) < _OPEN_BELOW * shut and reading < _CLOSED_ABOVE * shut:
            self.state = OPEN  # for anybody, which spares most frames the search below
            return
        usual, novelty = self._usual_and_novelty(yaw, pitch)
        if reading >= self._border(usual, novelty, _CLOSED_ABOVE):
            self._closure, self._level = Closure(novelty), reading
            self.state = UNKNOWN if self.state == CLOSED else self.state
        else:
            is_open = min(reading, self._level) < usual + _OPEN_BELOW * _span(usual, shut)
            self.state = OPEN if is_open and usual <= _UNREADABLE else UNKNOWN

    def _usual_and_novelty(self, yaw: float, pitch: float) -> tuple[float, float]:
        """How open eyes read in this pose, and how new it is, from 0 to 1."""
        if not self._count:
            return 1.0, 1.0
        end = self._count - min(_FRESH_SAMPLES, self._count // 2)
        kept = np.arange(max(self._count - _SAMPLES, 0), end)
        yaws, pitches, readings = self._samples[:, kept % _SAMPLES]
        near = readings[np.hypot(yaws - yaw, pitches - pitch) <= _SAME_POSE_DEGREES]
        novelty = _FAMILIAR_SAMPLES / (_FAMILIAR_SAMPLES + len(near))
        known = near if len(near) > 2 else readings
        # A few samples may be of eyes that are closing. Of many, the high ones are what matters.
        rank = int((0.8 - 0.45 * novelty) * len(known))
        return float(np.partition(known, rank)[rank]), novelty

    def _border(self, usual: float, novelty: float, share: float) -> float:
        if usual > _UNREADABLE:
            return inf if self._count else _CLOSED_AT_FIRST_SIGHT
        shut = self._blinks.shut + novelty * (_SHUT - self._blinks.shut)
        return usual + (share + novelty * (_CLOSED_IN_A_NEW_POSE - share)) * _span(usual, shut)

    def _learn(self, reading: float, yaw: float, pitch: float) -> None:
        self._samples[:, self._count % _SAMPLES] = yaw, pitch, reading
        self._count += 1
        self._since_sample = 0.0


def _span(usual: float, shut: float) -> float:
    """From open to shut, leaving room for eyes that read high when open."""
    return min(max(shut - usual, _LEAST_SPAN), _SHUT - usual)
