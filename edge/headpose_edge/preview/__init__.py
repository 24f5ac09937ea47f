"""A page for aiming the camera, served on loopback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .server import Preview

__all__ = ["Preview"]


def __getattr__(name: str) -> object:
    # Reading the settings should not import OpenCV or a web server.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .server import Preview

    return Preview
