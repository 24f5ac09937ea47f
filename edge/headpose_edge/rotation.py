"""Head orientation as angles and as a rotation matrix.

The axes are the picture's: x to the right, y up, z toward the camera. A matrix's columns are the
head's own x, y and z, so its last column is the direction that the face points. A head rolls
about that direction, then pitches, then turns about the vertical.
"""

from math import asin, atan2, cos, degrees, radians, sin

import numpy as np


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
