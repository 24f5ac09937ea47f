"""One person's face over time, steadied into found, lost, class and zone events."""

from typing import Any

from ..face import Face
from .context import Context
from .events import SLACK
from .zones import Zone


class Person:
    """A change is reported once it has lasted its dwell time, and dated from when it began."""

    def __init__(self, context: Context, face: Face, seconds: float) -> None:
        self._context = context
        self.face = face
        self.seen_at = seconds
        self.appeared_at: float | None = seconds  # None while lost
        self.is_found = False
        self._frames_seen = self._frames_missed = 0  # since appearing
        self.zone: Zone | None = None
        self.entered_at = seconds
        self.pointing_at: Zone | None = None  # in the latest frame, without a dwell time
        self._pointing_since = seconds
        self._outside_since: float | None = None
        self._pose = self._next_pose = face.pose
        self._next_pose_since = seconds

    @property
    def inside_until(self) -> float:
        """When the head was last known to point into its zone."""
        return self.seen_at if self._outside_since is None else self._outside_since

    def see(self, face: Face, seconds: float) -> None:
        self.face, self.seen_at = face, seconds
        if self.appeared_at is None:
            self.appeared_at = seconds
        pointing_at = self._context.zones.find(face.yaw, face.pitch, self.zone)
        if pointing_at != self.pointing_at:
            self.pointing_at, self._pointing_since = pointing_at, seconds
        if not self.is_found:
            self._frames_seen += 1
            seen_for = seconds - self.appeared_at + SLACK
            if self._frames_seen < self._frames_missed or not self._is_enough(seen_for):
                return
            self._find(self.appeared_at)
        self._follow_pose(face, seconds)
        self._follow_zone(seconds)

    def miss(self, seconds: float) -> None:
        self._frames_missed += self.appeared_at is not None
        if self.is_found:
            is_lost = seconds - self.seen_at + SLACK >= self._context.settings.events.lost_seconds
        else:  # stray detections must not add up to a person
            is_lost = self._frames_missed > 2 * self._frames_seen
        if is_lost:
            self.lose("lost")

    def lose(self, reason: str) -> None:
        if self.zone:
            self._leave(self.zone, self.inside_until, reason)
        if self.is_found and self.appeared_at is not None:
            duration = self.seen_at - self.appeared_at
            self._report("face_lost", self.seen_at, duration=duration, reason=reason)
        self.is_found = False
        self.appeared_at = self.pointing_at = None
        self._frames_seen = self._frames_missed = 0

    def _is_enough(self, seen_for: float) -> bool:
        return seen_for >= self._context.settings.events.dwell_seconds

    def _find(self, seconds: float) -> None:
        self.is_found = True
        self._pose = self._next_pose = self.face.pose
        self._report("face_found", seconds, pose=self._pose)

    def _follow_pose(self, face: Face, seconds: float) -> None:
        settings, name = self._context.settings.events, self._context.classes.name
        pose, margin = face.pose, settings.hysteresis_degrees
        if (
            pose != self._pose
            and face.yaw is not None
            and self._pose in (name(face.yaw - margin), name(face.yaw + margin))
        ):
            pose = self._pose
        if pose != self._next_pose:
            self._next_pose, self._next_pose_since = pose, seconds
        if pose != self._pose and seconds - self._next_pose_since + SLACK >= settings.dwell_seconds:
            self._report("pose_changed", self._next_pose_since, pose=pose, previous=self._pose)
            self._pose = pose

    def _follow_zone(self, seconds: float) -> None:
        if self.pointing_at == self.zone:
            self._outside_since = None
            return
        if self.zone:
            if self._outside_since is None:
                self._outside_since = seconds
            if seconds - self._outside_since + SLACK < self.zone.leave_seconds:
                return
            self._leave(self.zone, self._outside_since, "turned")
        zone = self.pointing_at
        if zone and seconds - self._pointing_since + SLACK >= zone.enter_seconds:
            self._enter(zone, self._pointing_since)

    def _enter(self, zone: Zone, seconds: float, **fields: Any) -> None:
        self.zone, self.entered_at = zone, seconds
        self._report("zone_entered", seconds, zone=zone.name, **fields)

    def _leave(self, zone: Zone, seconds: float, reason: str, **fields: Any) -> None:
        self.zone = self._outside_since = None
        duration = seconds - self.entered_at
        self._report(
            "zone_left", seconds, zone=zone.name, duration=duration, reason=reason, **fields
        )

    def _report(self, kind: str, seconds: float, **fields: Any) -> None:
        self._context.journal.add(kind, seconds, face=self.face.id, **fields)
