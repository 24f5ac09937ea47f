"""Which faces to look for, and with which detector."""

from typing import Annotated

from msgspec import Meta, Struct


class VisionSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Face sizes are forehead to chin, as shares of the frame's short side."""

    min_face: Annotated[float, Meta(ge=0.02, le=2)] = 1 / 7
    max_face: Annotated[float, Meta(ge=0.02, le=2)] = 1.1
    max_faces: Annotated[int, Meta(ge=1, le=256)] = 32
    yunet: str | None = None  # the path of YuNet's ONNX file, to use it instead of our detector

    def __post_init__(self) -> None:
        if not 0 < self.min_face <= self.max_face:
            raise ValueError("min_face must be above 0 and no more than max_face")
