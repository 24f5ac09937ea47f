"""The shapes and training settings of the bundled model's refined forests."""

from dataclasses import dataclass

from .losses import EyeLoss, FaceLoss, Loss
from .network import Layer, Shape
from .optimiser import Rates
from .synthesis.sampler import Jitter


@dataclass(frozen=True, kw_only=True)
class Mining:
    share: float  # of the samples that are false faces
    scenes: int  # searched for each round
    kept: int  # false faces, the hardest of all rounds


@dataclass(frozen=True, kw_only=True)
class Plan:
    name: str
    shape: Shape
    loss: Loss
    rates: Rates
    jitter: Jitter
    samples: int
    round_samples: int  # between two checkpoints, which is also between two searches for mistakes
    mining: Mining | None = None
    # Added to the finished stage's log odds of a face. Training shows it far harder false faces
    # than a camera will, which makes it shy. Chosen on validation photos and backgrounds.
    face_bias: float = 0.0


ALIGNER = Plan(
    name="aligner",
    shape=Shape(
        side=32,
        reach_percent=120,
        cell=4,
        grid=7,
        trees_across={1: 2, 2: 3, 3: 2},
        head=(
            Layer(window=3, stride=2, width=96),
            Layer(window=2, width=96),
            Layer(window=2, width=160),
            Layer(window=1, width=96),
        ),
    ),
    loss=FaceLoss(facing=0.25, lean=0.6, shift=0.45, growth=0.35, face=4.0, trust=0.02),
    rates=Rates(head=0.018, leaves=0.001),
    jitter=Jitter(shift=0.04, growth=0.055, lean=7.5, wide_share=0.55),
    samples=13_500_000,
    round_samples=750_000,
    mining=Mining(share=0.35, scenes=7000, kept=120_000),
)

POSE = Plan(
    name="pose",
    shape=Shape(
        side=68,
        reach_percent=110,
        cell=4,
        grid=17,
        trees_across={1: 3, 2: 3, 3: 2, 5: 1},
        head=(
            Layer(window=3, stride=2, width=64),
            Layer(window=3, width=64),
            Layer(window=3, width=96),
            Layer(window=2, width=128),
            Layer(window=3, width=160),
        ),
    ),
    loss=FaceLoss(facing=1.0, lean=0.3, shift=0.15, growth=0.12, face=4.0, trust=0.1),
    rates=Rates(head=0.015, leaves=0.001),
    jitter=Jitter(shift=0.022, growth=0.028, lean=3.5, wide_share=0.22, widest=5.5),
    samples=20_000_000,
    round_samples=1_000_000,
    mining=Mining(share=0.12, scenes=15_000, kept=40_000),
    face_bias=1.1,
)

EYES = Plan(
    name="eyes",
    shape=Shape(
        side=36,
        reach_percent=36,
        cell=4,
        grid=9,
        trees_across={1: 3, 2: 3, 3: 2},
        head=(
            Layer(window=3, stride=2, width=64),
            Layer(window=2, width=64),
            Layer(window=3, width=96),
            Layer(window=1, width=64),
        ),
    ),
    loss=EyeLoss(),
    rates=Rates(head=0.012, leaves=0.001, decay=0.1),
    jitter=Jitter(shift=0.02, growth=0.055, lean=5),
    samples=6_000_000,
    round_samples=1_000_000,
)
