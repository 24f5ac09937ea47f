"""Where frames come from: cameras, streams, videos and folders."""

from pathlib import Path

from .kinds import address_of
from .settings import CameraSettings
from .source import Frame, Source

__all__ = ["CameraSettings", "Frame", "Source", "address_of", "open_source"]


def open_source(settings: CameraSettings) -> Source:
    """Raises InputError for what waiting cannot mend. A missing camera is a state instead."""
    # Each kind loads only its own library: a Pi camera runs without OpenCV.
    kind, target = address_of(settings.source)
    if kind == "recording":
        from .recorded import open_recording

        return open_recording(Path(target), settings)
    from .live import LiveSource

    if kind == "picamera":
        from .picamera import PiCamera

        return LiveSource(PiCamera(int(target), settings), settings)
    if kind == "usb":
        from .usb import UsbCamera

        return LiveSource(UsbCamera(target, settings), settings)
    from .stream import Stream

    return LiveSource(Stream(target, settings), settings)
