"""A drive: who sits where, what the driver does, and the alerts that are due."""

from bisect import bisect
from collections import Counter
from math import dist, inf, sin
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from .photos import LIGHTS, Library, Photo, expose, paste_head, paste_thing, read_grey

SIZE = (640, 400)
SECONDS = 300
ON_TIME = 0.5
SETTLING_SECONDS = (2, 12)  # allowed for finding a driver who boards first, or second
_DUE = {"glance": ("long_glance", 3), "duck": ("long_glance", 3), "closure": ("eyes_closed", 2)}
_TURN_A_SECOND = 200  # degrees
_DUCK_SECONDS = 0.8  # to sink by a third of a metre
_START = attrgetter("start")

# How often each thing is done, and for how many seconds.
_ACTS = {
    "mirror": (8, 0.5, 1.3),
    "look": (1, 1.3, 2.2),
    "glance": (1.6, 3.5, 6),
    "duck": (0.3, 4.4, 5.2),
    "closure": (1, 3, 5),
    "lean": (1, 3, 8),
    "hand": (0.5, 1.5, 3.5),
    "laugh": (1, 2, 4),
}


class Act(NamedTuple):
    kind: str
    start: float
    end: float


def turn_between(road: Photo, photo: Photo) -> tuple[float, float]:
    """The labelled yaw and pitch of a photo, from a head that faces the road."""
    y0, p0, y, p = np.radians([road.yaw, road.pitch, photo.yaw, photo.pitch])
    across, up, out = np.sin(y - y0) * np.cos(p), np.sin(p), np.cos(y - y0) * np.cos(p)
    up, out = up * np.cos(p0) - out * np.sin(p0), up * np.sin(p0) + out * np.cos(p0)
    return float(np.degrees(np.arctan2(across, out))), float(np.degrees(np.arcsin(up)))


class Drive:
    profile, fov = "vehicle", 65.0

    def __init__(self, library: Library, seed: int) -> None:
        random = self._random = np.random.default_rng(seed)
        self.fps = int(random.choice([5, 8, 10, 15, 30], p=[0.35, 0.3, 0.23, 0.09, 0.03]))
        self.frames = SECONDS * self.fps
        self.light = self._any(list(LIGHTS))
        self._cab = read_grey(self._any(library.backgrounds), SIZE)
        self._hand = read_grey(self._any(library.clutter), (128, 128))
        self._sleepers = [self._any(library.sleepers) for _ in range(4)]
        self._cast_driver(library)

        side = random.choice([-1, 1])
        self._size = random.uniform(75, 125)
        self._seat = (320 + side * random.uniform(90, 170), random.uniform(150, 230))
        self._inward = -side
        self.boards_at = 0.0
        self._passengers = []  # photo, x, y, size, and when they board
        if random.random() < 0.3:
            x = self._seat[0] - side * 1.7 * self._size
            size = self._size * random.uniform(0.5, 0.65)
            self._passengers.append((self._any(library.strangers), x, self._seat[1] - 30, size, 0))
        if random.random() < 0.6:
            boards_at = self._any([0, 0, random.uniform(5, 100)])
            if not boards_at and random.random() < 0.6:
                self.boards_at = random.uniform(2, 20)
            place = (320 - side * random.uniform(180, 240), random.uniform(150, 230))
            size = self._size * random.uniform(0.7, 0.87)
            self._passengers.append((self._any(library.strangers), *place, size, boards_at))
        self._settled_at = self.boards_at + SETTLING_SECONDS[self.boards_at > 0]
        self._lean_in_at = random.uniform(30, 250)  # the last passenger, for 6 s

        self.acts: list[Act] = []
        self._times, self._poses = [0.0], [self.road]
        self._write_script()
        self._blinks = np.cumsum(random.uniform(1.5, 6, SECONDS)).tolist()

    def _any(self, choices):
        return choices[self._random.integers(len(choices))]

    def _cast_driver(self, library: Library) -> None:
        draw = self._random.random()
        if draw < 0.25:  # many faces and much eyewear, but in one pose each
            photos = [self._any(library.strangers)]
        else:
            photos = self._any(
                library.sitters if draw < 0.45 and library.sitters else library.turners
            )
        smiles = [p for p in photos if "smiling" in p.path.parent.name]
        photos = [p for p in photos if p not in smiles]
        awake = [p for p in photos if p.is_awake]
        mounts = [p for p in awake if abs(p.yaw) <= 35 and -30 <= p.pitch <= 20]
        self.road = self._any(mounts or [min(photos, key=lambda p: abs(p.yaw))])
        self._smiles = [p for p in smiles if dist(turn_between(self.road, p), (0, 0)) <= 11]
        self._turns = {p: turn_between(self.road, p) for p in photos}
        self._ahead = [p for p in awake if dist(self._turns[p], (0, 0)) <= 11] or [self.road]
        self._aside = [p for p, (y, h) in self._turns.items() if 38 <= abs(y) <= 80 and abs(h) < 20]
        self._down = [p for p, (y, h) in self._turns.items() if h <= -32 and abs(y) < 40]

    def _write_script(self) -> None:
        lacks = {"mirror": self._aside, "look": self._aside, "glance": self._aside + self._down}
        lacks |= {"closure": self.road.eyes, "laugh": self._smiles}
        odds = np.array([chance * bool(lacks.get(kind, 1)) for kind, (chance, *_) in _ACTS.items()])
        now = self.boards_at and self._settled_at
        while (now := self._watch_road(now)) < SECONDS - 10:
            kind = str(self._random.choice(list(_ACTS), p=odds / odds.sum()))
            start, length = now, self._random.uniform(*_ACTS[kind][1:])
            if kind in ("mirror", "look", "glance"):
                start = self._turn_to(self._any(lacks[kind]), now)
                self._turn_to(self.road, start + length)
            else:
                self._hold(self._any(self._smiles) if kind == "laugh" else self.road, now)
                self._hold(self.road, now + length)
            self.acts.append(Act(kind, start, start + length))
            now = self._times[-1]

    def _watch_road(self, now: float) -> float:
        until = now + self._random.uniform(5, 14)
        while (now := now + self._random.uniform(1, 4)) < until:
            self._hold(self._any([*self._ahead, self.road]), now)
        return until

    def _hold(self, photo: Photo, seconds: float) -> None:
        self._times.append(seconds)
        self._poses.append(photo)

    def _turn_to(self, target: Photo, now: float) -> float:
        """Through the nearest photos on the way. Returns when the head leaves the road zone."""
        origin, goal = np.array(self._turns[self._poses[-1]]), self._turns[target]
        left_at = inf
        for share in (0.25, 0.5, 0.75, 1):
            way = origin + share * (goal - origin)
            photo = min(self._turns, key=lambda p, way=way: dist(self._turns[p], way))
            self._hold(photo, now + share * dist(origin, goal) / _TURN_A_SECOND)
            yaw, pitch = self._turns[photo]
            if abs(yaw) > 25 or abs(pitch) > 20:
                left_at = min(left_at, self._times[-1])
        return left_at

    def _act_at(self, seconds: float) -> tuple[str | None, float]:
        """The kind of act, and the seconds to its nearer end."""
        index = bisect(self.acts, seconds, key=_START) - 1
        if index < 0 or seconds >= (act := self.acts[index]).end:
            return None, 0.0
        return act.kind, min(seconds - act.start, act.end - seconds)

    def driver_at(self, seconds: float) -> tuple[float, float]:
        kind, depth = self._act_at(seconds)
        x = self._seat[0] + self._size * 0.08 * (sin(seconds * 0.7) + sin(seconds * 2.9) / 3)
        y = self._seat[1] + self._size * 0.04 * (sin(seconds * 0.5) + sin(seconds * 7) / 3)
        if kind == "lean":
            x += self._inward * 0.6 * self._size * min(depth, 1)
        if kind == "duck":
            y += 2 * self._size * min(depth / _DUCK_SECONDS, 1) ** 2
        return x, y

    def picture(self, frame: int) -> np.ndarray:
        seconds, picture = frame / self.fps, self._cab.copy()
        for photo, x, y, size, boards_at in self._passengers:
            if photo is self._passengers[-1][0]:
                size *= 1 + 0.6 * np.clip(3 - abs(seconds - self._lean_in_at), 0, 1)
            if seconds >= boards_at:
                paste_head(picture, photo, x + 5 * sin(seconds), y, size)
        if seconds >= self.boards_at:
            (kind, depth), (x, y) = self._act_at(seconds), self.driver_at(seconds)
            blinked = self._blinks[max(bisect(self._blinks, seconds) - 1, 0)]
            is_shut = kind == "closure" or 0 <= seconds - blinked < 0.2
            photo, lean = self._poses[bisect(self._times, seconds) - 1], 3 * sin(seconds * 0.4)
            sleeper = (
                self._sleepers[bisect(self.acts, seconds, key=_START) % 4] if is_shut else None
            )
            paste_head(picture, photo, x, y, self._size, lean, sleeper)
            dashboard = int(self._seat[1] + 1.1 * self._size)
            picture[dashboard:] = self._cab[dashboard:]
            if kind == "hand":
                below = 0.35 + 1.5 * max(1 - depth / 0.4, 0)
                paste_thing(picture, self._hand, x, y + below * self._size, 0.5 * self._size)
        return expose(picture, self.light, seconds, frame)

    def score(self, observations) -> tuple[Counter, list[str]]:
        """Counts, and a line for each mistake."""
        counts, notes, alerts = Counter(hours=SECONDS / 3600, drives=1), [], []
        for now in observations:
            alerts += [
                (e["alert"], e["seconds"]) for e in now.events if e["type"] == "alert_started"
            ]
            if now.subject and now.seconds >= self._settled_at:
                x, _, size, _ = now.subject.box
                is_wrong = abs(x + size / 2 - self.driver_at(now.seconds)[0]) > 0.8 * self._size
                counts["wrong seconds"] += is_wrong / self.fps
        if counts["wrong seconds"]:
            counts["wrong drives"] = 1
            notes.append(f"the wrong driver for {counts['wrong seconds']:.1f} s")
        for act in self.acts:
            if act.kind in _DUE:
                name, after = _DUE[act.kind]
                due = act.start + after + _DUCK_SECONDS / 2 * (act.kind == "duck")
                lags = [
                    at - due
                    for alert, at in alerts
                    if alert == name and act.start < at < act.end + 1
                ]
                group = "closures" if act.kind == "closure" else "glances"
                counts[group] += 1
                if any(abs(lag) <= ON_TIME for lag in lags):
                    counts[f"{group} caught"] += 1
                else:
                    pose = self._turns.get(self._poses[bisect(self._times, act.start + 1) - 1])
                    late = f"turned {np.round(pose)}, late by {np.round(lags, 1)}"
                    notes.append(f"missed {act.kind} at {act.start:.1f}, {late}")
        for alert, at in alerts:
            if not self._is_true(alert, at):
                counts["false alerts"] += 1
                notes.append(f"false {alert} at {at:.1f} in {self._act_at(at - 0.5)[0]}")
        return counts, notes

    def _is_true(self, alert: str, at: float) -> bool:
        if alert == "driver_not_visible" and at <= self.boards_at + ON_TIME:
            return True
        if alert == "accumulated_glances":
            away = [act for act in self.acts if act.kind in ("mirror", "look", *_DUE)]
            return (
                sum(
                    max(min(a.end, at) - max(a.start, at - 30), 0) + 0.2 * (at - 30 < a.start < at)
                    for a in away
                )
                >= 9
            )
        # The driver's eyes are lowered in many a glance, and a far turn hides the face.
        return alert != "cannot_monitor" and any(
            act.kind in _DUE and act.start + 1.5 <= at <= act.end + ON_TIME for act in self.acts
        )
