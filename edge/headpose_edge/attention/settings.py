"""Whom to follow, which directions have names, and what each profile reports."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

Share = Annotated[float, Meta(ge=0, le=1)]
Region = tuple[Share, Share, Share, Share]  # x, y, w, h, as shares of the picture's sides
Angle = Annotated[float, Meta(ge=-180, le=180)]
Delay = Annotated[float, Meta(ge=0, le=60)]
Period = Annotated[float, Meta(ge=0.1, le=600)]
Speed = Annotated[float, Meta(ge=0, le=200)]

WHOLE_PICTURE = (0.0, 0.0, 1.0, 1.0)


class SubjectSettings(Struct, frozen=True, forbid_unknown_fields=True):
    region: Region = WHOLE_PICTURE
    ignore: tuple[Region, ...] = ()  # posters, mirrors and screens
    handover_seconds: Delay = 1.5  # how long a missing subject's place is kept

    def __post_init__(self) -> None:
        for key, regions in (("region", [self.region]), ("ignore", self.ignore)):
            for x, y, w, h in regions:
                if min(w, h) <= 0 or max(x + w, y + h) > 1.001:
                    raise ValueError(
                        f"{key} {[x, y, w, h]} must be x, y, width and height inside the picture, "
                        "as shares from 0 to 1"
                    )


class EventSettings(Struct, frozen=True, forbid_unknown_fields=True):
    dwell_seconds: Delay = 0.2  # how long a new face, class or zone must last to be reported
    lost_seconds: Delay = 0.5
    hysteresis_degrees: Annotated[float, Meta(ge=0, le=20)] = 3.0


class ZoneSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """What is left out comes from the profile's zone of the same name, if there is one."""

    yaw: tuple[Angle, Angle] | None = None
    pitch: tuple[Angle, Angle] | None = None
    enter_seconds: Delay | None = None
    leave_seconds: Delay | None = None

    def __post_init__(self) -> None:
        for key, span in (("yaw", self.yaw), ("pitch", self.pitch)):
            if span and span[0] >= span[1]:
                raise ValueError(f"{key} {list(span)} must give the lower angle first")

    def covers_middle_of(self, other: "ZoneSettings") -> bool:
        spans = zip((self.yaw, self.pitch), (other.yaw, other.pitch), strict=True)
        return all(not own or own[0] <= sum(its or ()) / 2 <= own[1] for own, its in spans)


class CalibrationSettings(Struct, frozen=True, forbid_unknown_fields=True):
    hold_seconds: Annotated[float, Meta(ge=0.5, le=10)] = 2.0
    learn: bool = True  # in a vehicle
    learn_above_kmh: Speed = 15.0  # where the speed is known


class VehicleSettings(Struct, frozen=True, forbid_unknown_fields=True):
    road_zones: Annotated[tuple[str, ...], Meta(min_length=1)] = ("road",)
    long_glance_seconds: Period = 3.0
    eyes_closed_seconds: Period = 2.0
    accumulated_seconds: Period = 10.0
    accumulated_window_seconds: Period = 30.0
    recovery_seconds: Period = 2.0  # on the road, to end `accumulated_glances`
    not_visible_seconds: Period = 5.0
    cannot_monitor_seconds: Period = 2.0
    alert_uncalibrated: bool = True
    not_visible_when_parked: bool = False
    speed_topic: Annotated[str, Meta(min_length=1)] | None = None
    gpsd: Annotated[str, Meta(min_length=1)] | None = None  # HOST or HOST:PORT
    speed_expiry_seconds: Period = 5.0
    parked_below_kmh: Speed = 3.0
    glances_above_kmh: Speed = 15.0

    def __post_init__(self) -> None:
        if self.accumulated_seconds > self.accumulated_window_seconds:
            raise ValueError("accumulated_seconds must not exceed accumulated_window_seconds")
        if self.gpsd:
            gpsd_address(self.gpsd)


def gpsd_address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:([\w-]{1,63}(?:\.[\w-]{1,63})*)|\[([\w:]+)\])(?::(\d{1,5}))?", text)
    if not match or not 0 < (port := int(match[3] or 2947)) < 2**16:
        raise ValueError('gpsd must be a host, with or without a port, such as "localhost:2947"')
    return match[1] or match[2], port


class KioskSettings(Struct, frozen=True, forbid_unknown_fields=True):
    screen_zones: Annotated[tuple[str, ...], Meta(min_length=1)] = ("screen",)
    min_visit_seconds: Delay = 0.5
    grace_seconds: Period = 3.0


_AHEAD = ZoneSettings(yaw=(-25, 25), pitch=(-20, 20))
_PROFILE_ZONES: dict[str | None, dict[str, ZoneSettings]] = {
    None: {"ahead": _AHEAD},
    "vehicle": {
        "road": _AHEAD,
        "left_mirror": ZoneSettings(yaw=(35, 70), pitch=(-20, 20)),
        "right_mirror": ZoneSettings(yaw=(-70, -35), pitch=(-20, 20)),
        "lap": ZoneSettings(yaw=(-55, 55), pitch=(-90, -25)),
    },
    "kiosk": {"screen": structs.replace(_AHEAD, enter_seconds=0.5, leave_seconds=0.5)},
}

# What a profile changes in other tables, unless the user sets it. A kiosk looks for faces down
# to 20 pixels of 720, about the smallest that the model finds.
PROFILE_DEFAULTS: dict[str, dict[str, dict[str, float]]] = {
    "kiosk": {"vision": {"min_face": 0.028}, "camera": {"width": 1280}},
}


class AttentionSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Each field is a key or a table at the top of the settings file."""

    profile: Literal["vehicle", "kiosk"] | None = None
    subject: SubjectSettings = SubjectSettings()
    events: EventSettings = EventSettings()
    zones: dict[str, ZoneSettings] = {}
    calibration: CalibrationSettings = CalibrationSettings()
    vehicle: VehicleSettings = VehicleSettings()
    kiosk: KioskSettings = KioskSettings()

    def __post_init__(self) -> None:
        zones = self.all_zones()
        for name, zone in zones.items():
            if not name.strip():
                raise ValueError("a zone needs a name")
            if zone.yaw is None and zone.pitch is None:
                raise ValueError(f"zone {name!r} needs a range of yaw or of pitch")
        key, names = {
            "vehicle": ("vehicle.road_zones", self.vehicle.road_zones),
            "kiosk": ("kiosk.screen_zones", self.kiosk.screen_zones),
        }.get(self.profile or "", ("", ()))
        for name in names:
            if name not in zones:
                raise ValueError(f"{key} names {name!r}, but the zones are {', '.join(zones)}")
            # As `[zones.Road]` would, so that looking ahead became a glance.
            winner = next(each for each in zones if zones[each].covers_middle_of(zones[name]))
            if winner not in names:
                raise ValueError(
                    f"zone {winner!r} hides the middle of {name!r}; "
                    f"narrow it, rename it to {name!r}, or add it to {key}"
                )

    def all_zones(self) -> dict[str, ZoneSettings]:
        """The user's zones, then the profile's. Where they overlap, the first wins."""
        ready = _PROFILE_ZONES[self.profile]
        zones = {}
        for name, zone in self.zones.items():
            given = {key: value for key, value in structs.asdict(zone).items() if value is not None}
            zones[name] = structs.replace(ready.get(name, zone), **given)
        return zones | {name: zone for name, zone in ready.items() if name not in zones}
