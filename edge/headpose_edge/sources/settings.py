"""The [camera] table."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

DEFAULT_FOV = 65.0  # a usual webcam, along the long side of its picture
LIVE_KEYS = ("rotation", "mirror", "fov", "face_exposure")  # these change without a reopening

Side = Annotated[int, Meta(ge=64, le=4096, multiple_of=2)]


class CameraSettings(Struct, frozen=True, forbid_unknown_fields=True):
    # "picamera", "picamera:1", a USB camera's number or path, a stream URL, a video or a folder
    source: Annotated[str, Meta(min_length=1)] | Annotated[int, Meta(ge=0)] = "picamera"
    width: Side = 640  # asked of a camera; streams and files keep their own size
    height: Side | None = None  # by default the sensor's own shape, so that nothing is cropped
    fps: Annotated[float, Meta(ge=1, le=120)] = 30.0  # asked of a camera; paces untimed files
    # Degrees across the picture before `rotation`. By default a Pi module's own, or DEFAULT_FOV.
    fov: Annotated[float, Meta(ge=10, le=170)] | None = None
    rotation: Literal[0, 90, 180, 270] = 0  # the clockwise turn that makes the picture upright
    mirror: bool = False  # the picture arrives mirrored; it is flipped back after the turn
    fast: bool = False  # play a video or folder without waiting
    face_exposure: bool = True  # Pi cameras: expose for the face, not the whole scene
    tuning: str | None = None  # Pi cameras: a libcamera tuning file, such as "imx219_noir.json"
    password_file: str | None = None  # streams: the credential that holds the user's password
    ca_file: str | None = None  # encrypted streams: the authority to trust, not the system's
