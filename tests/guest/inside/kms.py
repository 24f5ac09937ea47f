"""Stands in for the display bindings that picamera2 imports and Debian lacks."""

from unittest.mock import MagicMock


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return MagicMock()
