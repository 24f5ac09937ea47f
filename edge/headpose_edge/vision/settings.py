"""Which faces to look for, and with which detector."""

from typing import Annotated

from msgspec import Meta, Struct

_SMALLEST, _LARGEST, _MOST = 0.02, 2, 256


class VisionSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Face sizes are forehead to chin, as shares of the frame's short side."""

    min_face: Annotated[float, Meta(ge=_SMALLEST, le=_LARGEST)] = 1 / 7
    max_face: Annotated[float, Meta(ge=_SMALLEST, le=_LARGEST)] = 1.1
    max_faces: Annotated[int, Meta(ge=1, le=_MOST)] = 32
    yunet: str | None = None  # the path of YuNet's ONNX file, to use it instead of our detector

    def __post_init__(self) -> None:
        # msgspec checks the ranges only as it reads a file, not for callers in Python.
        if not _SMALLEST <= self.min_face <= self.max_face <= _LARGEST:
            raise ValueError(
                f"min_face must be no more than max_face, and both from {_SMALLEST} to {_LARGEST}"
            )
        if not 1 <= self.max_faces <= _MOST:
            raise ValueError(f"max_faces must be from 1 to {_MOST}")
