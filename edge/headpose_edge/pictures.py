"""Reading picture files as people save them."""

import os
from pathlib import Path

from .errors import InputError

MAX_PIXELS = 64_000_000
MAX_BYTES = 256 * 2**20
SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}

# OpenCV reads this as it loads, and then refuses a larger picture from its header alone.
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))

import cv2  # noqa: E402
import numpy as np  # noqa: E402


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def read_picture(path: Path | str, grey: bool = False) -> np.ndarray:
    """A uint8 picture, upright by its EXIF flag: BGR, or grey if the file is or `grey` asks."""
    too_large = f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB")
        data = np.frombuffer(Path(path).read_bytes(), np.uint8)
        flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR)
        picture = cv2.imdecode(data, flags) if data.size else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except cv2.error as error:
        raise InputError(too_large if "MAX_IMAGE" in str(error) else f"{path}: damaged") from error
    if picture is None:
        raise InputError(f"{path}: not a picture, or damaged (JPEG, PNG, WebP, TIFF and BMP work)")
    if picture.shape[0] * picture.shape[1] > MAX_PIXELS:
        raise InputError(too_large)
    if picture.dtype != np.uint8:
        # A 16-bit file often holds only 10 or 12 bits, so scale by what is there.
        brightest = float(np.nanmax(picture))
        picture = cv2.convertScaleAbs(picture, alpha=255 / brightest if brightest > 0 else 0)
    return picture
