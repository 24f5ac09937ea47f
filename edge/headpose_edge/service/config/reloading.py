"""Which settings a running service can take, and which wait for a restart."""

from msgspec import Struct, structs

from ...sources.settings import LIVE_KEYS
from .loading import Config


def split_changes(running: Config, wanted: Config) -> tuple[Config, list[str]]:
    """The settings to run with, and the changed keys that reopen the camera or a broker."""
    live = {key: getattr(wanted.camera, key) for key in LIVE_KEYS}
    camera = structs.replace(running.camera, **live)
    in_force = structs.replace(wanted, camera=camera, device=running.device, broker=running.broker)
    return in_force, _differences(in_force, wanted)


def _differences(first: Struct, second: Struct, table: str = "") -> list[str]:
    keys = []
    for key in first.__struct_fields__:
        one, other = getattr(first, key), getattr(second, key)
        if isinstance(one, Struct):
            keys += _differences(one, other, f"{table}{key}.")
        elif one != other:
            keys.append(table + key)
    return keys
