"""One person's face over time, steadied into found, lost, class and zone events."""

from typing import Any

from ..face import Face
from ..vision.classes import PoseClasses
from .events import SLACK, Journal
from .settings import EventSettings
from .zones import Zone, Zones


class Person:
    """A change is reported once it has lasted its dwell time, and dated from when it began."""

    def __init__(
        self, face: Face, seconds: float, settings: EventSettings, zones: Zones, journal: Journal
    ) -> None:
        self._settings = settings
        self._zones = zones
        self._journal = journal
        self.face = face
        self.seen_at = seconds
        self.appeared_at: float | None = seconds  # None while lost
        self.is_found = False
        self.zone: Zone | None = None
        self.entered_at = seconds
        self.pointing_at: Zone | None = None  # in the latest frame, without a dwell time
        self._pointing_since = seconds
        self._outside_since: float | None = None
        self._pose = self._next_pose = face.pose
        self._next_pose_since = seconds

    def see(self, face: Face, classes: PoseClasses, seconds: float) -> None:
        self.face, self.seen_at = face, seconds
        if self.appeared_at is None:
            self.appeared_at = seconds
        pointing_at = self._zones.find(face.yaw, face.pitch, self.zone)
        if pointing_at is not self.pointing_at:
            self.pointing_at, self._pointing_since = pointing_at, seconds
        if not self.is_found:
            if seconds - self.appeared_at + SLACK < self._seconds_to_find():
                return
            self._find(self.appeared_at)
        self._follow_pose(face, classes, seconds)
        self._follow_zone(seconds)

    def miss(self, seconds: float) -> None:
        if not self.is_found:
            # Stray detections must not add up to a person.
            if seconds - self.seen_at > self._settings.dwell_seconds / 2:
                self.lose("lost")
        elif seconds - self.seen_at + SLACK >= self._settings.lost_seconds:
            self.lose("lost")

    def lose(self, reason: str) -> None:
        if self.zone:
            left_at = self.seen_at if self._outside_since is None else self._outside_since
            self._leave(self.zone, left_at, reason)
        if self.is_found and self.appeared_at is not None:
            duration = self.seen_at - self.appeared_at
            self._report("face_lost", self.seen_at, duration=duration, reason=reason)
        self.is_found = False
        self.appeared_at = self.pointing_at = None

    def _seconds_to_find(self) -> float:
        return self._settings.dwell_seconds

    def _find(self, seconds: float) -> None:
        self.is_found = True
        self._pose = self._next_pose = self.face.pose
        self._report("face_found", seconds, pose=self._pose)

    def _follow_pose(self, face: Face, classes: PoseClasses, seconds: float) -> None:
        pose, margin = face.pose, self._settings.hysteresis_degrees
        if (
            pose != self._pose
            and face.yaw is not None
            and self._pose in (classes.name(face.yaw - margin), classes.name(face.yaw + margin))
        ):
            pose = self._pose
        if pose != self._next_pose:
            self._next_pose, self._next_pose_since = pose, seconds
        held_for = seconds - self._next_pose_since + SLACK
        if pose != self._pose and held_for >= self._settings.dwell_seconds:
            self._report("pose_changed", self._next_pose_since, pose=pose, previous=self._pose)
            self._pose = pose

    def _follow_zone(self, seconds: float) -> None:
        if self.pointing_at is self.zone:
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
        self._journal.add(kind, seconds, face=self.face.id, **fields)
