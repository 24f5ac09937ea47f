"""Head pose in a stream: follow known faces on every frame, and search a little at a time."""

from dataclasses import dataclass
from itertools import count
from math import hypot, inf, isfinite
from pathlib import Path
from time import perf_counter

import numpy as np

from ..errors import InputError
from ..face import Face
from ..model.format import Model
from .pipeline import Pipeline, is_another_head, is_plausible
from .reading import Reading, read_one
from .sampling import Raster, as_raster
from .settings import VisionSettings
from .smoothing import OneEuro

# Seconds.
_SWEEP_WHEN_EMPTY = 0.25
_SWEEP_WHEN_HOLDING = 0.97
_WHOLE_SEARCH_EVERY = 4.0  # in a still scene, the parts would miss the same face each time
_KEEP_ID = 0.6  # a face that comes back this soon, near where it was, keeps its id
_LONGEST_DOUBT = 1.5  # a face is let go if it has not been sure of for this long
_USUAL_INTERVAL = 1 / 30
_ROUNDING = 1e-6

_HOLD_FLOOR = 0.0  # log odds of a face; lower than it takes to be found
_SETTLED = 0.07  # face sizes; a smaller correction is left to the pose stage
_SETTLED_LEAN = 8  # degrees
_ALIGNER_PASSES = 3
_PART_EFFORT = 0.45  # a part of a sweep tries fewer places, as its turn soon comes again
_ANGLE_GAIN = 0.04
_BOX_GAIN = 8.0


@dataclass(slots=True, eq=False)
class _Track:
    id: int
    reading: Reading
    box: OneEuro
    angles: OneEuro
    seen: float
    sure: float
    at_rest: bool = False


class Tracker(Pipeline):
    """`model` is a path, a bundled model's name or a loaded model. Use one for each stream."""

    def __init__(
        self, model: Model | Path | str | None = None, settings: VisionSettings | None = None
    ) -> None:
        super().__init__(model, settings)
        self._ids = count(1)
        self._held: list[_Track] = []
        self._lost: list[_Track] = []
        self._size = (0, 0)
        self._parts: list[list[float]] = []
        self._next_part = 0
        self._parts_due = 0.0
        self._searched_whole = 0.0
        self._last_seconds = 0.0
        self._now = 0.0  # a clock that only runs forward, whatever the caller's does

    def update(self, frame: np.ndarray, seconds: float) -> list[Face]:
        """The faces in this frame, largest first. `seconds` is its time on any steady clock."""
        raster = as_raster(frame)
        if not isfinite(seconds):
            raise InputError(f"a frame's time must be a finite number of seconds, not {seconds}")
        elapsed = float(seconds) - self._last_seconds
        elapsed = min(elapsed, 60.0) if elapsed > 1e-6 else _USUAL_INTERVAL
        self._last_seconds = float(seconds)
        self._now += elapsed
        if self._size != (raster.width, raster.height):
            self._size = (raster.width, raster.height)
            self._parts = self._search.plan(raster)
            self._held, self._lost, self._parts_due = [], [], len(self._parts)
        if self._held or self._lost:
            self._follow(raster)
        self._search_due_parts(raster, elapsed)
        faces = [self._pose.describe(raster, self._smooth(track), track.id) for track in self._held]
        return sorted(faces, key=lambda face: -face.box[2])

    def _follow(self, raster: Raster) -> None:
        """Read each face where it last was. Only a face seen in this very frame is held."""
        were_held = self._held
        tracks = were_held + [track for track in self._lost if self._now - track.seen < _KEEP_ID]
        self._held, self._lost = [], []
        for track in tracks:
            reading = self._reread(raster, track)
            may_be_doubtful = track in were_held and self._now - track.sure < _LONGEST_DOUBT
            if (
                reading
                and (
                    reading.face > _HOLD_FLOOR if may_be_doubtful else self._pose.is_found(reading)
                )
                and is_plausible(reading, raster)
                and is_another_head(reading, [other.reading for other in self._held])
                and len(self._held) < self.settings.max_faces
            ):
                self._hold(track, reading)
                continue
            self._lost.append(track)
            track.at_rest = False
            if track in were_held:  # it may only have moved too fast
                self._parts_due = len(self._parts)

    def _reread(self, raster: Raster, track: _Track) -> Reading | None:
        """The pose stage alone follows a face at rest. Any other is aligned first."""
        place = track.reading
        if track.at_rest:
            reading = self._time_pose(raster, place)
            if self._pose.is_found(reading) and _is_near(reading, place):
                return reading
        start = perf_counter()
        for _ in range(_ALIGNER_PASSES):
            aligned = read_one(self.model.aligner, raster, place)
            if _is_near(aligned, place):
                break
            place = aligned
        self.stage_seconds["align"] += perf_counter() - start
        return self._time_pose(raster, place) if aligned.face > _HOLD_FLOOR else None

    def _time_pose(self, raster: Raster, place: Reading) -> Reading:
        start = perf_counter()
        reading = self._pose.read(raster, place)
        self.stage_seconds["pose"] += perf_counter() - start
        return reading

    def _search_due_parts(self, raster: Raster, elapsed: float) -> None:
        parts = self._parts
        sweep = _SWEEP_WHEN_HOLDING if self._held and not self._lost else _SWEEP_WHEN_EMPTY
        frames = max(int(sweep / elapsed + _ROUNDING), 1)
        self._parts_due += len(parts) / frames + _ROUNDING
        due = min(int(self._parts_due), len(parts))
        self._parts_due %= 1
        if not due or len(self._held) >= self.settings.max_faces:
            return
        if due == len(parts) or self._now - self._searched_whole > _WHOLE_SEARCH_EVERY:
            chosen, effort, self._searched_whole = parts, 1.0, self._now
        else:
            turns = sorted((self._next_part + i) % len(parts) for i in range(due))
            chosen, effort = [parts[i] for i in turns], _PART_EFFORT
        self._next_part = (self._next_part + due) % len(parts)
        known = [track.reading for track in self._held]
        for reading in self._find(raster, chosen, known, effort):
            self._hold(self._claim(reading), reading)

    def _claim(self, reading: Reading) -> _Track:
        """The lost track that this face most likely is, or a new one."""

        def distance(track: _Track) -> float:
            last = track.reading
            growth = reading.size - last.size
            return hypot(reading.x - last.x, reading.y - last.y, 2 * growth) / last.size

        nearest = min(self._lost, key=distance, default=None)
        if nearest and distance(nearest) < 1:
            self._lost.remove(nearest)
            return nearest
        return _Track(next(self._ids), reading, OneEuro([]), OneEuro([]), -inf, self._now)

    def _hold(self, track: _Track, reading: Reading) -> None:
        elapsed = self._now - track.seen
        box = [reading.x, reading.y, reading.size]
        angles = [reading.lean, reading.facing_x, reading.facing_y]
        if elapsed < _KEEP_ID / 2:
            track.box.update(box, elapsed, _BOX_GAIN / reading.size)
            track.angles.update(angles, elapsed, _ANGLE_GAIN)
        else:
            track.box, track.angles = OneEuro(box), OneEuro(angles)
        track.at_rest = self._pose.is_found(reading) and _is_near(reading, track.reading)
        track.reading, track.seen = reading, self._now
        if self._pose.is_found(reading):
            track.sure = self._now
        self._held.append(track)

    @staticmethod
    def _smooth(track: _Track) -> Reading:
        (x, y, size), (lean, facing_x, facing_y) = track.box.values, track.angles.values
        return Reading(
            x, y, size, lean, facing_x, facing_y, track.reading.face, track.reading.trust
        )


def _is_near(one: Reading, other: Reading) -> bool:
    moved = hypot(one.x - other.x, one.y - other.y, one.size - other.size)
    return moved < _SETTLED * other.size and abs(one.lean - other.lean) < _SETTLED_LEAN
