"""The settings that the page shows. None of them is a secret."""

from typing import Any

from ..attention.zones import Zones
from ..service.config.loading import Config


def describe_layout(config: Config) -> dict[str, Any]:
    main_zones = {"vehicle": config.vehicle.road_zones, "kiosk": config.kiosk.screen_zones}.get(
        config.profile or "", ("ahead",)
    )
    return {
        "device": config.device,
        "profile": config.profile,
        "rotation": config.camera.rotation,
        "mirror": config.camera.mirror,
        "region": config.subject.region,
        "ignore": config.subject.ignore,
        "zones": [
            {
                "name": zone.name,
                "yaw": zone.yaw,
                "pitch": zone.pitch,
                "main": zone.name in main_zones,
                "custom": zone.name in config.zones,
            }
            for zone in Zones(config).all
        ],
    }
