"""What the estimator and the tracker report."""

from dataclasses import dataclass
from typing import Any

MAX_SIDE = 16384  # pixels, of a frame in which faces are sought


@dataclass(frozen=True, slots=True)
class Face:
    """One face. Angles are degrees, and None where the model has not learned them.

    Positive yaw points the nose to the right of the picture, which is the person's own left.
    Positive pitch is up, and positive roll is clockwise in the picture.
    """

    box: tuple[int, int, int, int]  # x, y, w, h; it may reach outside the picture
    yaw: float | None
    pitch: float | None
    roll: float | None
    pose: str
    confidence: float
    id: int
    # The chance that both eyes are shut or lowered; None where they cannot be seen or read.
    eyes_closed: float | None = None

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "box": list(self.box),
            "pose": self.pose,
            "yaw": _tenths(self.yaw),
            "pitch": _tenths(self.pitch),
            "roll": _tenths(self.roll),
            "confidence": round(self.confidence, 2),
            "eyes_closed": None if self.eyes_closed is None else round(self.eyes_closed, 2),
        }


def _tenths(angle: float | None) -> float | None:
    return None if angle is None else round(angle, 1) + 0.0  # adding 0.0 turns -0.0 into 0.0
