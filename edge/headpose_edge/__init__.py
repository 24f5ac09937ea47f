"""Head pose from pictures and streams."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .face import Face
    from .vision.estimator import Estimator
    from .vision.tracker import Tracker

__version__ = "0.2.0"
__all__ = ["Estimator", "Face", "Tracker"]

_HOMES = {"Estimator": ".vision.estimator", "Face": ".face", "Tracker": ".vision.tracker"}


def __getattr__(name: str) -> object:
    # `headpose --help` and `headpose status` should not wait for numpy.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
