"""Head pose in a stream: follow known faces on every frame, and search a little at a time."""

from collections import deque
from itertools import count
from math import isfinite
from pathlib import Path
from time import perf_counter

import numpy as np

from ..errors import InputError
from ..face import Face
from ..model.format import Model
from .change import Watch
from .pipeline import Pipeline, is_plausible
from .pose import NUDGES
from .reading import Reading, read_one
from .sampling import Raster, as_raster
from .settings import VisionSettings
from .track import Track, is_near

# Seconds.
_SWEEP_WHEN_EMPTY = 0.25
_SWEEP_WHEN_HOLDING = 0.97
_WHOLE_SEARCH_EVERY = 4.0  # in a still scene, the parts would miss the same face each time
_KEEP_ID = 0.6  # a face that comes back this soon, near where it was, keeps its id
_LOOK_AGAIN = 15.0  # for this long, each search starts where a face was last sure
_LONGEST_TRIAL = 0.4  # of a tentative face, where frames are too few for all its readings
# A face is let go when it has been doubtful for longer than it had been known, within these limits.
# A yawn behind a hand takes several seconds.
_SHORTEST_DOUBT, _LONGEST_DOUBT = 0.5, 6.0
_LONGEST_EYE_GAP = 0.11  # a blink takes longer
_USUAL_INTERVAL = 1 / 30
_ROUNDING = 1e-6

# Log odds of a face.
_HOLD_FLOOR = 0.0  # lower than it takes to be found
_ALIGNER_FLOOR = -1.0
_TRIAL_MARGIN = 0.5  # over what it takes to be found, as a stream gives clutter many tries

_MOST_GONE = 3
_ALIGNER_PASSES = 3
_PART_EFFORT = 0.45  # a part of a sweep tries fewer places, as its turn soon comes again


class Tracker(Pipeline):
    """`model` is a path, a bundled model's name or a loaded model. Use one for each stream."""

    def __init__(
        self, model: Model | Path | str | None = None, settings: VisionSettings | None = None
    ) -> None:
        super().__init__(model, settings)
        self._ids = count(1)
        self._seen: list[Track] = []  # in this frame: the held, and the tentative
        self._lost: list[Track] = []
        self._gone: deque[Track] = deque(maxlen=_MOST_GONE)
        self._size = (0, 0)
        self._parts: list[list[float]] = []
        self._watches: dict[int, Watch] = {}  # by part, while the scene is empty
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
            self._seen, self._lost, self._parts_due = [], [], len(self._parts)
            self._watches.clear()
            self._gone.clear()
        if self._seen or self._lost:
            self._follow(raster)
        self._search_due_parts(raster, elapsed)
        faces = [self._describe(raster, t, elapsed) for t in self._seen if not t.is_tentative]
        return faces if len(faces) < 2 else sorted(faces, key=lambda face: -face.box[2])

    def _describe(self, raster: Raster, track: Track, elapsed: float) -> Face:
        if self._now + elapsed - track.eyes_read > _LONGEST_EYE_GAP:
            start = perf_counter()
            track.eyes, track.eyes_read = self._read_eyes(raster, track.reading), self._now
            track.face = None
            self.stage_seconds["pose"] += perf_counter() - start
        if track.face is None:
            track.face = self._pose.describe(raster, track.smoothed(), track.id, track.eyes)
        return track.face

    def _follow(self, raster: Raster) -> None:
        """Look at each face where it last was. Only a face seen in this very frame is held."""
        seen, lost = self._seen, self._lost
        self._seen, self._lost = [], []
        for track in seen:
            if track.see_if_unchanged(raster, self._now) and self._has_room(track.reading):
                self._seen.append(track)
            elif (reading := self._reread(raster, track)) and self._is_still_there(track, reading):
                self._keep(raster, track, reading)
            if not track.is_tentative and track not in self._seen:
                self._lose(track)
        for track in lost:
            if self._now - track.seen < _KEEP_ID:
                reading = self._realign(raster, track.reading)
                if reading and self._pose.is_found(reading):
                    self._keep(raster, track, reading)
                if track not in self._seen:
                    self._lost.append(track)

    def _keep(self, raster: Raster, track: Track, reading: Reading) -> None:
        is_possible = is_plausible(reading, raster) and self._has_room(reading)
        if is_possible and (not track.is_tentative or self._try(raster, track, reading)):
            self._see(raster, track, reading)

    def _has_room(self, reading: Reading) -> bool:
        return not self._seen or (
            len(self._seen) < self.settings.max_faces
            and self._is_another_head(reading, [other.reading for other in self._seen])
        )

    def _lose(self, track: Track) -> None:
        self._parts_due = len(self._parts)  # it may only have moved too fast
        track.thumbnail = None
        self._lost.append(track)
        if track not in self._gone:
            self._gone.append(track)

    def _is_still_there(self, track: Track, reading: Reading) -> bool:
        if self._pose.is_found(reading):
            return True
        patience = min(max(track.sure - track.born, _SHORTEST_DOUBT), _LONGEST_DOUBT)
        return reading.face >= _HOLD_FLOOR and self._now - track.sure < patience

    def _try(self, raster: Raster, track: Track, reading: Reading) -> bool:
        """Put a tentative face to one more test. Says whether it is still worth following."""
        done = len(track.trial)
        until = len(NUDGES) if self._now - track.born >= _LONGEST_TRIAL else done + 1
        others = self._pose.read_beside(raster, reading, slice(done, until))
        track.trial += Reading(*others.T).face.tolist()  # type: ignore[attr-defined]
        if until < len(NUDGES):
            return True
        if sum(track.trial) / until > self._pose.floor + _TRIAL_MARGIN:
            track.id = next(self._ids)
        return not track.is_tentative

    def _reread(self, raster: Raster, track: Track) -> Reading | None:
        """The pose stage alone follows a face at rest. Any other is aligned first."""
        place = track.reading
        if track.is_at_rest:
            direct = self._time_pose(raster, place)
            if self._pose.is_found(direct) and is_near(direct, place):
                return direct
        reading = self._realign(raster, place)
        if reading or track.is_tentative:
            return reading
        return self._time_pose(raster, place)  # it sees more of a covered face than the aligner

    def _realign(self, raster: Raster, place: Reading) -> Reading | None:
        start = perf_counter()
        for _ in range(_ALIGNER_PASSES):
            aligned = read_one(self.model.aligner, raster, place)
            if is_near(aligned, place):
                break
            place = aligned
        self.stage_seconds["align"] += perf_counter() - start
        return self._time_pose(raster, place) if aligned.face > _ALIGNER_FLOOR else None

    def _time_pose(self, raster: Raster, place: Reading) -> Reading:
        start = perf_counter()
        reading = self._pose.read(raster, place)
        self.stage_seconds["pose"] += perf_counter() - start
        return reading

    def _search_due_parts(self, raster: Raster, elapsed: float) -> None:
        parts = self._parts
        is_settled = not self._lost and not all(track.is_tentative for track in self._seen)
        sweep = _SWEEP_WHEN_HOLDING if is_settled else _SWEEP_WHEN_EMPTY
        frames = max(int(sweep / elapsed + _ROUNDING), 1)
        self._parts_due += len(parts) / frames + _ROUNDING
        due = min(int(self._parts_due), len(parts))
        self._parts_due %= 1
        if not due or len(self._seen) >= self.settings.max_faces:
            return
        turns = sorted((self._next_part + i) % len(parts) for i in range(due))
        self._next_part = (self._next_part + due) % len(parts)
        if not (self._seen or self._lost):
            turns = [turn for turn in turns if self._needs_search(raster, turn)]
        if len(turns) == len(parts) or self._now - self._searched_whole > _WHOLE_SEARCH_EVERY:
            chosen, effort, self._searched_whole = parts, 1.0, self._now
        elif turns:
            chosen, effort = [parts[turn] for turn in turns], _PART_EFFORT
        else:
            return
        known = [track.reading for track in self._seen]
        hints = [track.sure_place for track in self._gone if self._now - track.sure < _LOOK_AGAIN]
        for reading in self._find(raster, chosen, known, effort, hints):
            self._see(raster, self._claim(reading), reading)
            self._watches.clear()

    def _needs_search(self, raster: Raster, turn: int) -> bool:
        if turn not in self._watches:
            self._watches[turn] = Watch(smallest_face=self._parts[0][0])
        return self._watches[turn].needs_search(raster, self._now)

    def _claim(self, reading: Reading) -> Track:
        """The lost track that this face most likely is, or a new one."""
        nearest = min(self._lost, key=lambda track: track.distance(reading), default=None)
        if nearest and nearest.distance(reading) < 1:
            self._lost.remove(nearest)
            return nearest
        return Track(reading, self._now, id=next(self._ids) if self._pose.is_clear(reading) else 0)

    def _see(self, raster: Raster, track: Track, reading: Reading) -> None:
        track.see(raster, reading, self._now, self._pose.is_found(reading))
        self._seen.append(track)
