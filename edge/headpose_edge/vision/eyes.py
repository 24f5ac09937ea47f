"""Reading whether a face's eyes are shut."""

from math import cos, hypot, radians, sin, tanh

import numpy as np

from ..model.refined import EYE_UNIT, OUTPUT_ONE, RefinedForest
from .reading import Place, Reading
from .sampling import Raster, cut_patches

SMALLEST_FACE = 36  # pixels; an eye's opening is then about two high
_FAR_EYE_LOST = radians(42)  # behind the nose
_BOTH_EYES_LOST = radians(64)
# x, y and size, in face sizes.
_NUDGES = np.array([(x, y, x * y, 0) for x in (-1, 1) for y in (-1, 1)]) * (0.012, 0.012, 0.04, 0)


def eye_places(face: Reading) -> list[Place]:
    """The eyes that the head's turn leaves in view. Each place keeps the face's size and lean."""
    sl, cl = sin(radians(face.lean)), cos(radians(face.lean))
    across = radians(face.facing_x * cl - face.facing_y * sl)
    rise = radians(face.facing_x * sl + face.facing_y * cl)
    if hypot(across, rise) > _BOTH_EYES_LOST:
        return []
    places = []
    for side in (-1, 1):
        if (away := side * across) < _FAR_EYE_LOST:
            # A least-squares fit to labelled eyes, which it misses by 0.02 face sizes.
            right = face.size * side * (0.176 + away * (0.04 - 0.055 * away))
            down = face.size * (rise * (0.19 + 0.1 * away + 0.15 * rise) - 0.15)
            x, y = face.x + right * cl - down * sl, face.y + right * sl + down * cl
            places.append(Place(x, y, face.size, face.lean))
    return places


def read_eyes(stage: RefinedForest, raster: Raster, face: Reading, thorough: bool) -> float | None:
    """The chance that the eyes are shut or lowered; None if they cannot be seen.

    `thorough` averages over nearby places and mirror images, for a picture that has no next frame.
    """
    if face.size < SMALLEST_FACE:
        return None
    places = [p for p in eye_places(face) if 0 < p.x < raster.width and 0 < p.y < raster.height]
    if not places:
        return None
    rows = np.array(places)
    if thorough:
        rows = np.concatenate([rows + nudge * face.size for nudge in _NUDGES])
    patches = cut_patches(raster, rows, stage.reach, stage.side)
    if thorough:
        patches = np.concatenate([patches, patches[:, :, ::-1]])
    scores = stage.scores(patches).tolist()
    if sum(hidden for _, hidden in scores) > 0:
        return None
    seen = [closed for closed, hidden in scores if hidden <= 0]
    odds = sum(seen) / len(seen) * EYE_UNIT / OUTPUT_ONE
    return 0.5 + 0.5 * tanh(odds / 2)
