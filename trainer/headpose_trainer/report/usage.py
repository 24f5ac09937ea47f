"""Which features a forest's tests read, and where."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from headpose_edge.kernels.constants import FIRST, LOW, OPERATORS
from headpose_edge.model.bprl import BprlForest
from headpose_edge.model.mblbp import MblbpForest, plane_spans
from headpose_edge.model.refined import RefinedForest

from ..papers.methods import PoseStage


class Usage(NamedTuple):
    feature: str  # what tells the shares apart
    shares: dict[str, float]
    heat: np.ndarray  # tests at each pixel, a test being spread over the pixels that it reads
    reach: float | None  # the side of `heat` in face boxes; None if it slides over the face


class _Footprint(NamedTuple):
    kind: int
    x: int
    y: int
    side: int


def measure_usage(stages: Sequence[PoseStage]) -> Usage:
    """Over all the stages, which are of one method."""
    first = stages[0]
    counts = Counter(footprint for stage in stages for footprint in _list_footprints(stage))
    side = first.window if isinstance(first, BprlForest) else first.side
    heat = np.zeros((side, side))
    kinds: Counter[int] = Counter()
    for (kind, x, y, size), count in counts.items():
        heat[y : y + size, x : x + size] += count / size**2
        kinds[kind] += count
    shares = {kind: kinds[kind] / kinds.total() for kind in sorted(kinds)}
    if isinstance(first, BprlForest):
        return Usage("operator", {OPERATORS[kind]: shares[kind] for kind in shares}, heat, None)
    reach = first.reach if isinstance(first, RefinedForest) else 1.0
    return Usage("block size", {str(kind): shares[kind] for kind in shares}, heat, reach)


def _list_footprints(stage: PoseStage) -> Iterator[_Footprint]:
    if isinstance(stage, MblbpForest):
        spans = plane_spans(stage.side, stage.planes)
        starts = 1 + np.cumsum(spans**2) - spans**2
        for value in stage.nodes[:, FIRST].tolist():
            if value:
                plane = int(np.searchsorted(starts, value, side="right")) - 1
                level, size = stage.planes[plane].tolist()
                y, x = divmod(value - int(starts[plane]), int(spans[plane]))
                yield _Footprint(size, x << level, y << level, 3 * size << level)
    elif isinstance(stage, BprlForest):
        span = stage.side - 2
        for value in stage.nodes[:, :LOW].ravel().tolist():
            plane, pixel = divmod(value, span * span)
            yield _Footprint(plane % len(OPERATORS), pixel % span, pixel // span, 3)
    elif isinstance(stage, RefinedForest):
        for plane, x, y in stage.trees.reshape(-1, 3).tolist():
            size = int(stage.block_sizes[plane])
            yield _Footprint(size, x, y, 3 * size)
