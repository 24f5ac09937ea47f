"""Marking faces on a picture, for people to look at."""

import cv2
import numpy as np

from ..face import Face
from .rotation import to_matrix

_BOX = (80, 220, 80)
_AXES = ((70, 70, 255), (80, 220, 80), (255, 170, 40))  # BGR: the person's left, up, forward


def draw_face(picture: np.ndarray, face: Face) -> None:
    """Draw the box, the head's axes and its class, yaw and eyes on a BGR picture, in place."""
    x, y, width, height = face.box
    thickness = max(1, round(width / 110))
    cv2.rectangle(picture, (x, y), (x + width, y + height), _BOX, thickness, cv2.LINE_AA)
    label = face.pose
    if face.yaw is not None:
        label += f" {round(face.yaw):+d}"
        centre = np.array([x + width / 2, y + height / 2])
        axes = to_matrix(face.yaw, face.pitch or 0.0, face.roll or 0.0)[:2].T * (1, -1)
        for axis, length, colour in zip(axes, (0.3, 0.3, 0.6), _AXES, strict=True):
            start, tip = np.rint([centre, centre + axis * length * width]).astype(int).tolist()
            cv2.line(picture, start, tip, colour, thickness + 1, cv2.LINE_AA)
    if face.eyes_closed is not None:
        label += ", eyes closed" if face.eyes_closed > 0.5 else ", eyes open"
    scale = max(0.4, width / 320)
    (text_width, text_height), descent = cv2.getTextSize(
        label, cv2.FONT_HERSHEY_SIMPLEX, scale, thickness
    )
    left = max(min(x, picture.shape[1] - text_width - 6), 0)
    bottom = max(y, text_height + descent + 4)
    corner = (left + text_width + 6, bottom - text_height - descent - 4)
    cv2.rectangle(picture, (left, bottom), corner, _BOX, cv2.FILLED)
    origin = (left + 3, bottom - descent - 1)
    cv2.putText(
        picture, label, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), thickness, cv2.LINE_AA
    )
