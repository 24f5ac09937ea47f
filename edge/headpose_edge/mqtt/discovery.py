"""The one message from which Home Assistant makes a device and its entities."""

import re

from .. import __version__
from ..attention.events import ALERTS, CAMERA_FAULT
from ..vision.classes import UNKNOWN
from .events import Payload
from .incoming import COMMANDS
from .settings import BrokerSettings

_DIAGNOSTIC = {"entity_category": "diagnostic"}
_MEASUREMENT = {"state_class": "measurement"}
# These change with nearly every message, which would swell Home Assistant's history.
_NOISY = {**_MEASUREMENT, "enabled_by_default": False}


def discovery_message(broker: BrokerSettings, device: str, status: Payload) -> tuple[str, Payload]:
    """The topic and the payload. Entities read only topics that this broker gets."""
    base = f"{broker.prefix}/{device}"
    node = re.sub(r"[^A-Za-z0-9_-]", lambda match: f"_{ord(match[0]):x}", base.replace("/", "_"))
    by_topic = {
        "pose": _pose_entities(status),
        "alerts": _alert_entities(status),
        "status": _status_entities(status),
    }
    entities = {
        key: {**entity, "state_topic": f"{base}/{topic}"}
        for topic, group in by_topic.items()
        if topic in broker.topics
        for key, entity in group.items()
    }
    if broker.commands:
        for command in COMMANDS:
            button = {"platform": "button", "payload_press": command}
            entities[command] = {**button, "command_topic": f"{base}/command"}
    return f"{broker.home_assistant_prefix}/device/{node}/config", {
        "device": {"identifiers": [node], "name": device, "model": "headpose-forest"},
        "origin": {"name": "headpose-forest", "sw_version": __version__},
        "availability_topic": f"{base}/availability",
        "components": {
            key: {
                "name": key.replace("_", " ").capitalize(),
                "unique_id": f"{node}_{key}",
                **entity,
            }
            for key, entity in entities.items()
        },
    }


def birth_topics(broker: BrokerSettings) -> list[str]:
    """Where Home Assistant says that it has started. A new prefix does not move that topic."""
    return list(dict.fromkeys(["homeassistant/status", f"{broker.home_assistant_prefix}/status"]))


def _sensor(value: str, **options: object) -> Payload:
    """A null renders as "None", which Home Assistant shows as unknown."""
    return {"platform": "sensor", "value_template": f"{{{{ {value} }}}}", **options}


def _choice(value: str, options: list[str], **more: object) -> Payload:
    return _sensor(value, device_class="enum", options=options, **more)


def _flag(condition: str, **options: object) -> Payload:
    return _sensor(f"'ON' if {condition} else 'OFF'", **options) | {"platform": "binary_sensor"}


def _pose_entities(status: Payload) -> dict[str, Payload]:
    entities = {
        "pose": _choice("value_json.pose", [*status["classes"], UNKNOWN, "none"]),
        "tilt": _choice("value_json.tilt", ["down", "level", "up"]),
        "zone": _choice(
            "value_json.zone or 'none'", list(dict.fromkeys([*status["zones"], "none"]))
        ),
        "eyes": _choice("value_json.eyes", ["open", "closed", "unknown"]),
        "face": _flag("value_json.faces", device_class="occupancy"),
        "faces": _sensor("value_json.faces | count", **_MEASUREMENT),
        **{
            angle: _sensor(f"value_json.{angle}", unit_of_measurement="°", **_NOISY)
            for angle in ("yaw", "pitch", "roll")
        },
    }
    if status["profile"] == "kiosk":
        for count in ("visitors", "engaged"):
            entities[count] = _sensor(f"value_json.counts.{count}", **_MEASUREMENT)
        for count in ("visits", "engaged_visits"):
            entities[count] = _sensor(f"value_json.counts.{count}", state_class="total_increasing")
    return entities


def _alert_entities(status: Payload) -> dict[str, Payload]:
    alerts = ALERTS if status["profile"] == "vehicle" else (CAMERA_FAULT,)
    return {
        alert: _flag(f"'{alert}' in value_json.active", device_class="problem") for alert in alerts
    }


def _status_entities(status: Payload) -> dict[str, Payload]:
    entities = {
        "camera": _sensor("value_json.camera"),
        "calibration": _sensor("value_json.calibration.state"),
        "paused": _flag("value_json.paused"),
        "frame_rate": _sensor("value_json.fps", unit_of_measurement="fps", **_NOISY),
        "events_queued": _sensor("value_json.events_queued", **_MEASUREMENT),
        "events_dropped": _sensor("value_json.events_dropped", state_class="total_increasing"),
    }
    if status["profile"] == "vehicle":
        entities["seat"] = _sensor("value_json.seat.state")
        entities["speed"] = _sensor(
            "value_json.speed_kmh", device_class="speed", unit_of_measurement="km/h", **_NOISY
        )
    if status["temperature"] is not None:
        entities["temperature"] = _sensor(
            "value_json.temperature",
            device_class="temperature",
            unit_of_measurement="°C",
            **_MEASUREMENT,
        )
    return {key: entity | _DIAGNOSTIC for key, entity in entities.items()}
