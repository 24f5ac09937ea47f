"""What kind of source a name stands for."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple


class Address(NamedTuple):
    kind: Literal["picamera", "usb", "stream", "recording"]
    target: str  # a camera's number or path, a URL, or a recording's path


def address_of(source: str | int) -> Address:
    name = str(source)
    if picamera := re.fullmatch(r"picamera2?(?::([0-9]+))?", name, re.IGNORECASE):
        return Address("picamera", picamera[1] or "0")
    if re.fullmatch("[0-9]+", name):
        return Address("usb", name)
    if name.lower().startswith("file://"):
        from urllib.request import url2pathname

        name = url2pathname(name[len("file://") :])
    elif "://" in name:
        return Address("stream", name)
    name = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises on "~clip.mp4")
    return Address("usb" if _is_device(name) else "recording", name)


def _is_device(name: str) -> bool:
    """Also true of a name that a udev rule will make once the camera is plugged in."""
    path = Path(name)
    return (
        name.startswith("/dev/v4l/")
        or path.parent == Path("/dev")
        or (os.access(path, os.F_OK) and path.is_char_device())
    )
