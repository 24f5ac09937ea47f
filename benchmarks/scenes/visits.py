"""A spell at a kiosk: ten visitors who stand or walk by, and things that are no visitors."""

from collections import Counter
from math import sin
from typing import NamedTuple

import numpy as np

from .photos import Library, Photo, expose, paste_head, paste_thing, read_grey

VISITS = 10
_LANES = 3


class Visit(NamedTuple):
    photo: Photo
    start: float
    end: float
    x: float
    y: float
    size: float
    pace: float  # pixels a second
    hidden: tuple[float, float]

    def place(self, seconds: float) -> tuple[float, float]:
        x = self.x + self.pace * (seconds - (self.start + self.end) / 2)
        return x + 0.1 * self.size * sin(seconds * 1.7), self.y + 0.04 * self.size * sin(
            seconds * 9
        )


class Spell:
    profile, fov = "kiosk", 65.0

    def __init__(self, library: Library, seed: int) -> None:
        random = np.random.default_rng(seed)

        def any_of(choices):
            return choices[random.integers(len(choices))]

        width, height = any_of([(640, 480), (768, 432), (1280, 720)])
        self.fps = any_of([2, 4, 8, 8, 15])
        self.light = any_of(["day", "day", "dusk", "glare"])
        self._room = read_grey(any_of(library.backgrounds), (width, height))
        self._thing = read_grey(any_of(library.clutter), (256, 256))
        self._dropout = any_of([0, 0, 5, 10])  # one frame in so many shows nobody
        self.visits: list[Visit] = []
        now, free_at = 1.0, [0.0] * _LANES
        for _ in range(VISITS):
            lane = int(random.integers(_LANES))
            start = now = max(now + random.uniform(0.5, 5), free_at[lane])
            length = random.uniform(2, 8)
            size = np.exp(random.uniform(np.log(20), np.log(width / 9)))
            room = (width / _LANES - 1.7 * size) / length
            pace = any_of([0, 0, -1, 1]) * min(room, random.uniform(1, 5) * size)
            hides_at = start + length / 2 - 1 if length > 4.5 and random.random() < 0.5 else -9
            hidden = (hides_at, hides_at + random.uniform(0.5, 2))
            place = ((lane + 0.5) * width / _LANES, height * random.uniform(0.3, 0.6))
            photo = any_of(library.strangers)
            self.visits.append(Visit(photo, start, start + length, *place, size, pace, hidden))
            free_at[lane] = start + length + 3.5  # sooner, nobody could tell it from a return
        self.frames = round(max(free_at) * self.fps)

    def picture(self, frame: int) -> np.ndarray:
        seconds, picture = frame / self.fps, self._room.copy()
        height, width = picture.shape
        paste_thing(picture, self._thing, seconds * 60 % width, 0.8 * height, height / 4)
        if not self._dropout or (frame + 1) % self._dropout:
            for visit in self.visits:
                is_hidden = visit.hidden[0] <= seconds < visit.hidden[1]
                if visit.start <= seconds < visit.end and not is_hidden:
                    paste_head(picture, visit.photo, *visit.place(seconds), visit.size)
        return expose(picture, self.light, seconds, frame)

    def score(self, observations) -> tuple[Counter, list[str]]:
        """Each reported visit is matched to the visitor at whose place it began."""
        owners: dict[str, Visit | None] = {}
        for now in observations:
            for face in now.faces:
                name = now.visitors.get(face.id, {}).get("visit")
                if name and name not in owners:
                    centre = np.add(face.box[:2], face.box[2] / 2)
                    near = (
                        v
                        for v in self.visits
                        if v.start <= now.seconds < v.end
                        and np.hypot(*(centre - v.place(now.seconds))) < v.size
                    )
                    owners[name] = next(near, None)
        missed = [visit for visit in self.visits if visit not in owners.values()]
        extra = len(owners) - (VISITS - len(missed))
        notes = [f"missed {v.size:.0f} px in {self._room.shape} at {v.start:.1f}" for v in missed]
        notes += [f"{extra} extra, {list(owners.values()).count(None)} of them nobody"] * bool(
            extra
        )
        return Counter(visits=VISITS, counted=len(owners), missed=len(missed), extra=extra), notes
