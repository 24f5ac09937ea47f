"""Reading picture files as people save them."""

import os
import re
from math import ceil, log2
from pathlib import Path

from ..errors import InputError
from ..face import MAX_SIDE

MAX_PIXELS = 64_000_000
MAX_BYTES = 256 * 2**20
# With kinds that OpenCV may not read, so that such a file is named rather than passed over.
_SUFFIXES = re.compile(r"\.(avif|bmp|hei[cf]|jfif|jpe?g|p[gnp]m|png|tiff?|webp)", re.IGNORECASE)
_JPEG_END = b"\xff\xd9"
_PROGRESSIVE = re.compile(rb"\xff\xc2\0[\x0b\x11]\x08")  # its frame header, for grey or colour

# OpenCV reads this as it loads, and then refuses a larger picture from its header alone.
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))

import cv2  # noqa: E402
import numpy as np  # noqa: E402


def is_picture(path: Path) -> bool:
    return bool(_SUFFIXES.fullmatch(path.suffix)) and not path.name.startswith(".")


def list_pictures(folder: Path) -> list[Path]:
    """In the order that people count: 2.jpg before 10.jpg."""

    def order(path: Path) -> tuple[list[str | int], str]:
        parts = re.split("([0-9]+)", path.name.lower())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name

    return sorted((p for p in folder.iterdir() if is_picture(p) and not p.is_dir()), key=order)


def silence_opencv() -> None:
    """Its own log lines would bury our one message, and can hold a stream's password."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if "OPENCV_LOG_LEVEL" not in os.environ:
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # it moved after OpenCV 4.11


def read_picture(path: Path | str, grey: bool = False) -> np.ndarray:
    """A uint8 picture, upright by its EXIF flag: BGR, or grey if the file is or `grey` asks."""
    too_large = f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    no_room = f"{path}: does not fit in the free memory; use a smaller copy"
    silence_opencv()
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB")
        flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR)
        picture = _decode(Path(path).read_bytes(), flags)
    except IsADirectoryError as error:
        raise InputError(f"{path}: a folder with no pictures in it") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except MemoryError as error:
        raise InputError(no_room) from error
    except cv2.error as error:
        if error.code == cv2.Error.StsNoMem or "bad_alloc" in str(error):
            raise InputError(no_room) from error
        raise InputError(too_large if "MAX_IMAGE" in str(error) else f"{path}: damaged") from error
    if picture is None:
        raise InputError(f"{path}: not a picture, or damaged (JPEG, PNG, WebP, TIFF and BMP work)")
    if picture.shape[0] * picture.shape[1] > MAX_PIXELS:
        raise InputError(too_large)
    if max(picture.shape) > MAX_SIDE:
        raise InputError(f"{path}: a side is longer than the limit of {MAX_SIDE:,} pixels")
    return picture if picture.dtype == np.uint8 else _to_8_bits(picture)


def _decode(data: bytes, flags: int) -> np.ndarray | None:
    if data.startswith(b"\xff\xd8") and not data.endswith(_JPEG_END):
        # Some cameras leave out the end mark. Only a progressive JPEG needs it; any other needs
        # a few bytes to read ahead, and without the mark is still refused if it is cut short.
        data += _JPEG_END if _PROGRESSIVE.search(data) else bytes(16)
    return cv2.imdecode(np.frombuffer(data, np.uint8), flags) if data else None


def _to_8_bits(picture: np.ndarray) -> np.ndarray:
    """A 16-bit file often uses only 10 or 12 bits, and a few hot pixels must not hide that."""
    bright = np.quantile(np.nan_to_num(picture[::7, ::7], posinf=0), 0.999)
    bits = ceil(log2(max(bright, 1) + 1))
    return cv2.convertScaleAbs(picture, alpha=255 / (2**bits - 1))
