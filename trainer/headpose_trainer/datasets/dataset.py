"""The photos of one manifest or folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .photo import Photo

MODEL_LABELS = "model-labels.csv"


@dataclass(frozen=True)
class Dataset:
    path: Path
    layout: str
    photos: list[Photo]
    # Photos with no box in a layout whose boxes must all come from one source.
    left_out: list[Photo] = field(default_factory=list)
    # The boxes were drawn by other rules than the aligner's, so a model for use needs new ones.
    foreign_boxes: bool = False
    # What the angles are, where known. "targets" are where people were told to look.
    labels: Literal["targets", "model", "given"] = "given"

    @property
    def name(self) -> str:
        path = self.path.resolve()
        return f"{path.parent.name}/{path.name}" if path.name == MODEL_LABELS else path.name
