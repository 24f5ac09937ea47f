"""The one TOML file of settings, which docs/settings.md describes. Flags override it."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field, structs

from ...attention.settings import PROFILE_DEFAULTS, AttentionSettings
from ...errors import InputError
from ...model import BUNDLED_NAMES
from ...mqtt.settings import BrokerSettings, MqttSettings, check_topic
from ...preview.settings import PreviewSettings
from ...sources.kinds import address_of
from ...sources.settings import CameraSettings
from ...system import board, systemd
from ...vision.settings import VisionSettings
from .messages import in_plain_words, toml_advice

MAX_BYTES = 2**20
MAX_TEXT_LENGTH = 16_000  # room for a token as the password; MQTT allows 65,535 bytes

_SECRET_FILES = ("password_file", "ca_file", "cert_file", "key_file")


class ConfigError(InputError):
    exit_status = 78  # EX_CONFIG: the unit does not restart after it


class Config(AttentionSettings, frozen=True, forbid_unknown_fields=True):
    device: str = field(default_factory=board.device_name)
    model: Annotated[str, Meta(min_length=1)] = "default"
    camera: CameraSettings = CameraSettings()
    vision: VisionSettings = VisionSettings()
    preview: PreviewSettings = PreviewSettings()
    mqtt: MqttSettings = MqttSettings()
    broker: Annotated[tuple[BrokerSettings, ...], Meta(max_length=16)] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"[\w.-]{1,64}", self.device):
            raise ValueError("device must be 1 to 64 letters, digits, dots, _ or -")
        if self.vehicle.speed_topic:
            check_topic("vehicle.speed_topic", self.vehicle.speed_topic)
        names = [broker.name for broker in self.broker]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"broker {name} is listed twice")


def load_config(
    path: Path | None, flags: Mapping[str, Any] | None = None, text: str | None = None
) -> Config:
    """`flags` has dotted keys, such as "camera.source". "broker" is a list of URLs.

    `text` stands in for the file's contents, to check them before they are written.
    """
    flags = flags or {}
    settings = _parse(_read(path) if text is None else text, path) if path else {}
    if isinstance(settings.get("broker"), dict):
        settings["broker"] = [settings["broker"]]
    files_profile = str(settings.get("profile")).lower()  # a flag may set it aside for one run
    for key, value in flags.items():
        table, _, name = key.rpartition(".")
        place = settings.setdefault(table, {}) if table else settings
        if key != "broker" and isinstance(place, dict):
            place[name] = value
    _apply_profile(settings)
    try:
        config = msgspec.convert(settings, Config, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(
            f"{path or 'settings'}: {in_plain_words(error, Config, settings)}"
        ) from None
    for table in ("vehicle", "kiosk"):
        if settings.get(table) and table not in (config.profile, files_profile):
            raise ConfigError(
                f'{path or "settings"}: [{table}] does nothing without profile = "{table}"'
                " above the first table"
            )
    if path:
        try:
            config = _locate_files(config, path.absolute().parent, flags)
        except OSError as error:
            raise ConfigError(f"{path}: a file that it names: {error.strerror}") from error
    if "broker" in flags:
        config = _choose_brokers(config, flags["broker"])
    return config


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def _parse(text: str, path: Path) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise ConfigError(f"{path}: larger than the {MAX_BYTES >> 20} MB limit")
    try:
        settings = tomllib.loads(text)
        odd_key = next(_odd_texts(settings), None)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid TOML: {error}{toml_advice(error, text)}") from error
    if odd_key:
        raise ConfigError(
            f"{path}: {odd_key!r} has over {MAX_TEXT_LENGTH} characters or a control character;"
            " write text with a backslash in 'single quotes'"
        )
    return settings


def _odd_texts(value: object, key: str = "") -> Iterator[str]:
    """The keys of texts that no path, topic or login can hold, such as "C:\\temp" with its tab."""
    if isinstance(value, dict):
        for name, entry in value.items():
            place = f"{key}.{name}".lstrip(".")
            yield from _odd_texts([name, entry], place)
    elif isinstance(value, list):
        for entry in value:
            yield from _odd_texts(entry, key)
    elif isinstance(value, str) and (len(value) > MAX_TEXT_LENGTH or re.search("[\0-\x1f]", value)):
        yield key[:100]


def _apply_profile(settings: dict[str, Any]) -> None:
    if not isinstance(settings.get("profile"), str):
        return
    profile = settings["profile"] = settings["profile"].lower()
    for name, defaults in PROFILE_DEFAULTS.get(profile, {}).items():
        if isinstance(table := settings.get(name, {}), dict):
            settings[name] = defaults | table


def _choose_brokers(config: Config, urls: list[str]) -> Config:
    """A broker that the file lists keeps its settings. Another gets none of its secrets."""
    listed = {broker.name: broker for broker in config.broker}
    try:
        named = [BrokerSettings(url) for url in urls]
    except ValueError as error:
        raise ConfigError(f"--broker: {error}") from None
    chosen = {broker.name: listed.get(broker.name, broker) for broker in named}
    for broker in named:
        if "@" in broker.url:  # a login on the command line replaces the file's
            login = dict.fromkeys(["username", "password", "password_file"])
            chosen[broker.name] = structs.replace(chosen[broker.name], url=broker.url, **login)
    return structs.replace(config, broker=tuple(chosen.values()))


def _locate_files(config: Config, folder: Path, flags: Mapping[str, Any]) -> Config:
    """Paths in the file start from its folder; those in flags, from the working directory."""

    def beside(name: str) -> str:
        return str(folder / os.path.expanduser(name))  # noqa: PTH111 (pathlib raises on "~x")

    def secret(name: str) -> str:
        return str(systemd.credential(name) or beside(name))

    def with_secrets(broker: BrokerSettings) -> BrokerSettings:
        paths = {key: secret(name) for key in _SECRET_FILES if (name := getattr(broker, key))}
        return structs.replace(broker, **paths)

    model, camera, vision = config.model, config.camera, config.vision
    if "model" not in flags and model not in BUNDLED_NAMES:
        model = beside(model)
    for key in ("password_file", "ca_file"):
        if name := getattr(camera, key):
            camera = structs.replace(camera, **{key: secret(name)})
    if vision.yunet:
        vision = structs.replace(vision, yunet=beside(vision.yunet))
    kind, target = address_of(camera.source)
    # A name that is no file there stays as it is, for the message: it may be a mistyped URL.
    if kind == "recording" and "camera.source" not in flags and os.access(beside(target), os.F_OK):
        camera = structs.replace(camera, source=beside(target))
    brokers = tuple(map(with_secrets, config.broker))
    return structs.replace(config, model=model, camera=camera, vision=vision, broker=brokers)
