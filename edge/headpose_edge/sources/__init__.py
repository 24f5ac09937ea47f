"""Where frames come from: cameras, streams, videos and folders."""

import os
import re
from pathlib import Path

from .settings import CameraSettings
from .source import Frame, Source

__all__ = ["CameraSettings", "Frame", "Source", "open_source"]


def open_source(settings: CameraSettings) -> Source:
    """Raises InputError for what waiting cannot mend. A missing camera is a state instead."""
    # The settings import this package, and `headpose --help` must not load OpenCV.
    from .live import LiveSource
    from .opencv import Stream, UsbCamera
    from .picamera import PiCamera
    from .pictures import silence_opencv
    from .recorded import open_recording

    silence_opencv()
    name = str(settings.source)
    if picamera := re.fullmatch(r"picamera2?(?::([0-9]+))?", name, re.IGNORECASE):
        return LiveSource(PiCamera(int(picamera[1] or 0), settings), settings)
    if re.fullmatch("[0-9]+", name):
        return LiveSource(UsbCamera(int(name), settings), settings)
    if name.lower().startswith("file://"):
        from urllib.request import url2pathname

        name = url2pathname(name[len("file://") :])
    elif "://" in name:
        return LiveSource(Stream(name, settings), settings)
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises on "~clip.mp4")
    if name.startswith(("/dev/video", "/dev/v4l/")) or _is_device(path):
        return LiveSource(UsbCamera(path, settings), settings)
    return open_recording(path, settings)


def _is_device(path: Path) -> bool:
    """Also true of a name that a udev rule will make once the camera is plugged in."""
    return path.parent == Path("/dev") or (os.access(path, os.F_OK) and path.is_char_device())
