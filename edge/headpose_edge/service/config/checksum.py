"""A checksum of the settings, by which a fleet finds the device that is set up differently."""

import zlib
from pathlib import PurePath
from typing import Any

import msgspec

from .loading import Config

# Each device has its own name and login. And a password could be guessed from its checksum.
_LEFT_OUT = {"username", "password", "password_file", "cert_file", "key_file", "client_id"}


def settings_checksum(config: Config) -> str:
    """The same for the same values, however the file is written and wherever it is kept."""
    settings = msgspec.to_builtins(config, order="sorted")
    del settings["device"]
    settings["zones"] = [(name, settings["zones"][name]) for name in config.zones]  # first wins
    settings["model"] = _file_name(config.model)
    settings["vision"]["yunet"] = _file_name(config.vision.yunet)
    settings["camera"] = _shared(settings["camera"]) | {"source": _place(config.camera.source)}
    settings["broker"] = [
        _shared(table) | {"url": broker.name}
        for broker, table in zip(config.broker, settings["broker"], strict=True)
    ]
    return f"{zlib.crc32(msgspec.json.encode(settings)):08x}"


def _shared(table: dict[str, Any]) -> dict[str, Any]:
    shared = {key: value for key, value in table.items() if key not in _LEFT_OUT}
    return shared | {"ca_file": _file_name(table.get("ca_file"))}


def _place(source: str | int) -> str:
    scheme, is_url, _ = str(source).partition("://")
    return scheme if is_url else _file_name(str(source))  # any part of a URL may hold a secret


def _file_name(path: str | None) -> str:
    return ascii(PurePath(path or "").name)  # a file name need not be UTF-8
