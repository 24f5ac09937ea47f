"""Changes to the test photos alone. Each photo's is seeded by its name, so all methods meet it."""

import zlib
from functools import partial

import numpy as np


def occlude(photo, picture):
    """A flat square over a fifth of the face box."""
    rng = _generator(photo)
    x, y, size, _ = photo.box
    side = round(size * 0.2**0.5)
    left, top = (max(round(start + rng.uniform(0, size - side)), 0) for start in (x, y))
    picture = picture.copy()
    picture[top : top + side, left : left + side] = rng.integers(256)
    return picture


def relight(photo, picture, parts=("slope", "gamma", "noise")):
    """Light that falls to a quarter across the face, another gamma, and sensor noise."""
    rng = _generator(photo)
    x, y, size, _ = photo.box
    direction = rng.uniform(0, 2 * np.pi)
    down, across = np.ogrid[: picture.shape[0], : picture.shape[1]]
    along = (across - x - size / 2) * np.cos(direction) + (down - y - size / 2) * np.sin(direction)
    light = np.clip(0.625 + 0.75 * along / size, 0.25, 1).astype(np.float32)
    response = 255 * np.linspace(0, 1, 256, dtype=np.float32) ** np.float32(rng.uniform(0.6, 1.6))
    noise = 2 * rng.standard_normal(picture.shape, np.float32)
    lit = (response[picture] if "gamma" in parts else picture) * (light if "slope" in parts else 1)
    return np.clip(lit + noise * ("noise" in parts), 0, 255).astype(np.uint8)


def _generator(photo):
    return np.random.default_rng(zlib.crc32(photo.path.name.encode()))


CONDITIONS = {"clean": None, "occluded": occlude, "relit": relight}
LIGHT_PARTS = {
    f"{part} alone": partial(relight, parts=[part]) for part in ("gamma", "noise", "slope")
}
