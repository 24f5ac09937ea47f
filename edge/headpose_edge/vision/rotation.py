"""Head orientation as angles and as a rotation matrix.

The axes are the picture's: x to the right, y up, z toward the camera. A matrix's columns are the
head's own x, y and z, so its last column is the direction that the face points. A head rolls
about that direction, then pitches, then turns about the vertical.
"""

from math import asin, atan2, cos, degrees, hypot, radians, sin

import numpy as np

# Patches are centred this far ahead of the box's centre, in face sizes: about between the eyes.
# A patch centred on the head would give the pose away by where the nose is, and a pose stage that
# learns to rely on that only repeats the aligner's guess.
FACE_DEPTH = 0.25


def to_matrix(yaw: float, pitch: float, roll: float) -> np.ndarray:
    sy, cy = sin(radians(yaw)), cos(radians(yaw))
    sp, cp = sin(radians(pitch)), cos(radians(pitch))
    sr, cr = sin(radians(roll)), cos(radians(roll))
    return np.array(
        [
            [cy * cr + sy * sp * sr, cy * sr - sy * sp * cr, sy * cp],
            [-cp * sr, cp * cr, sp],
            [cy * sp * sr - sy * cr, -sy * sr - cy * sp * cr, cy * cp],
        ]
    )


def to_angles(matrix: np.ndarray) -> tuple[float, float, float]:
    """Yaw, pitch and roll in degrees."""
    (_, _, across), (side_rise, top_rise, rise), (_, _, toward) = matrix.tolist()
    return (
        degrees(atan2(across, toward)),
        degrees(asin(max(-1.0, min(1.0, rise)))),
        degrees(atan2(-side_rise, top_rise)),
    )


def face_offset(yaw: float, pitch: float) -> tuple[float, float]:
    """From the box's centre to the patch's: right and down in the picture, in face sizes."""
    return FACE_DEPTH * sin(radians(yaw)) * cos(radians(pitch)), -FACE_DEPTH * sin(radians(pitch))


def to_facing(yaw: float, pitch: float, roll: float) -> tuple[float, float, float]:
    """The same orientation as facing x, facing y and lean, which is what the forests learn.

    Facing points the way that the nose does in the picture, and its length is the angle away from
    the camera. Lean is the clockwise turn in the picture that remains. Turning the picture just
    turns the first and adds to the second, and nothing is singular in profile.
    """
    (xx, xy, across), (yx, yy, rise), (_, _, toward) = to_matrix(yaw, pitch, roll).tolist()
    sideways = hypot(across, rise)
    scale = degrees(atan2(sideways, toward)) / max(sideways, 1e-9)
    return across * scale, rise * scale, degrees(atan2(xy - yx, xx + yy))


def from_facing(facing_x: float, facing_y: float, lean: float) -> tuple[float, float, float]:
    """Yaw, pitch and roll. No matrix is built, as this runs for every face of every frame."""
    away = hypot(facing_x, facing_y)
    if away < 1e-9:
        return 0.0, 0.0, lean
    u, v = facing_x / away, facing_y / away
    sideways, toward = sin(radians(away)), cos(radians(away))
    sl, cl = sin(radians(lean)), cos(radians(lean))
    mixed, upright = u * v * (toward - 1), 1 + v * v * (toward - 1)
    return (
        degrees(atan2(u * sideways, toward)),
        degrees(asin(v * sideways)),
        degrees(atan2(upright * sl - mixed * cl, mixed * sl + upright * cl)),
    )
