"""What the monitor shares with its profile."""

from dataclasses import dataclass, field
from pathlib import Path

from ..vision.classes import PoseClasses
from .calibrator import Calibrator
from .events import Journal
from .settings import AttentionSettings
from .zones import Zones


@dataclass(slots=True)
class Context:
    """The settings, zones and classes can change between frames, so nothing keeps a copy."""

    settings: AttentionSettings
    zones: Zones
    classes: PoseClasses
    folder: Path | None
    calibrator: Calibrator
    journal: Journal = field(default_factory=Journal)
    kmh: float | None = None  # negative while reversing
    step: float = 0.0  # the seconds that the present frame stands for
    elapsed: float = 0.0  # since the profile was last asked, with or without frames
