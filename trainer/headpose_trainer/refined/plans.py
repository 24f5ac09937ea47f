"""The shapes and training settings of the bundled model's two refined forests."""

from dataclasses import dataclass

from .network import Shape
from .optimiser import Rates
from .synthesis.sampler import Jitter
from .training import Goal


@dataclass(frozen=True)
class Plan:
    name: str
    shape: Shape
    goal: Goal
    jitter: Jitter
    samples: int
    round_samples: int  # between two checkpoints, which is also between two searches for mistakes
    false_share: float
    false_faces: int  # found for each round
    scenes: int  # searched for each round


ALIGNER = Plan(
    "aligner",
    Shape(
        32, 120, 4, 7, ((1, 2), (2, 3), (3, 2)), ((3, 2, 64), (2, 1, 64), (2, 1, 96), (1, 1, 64))
    ),
    Goal((0.3, 0.3, 0.7, 0.5, 0.5, 0.4, 4.0, 0.02), Rates(head=0.018, leaves=0.001)),
    Jitter(shift=0.04, growth=0.055, lean=7, wide_share=0.55),
    samples=9_000_000,
    round_samples=500_000,
    false_share=0.35,
    false_faces=20_000,
    scenes=4000,
)

POSE = Plan(
    "pose",
    Shape(
        52,
        100,
        4,
        13,
        ((1, 3), (2, 3), (3, 2), (5, 1)),
        ((3, 2, 64), (3, 1, 64), (2, 1, 96), (3, 1, 128), (1, 1, 64)),
    ),
    Goal((1.0, 1.0, 0.3, 0.15, 0.15, 0.12, 2.0, 0.1), Rates(head=0.015, leaves=0.001)),
    Jitter(shift=0.025, growth=0.03, lean=3, wide_share=0.12),
    samples=20_000_000,
    round_samples=1_000_000,
    false_share=0.08,
    false_faces=7000,
    scenes=8000,
)
