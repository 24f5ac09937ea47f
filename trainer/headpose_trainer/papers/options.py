"""What can be set for each method. docs/papers.md says which defaults are the papers' own."""

from dataclasses import dataclass

MAX_CLASSES = 9
# OL and NL bound the code on both sides, at any position or on the blocks' grid. The two
# conventional variants use the grid and one threshold; plain LBP also has one block size.
VARIANTS = ("ol", "nl", "conventional-mblbp", "conventional-lbp")


@dataclass(frozen=True)
class MblbpOptions:
    trees: int = 15
    depth: int = 9
    min_samples: int = 5
    candidates: int = 200
    samples: int | None = None
    augment: bool = True
    jitter: float = 1.0
    shade: bool = False
    variant: str = "ol"
    block_sizes: tuple[int, ...] = (1, 4, 12, 36)
    whole_tau: bool = False


@dataclass(frozen=True)
class BprlOptions:
    trees: int = 100
    depth: int = 10
    min_samples: int = 20
    candidates: int = 200
    samples: int | None = None
    augment: bool = True
    jitter: float = 1.0
    shade: bool = False
    stride: int = 2
    pmax: float = 0.0  # the paper's 0.5 silences nearly every leaf of the middle classes
    min_child: float = 0.25
    runs: str = "rows"
    gain: str = "variance"


@dataclass(frozen=True)
class RefinedOptions:
    samples: int | None = None


Options = MblbpOptions | BprlOptions | RefinedOptions
METHODS: dict[str, type[Options]] = {
    "mblbp": MblbpOptions,
    "bprl": BprlOptions,
    "refined": RefinedOptions,
}
