"""From faces to events: calibration, zones, the subject, and the vehicle and kiosk profiles."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .monitor import Monitor
    from .observation import Observation
    from .view import View

__all__ = ["Monitor", "Observation", "View"]


def __getattr__(name: str) -> object:
    # Reading the settings should not import numpy.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{name.lower()}", __name__), name)
