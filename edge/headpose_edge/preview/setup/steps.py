"""What the page's steps do. Each saves its own change, and has the service take it."""

import threading
import time
from base64 import b64decode
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Literal, get_type_hints

import cv2
import msgspec
import numpy as np
from msgspec import Meta, Struct

from ...attention.settings import WHOLE_PICTURE, Region
from ...errors import InputError
from ...sources import CameraSettings, mounting
from . import zones
from .editing import Changes
from .services import ServiceLink
from .settings_file import SettingsFile

Answer = dict[str, Any]

SWEEP_SECONDS = 8.0


class Identity(Struct, forbid_unknown_fields=True):
    profile: Literal["vehicle", "kiosk"] | None
    device: str


class Turn(Struct, forbid_unknown_fields=True):
    degrees: Literal[90, 180, 270]  # clockwise, of the picture as it is shown


class Regions(Struct, forbid_unknown_fields=True):
    region: Region
    ignore: Annotated[list[Region], Meta(max_length=32)]


class Named(Struct, forbid_unknown_fields=True):
    name: str


class Steps:
    def __init__(self, service: ServiceLink, file: SettingsFile) -> None:
        self._service = service
        self._file = file
        self._acting = threading.Lock()
        self._looking = threading.Lock()
        self.saw_picture = self.saved = False
        self._saved_name: Answer = {}  # the service may not have it until a restart
        self.actions: dict[str, Callable[..., Answer]] = {
            "identity": self._name_device,
            "turn": self._turn_picture,
            "mirror": self._mirror_picture,
            "regions": self._mark_regions,
            "calibrate": self._calibrate,
            "reset-calibration": lambda: service.ask("reset-calibration"),
            "record-zone": self._record_zone,
            "widen-zone": self._widen_zone,
            "remove-zone": self._remove_zone,
        }

    def act(self, name: str, body: bytes) -> Answer:
        action = self.actions[name]
        kind = get_type_hints(action).get("request")
        arguments = [msgspec.json.decode(body, type=kind)] if kind else []
        with self._acting:
            return action(*arguments)

    def snapshot(self) -> Answer:
        snapshot = self._service.ask("snapshot")
        self.saw_picture |= snapshot["picture"] is not None
        return snapshot | {"layout": snapshot["layout"] | self._saved_name}

    def suggest_turn(self) -> int | None:
        """The clockwise turn that would set the faces in view upright, if any face says."""
        with self._looking:
            pictures = [self.snapshot()["picture"] for _ in range(3)]
            jpegs = [np.frombuffer(b64decode(each["jpeg"]), np.uint8) for each in pictures if each]
            frames: list[Any] = [cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE) for jpeg in jpegs]
            return mounting.suggest_rotation(frames, self._estimator)

    @cached_property
    def _estimator(self) -> Any:
        from ...vision.estimator import Estimator

        return Estimator()

    def _layout(self) -> Answer:
        return self._service.ask("layout") | self._saved_name

    def _name_device(self, request: Identity) -> Answer:
        layout = self._layout()
        given = {"profile": request.profile, "device": request.device.strip()}
        changed = {key: value for key, value in given.items() if value != layout[key]}
        if overridden := changed.keys() & self._file.flags.keys():
            raise InputError(f"the service was started with --{min(overridden)}, which would win")
        answer = self._save({(key,): value for key, value in changed.items()})
        self._saved_name = {"device": given["device"]}
        return answer | {"layout": self._layout()}

    def _turn_picture(self, request: Turn) -> Answer:
        def turned(region: Region) -> Region:
            for _ in range(request.degrees // 90):
                x, y, w, h = region
                region = (1 - y - h, x, h, w)
            return region

        layout = self._layout()
        camera = CameraSettings(rotation=layout["rotation"], mirror=layout["mirror"])
        rotation = mounting.corrected_rotation(camera, request.degrees)
        return self._move_picture({("camera", "rotation"): rotation}, turned)

    def _mirror_picture(self) -> Answer:
        def mirrored(region: Region) -> Region:
            x, y, w, h = region
            return (1 - x - w, y, w, h)

        return self._move_picture({("camera", "mirror"): not self._layout()["mirror"]}, mirrored)

    def _move_picture(self, changes: Changes, move: Callable[[Region], Region]) -> Answer:
        """Regions follow what they mark. Straight ahead was measured in the old picture."""
        layout = self._layout()
        moved = Regions(move(layout["region"]), [move(region) for region in layout["ignore"]])
        answer = self._save({**changes, **_region_changes(moved)})
        self._service.ask("reset-calibration")
        return answer

    def _mark_regions(self, request: Regions) -> Answer:
        return self._save(_region_changes(request))

    def _calibrate(self) -> Answer:
        self._service.ask("calibrate")
        if self._service.ask("status").get("recording"):
            return {"warning": "Calibrated for now. A calibration on a recording is not stored."}
        return {}

    def _record_zone(self, request: Named) -> Answer:
        name, known = request.name.strip(), self._layout()["zones"]
        zones.check_name(name, known)
        return self._save_zone(name, zones.zone_around(name, self._service.ask("direction"), known))

    def _widen_zone(self, request: Named) -> Answer:
        zone = self._zone(request.name)
        directions = []
        until = time.monotonic() + SWEEP_SECONDS
        while time.monotonic() < until:
            if (seen := self.snapshot())["yaw"] is not None:
                directions.append((seen["yaw"], seen["pitch"] or 0.0))
            time.sleep(0.05)
        return self._save_zone(request.name, zones.widened(zone, directions))

    def _remove_zone(self, request: Named) -> Answer:
        return self._save({("zones", self._zone(request.name)["name"]): None})

    def _zone(self, name: str) -> zones.Zone:
        for zone in self._layout()["zones"]:
            if zone["name"] == name:
                return zone
        raise InputError(f"there is no zone “{name}”")

    def _save_zone(self, name: str, ranges: zones.Ranges) -> Answer:
        return ranges | self._save({("zones", name, axis): ranges[axis] for axis in ranges})

    def _save(self, changes: Changes) -> Answer:
        with self._file.changing(changes):
            waiting = self._service.ask("reload")["needs_restart"]
        self.saved = True
        if waiting and self._service.restart():
            waiting = []
        warning = f"Saved. Restart the service to apply {', '.join(waiting)}." if waiting else None
        return {"warning": warning, "layout": self._layout()}


def _region_changes(regions: Regions) -> Changes:
    def rounded(region: Region) -> list[float]:
        return [max(0.0, round(float(share), 3)) for share in region]

    region = rounded(regions.region)
    return {
        ("subject", "region"): None if tuple(region) == WHOLE_PICTURE else region,
        ("subject", "ignore"): [rounded(each) for each in regions.ignore] or None,
    }
