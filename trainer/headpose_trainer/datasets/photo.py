"""One labelled photo, whatever layout it came from."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Photo:
    """Angles follow `headpose_edge.Face`, and are None where the data set has none."""

    path: Path
    subject: str
    yaw: float
    pitch: float | None = None
    roll: float | None = None
    box: tuple[float, float, float, float] | None = None  # x, y, w, h; square, forehead to chin
    split: str = "train"
    spread: float | None = None  # degrees by which the labelling models disagreed
    groups: dict[str, str] = field(default_factory=dict)  # age, gender and race, where given
    eyes_closed: float | None = None  # 0 to 1: both eyes are shut or lowered
    eyes_hidden: bool | None = None  # by dark glasses or deep shadow
    eyes: tuple[float, float, float, float] | None = None  # x, y, x, y; the picture's left first

    @property
    def square(self) -> tuple[float, float, float]:
        """The centre x, centre y and size of a photo that has a box."""
        assert self.box is not None
        x, y, width, height = self.box
        return x + width / 2, y + height / 2, max(width, height)
