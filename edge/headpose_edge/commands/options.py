"""The flags that override settings, shared by the commands that read the config."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..service.config.loading import Config

INSTALLED_CONFIG = Path("/etc/headpose/config.toml")
DEMO_CLIP = Path(__file__).with_name("demo.mp4")

_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "source": (
        "camera.source",
        {"help": "picamera, a camera's number or path, a stream URL, a video or a folder"},
    ),
    "broker": (
        "broker",
        {
            "action": "append",
            "metavar": "URL",
            "help": "mqtt://HOST[:PORT] or mqtts://; repeatable",
        },
    ),
    "profile": ("profile", {"choices": ["vehicle", "kiosk"], "help": "the events to raise"}),
    "model": ("model", {"help": "default, mblbp or a model file"}),
    "device": ("device", {"metavar": "NAME", "help": "this device's name in topics"}),
    "fast": (
        "camera.fast",
        {"action": "store_true", "help": "play a video or folder without waiting"},
    ),
    "preview": (
        "preview.enabled",
        {"action": "store_true", "help": "serve a page for aiming the camera, on loopback"},
    ),
}


def add_settings(parser: argparse.ArgumentParser, *flags: str, installed: bool = False) -> None:
    """With `installed`, the service's own config is the default, where there is one."""
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        default=INSTALLED_CONFIG if installed and os.access(INSTALLED_CONFIG, os.F_OK) else None,
        help="a TOML file of settings" + (f" (default: {INSTALLED_CONFIG})" if installed else ""),
    )
    add_flags(parser, *flags)


def add_flags(parser: argparse.ArgumentParser, *flags: str) -> None:
    for flag in flags:
        parser.add_argument(f"--{flag}", default=None, **_FLAGS[flag][1])


def given_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    values = {key: getattr(arguments, flag, None) for flag, (key, _) in _FLAGS.items()}
    return {key: value for key, value in values.items() if value is not None}


def read_settings(arguments: argparse.Namespace) -> Config:
    from ..service.config.loading import load_config

    return load_config(arguments.config, given_flags(arguments))
