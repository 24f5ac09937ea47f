"""Training the detector: boosting, with fresh false faces each time the cascade has grown."""

from collections.abc import Iterator

import numpy as np
from numba import float32, int64, uint8

from headpose_edge.kernels.constants import GROUP, MARGIN
from headpose_edge.kernels.jit import kernel, reads
from headpose_edge.model.cascade import Cascade
from headpose_edge.model.features import code_planes
from headpose_edge.vision.sampling import as_raster, shrink

from .synthesis.sampler import Jitter, Sampler
from .synthesis.scenes import Scenes

SIDE = 22
REACH_PERCENT = 105
JITTER = Jitter(shift=0.03, growth=0.07, lean=14)
ROUND_ENDS = (4, 12, 24, 48, 96, 160, 256, 368)  # counts of trees

_BLOCK_SIZES = np.array([1, 2, 3], np.int32)
_ALL_TREES = np.array(
    [
        (plane, x, y)
        for plane, size in enumerate(_BLOCK_SIZES)
        for y, x in np.ndindex(SIDE - 3 * size + 1, SIDE - 3 * size + 1)
    ],
    np.uint8,
)
_VOTE_SCALE = 100
_CANDIDATES = 400
_MOST_FROM_A_LEVEL = 8
_MOST_SCENES_FOR_A_PATCH = 0.4

# Each face meets several windows, so losing this share of the single windows loses few faces.
_LOST_IN_A_ROUND = (0.055, 0.05, 0.045, 0.04, 0.035, 0.025, 0.02, 0.015)


def grow_cascade(faces: Sampler, scenes: Scenes, count: int, seed: int) -> Iterator[Cascade]:
    """Yield the cascade after each round, learned from `count` faces and as many other windows."""
    random = np.random.default_rng(seed)
    trees: list[int] = []
    votes: list[np.ndarray] = []
    floors: list[int] = []
    cascade = _pass_all()
    for end, lost in zip(ROUND_ENDS, _LOST_IN_A_ROUND, strict=True):
        start = len(trees)
        positives = _codes(faces.draw(count, random).patches)
        negatives = _codes(_false_windows(cascade, scenes, count, random))
        positives, positive_scores = _survivors(positives, trees, votes, floors)
        negative_scores = _survivors(negatives, trees, votes, [])[1]
        while len(trees) < end:
            tree, vote = _best_tree(positives, positive_scores, negatives, negative_scores, random)
            trees.append(tree)
            votes.append(vote)
            positive_scores += vote[positives[tree]]
            negative_scores += vote[negatives[tree]]
        # The floors come from faces that the trees have not seen.
        fresh, scores = _survivors(
            _codes(faces.draw(count // 2, random).patches), trees[:start], votes, floors
        )
        for first in range(start, end, GROUP):
            scores += sum(
                votes[i][fresh[trees[i]]].astype(np.int32) for i in range(first, first + GROUP)
            )
            alive = scores > -(2**29)
            floors.append(int(np.quantile(scores[alive], lost * GROUP / (end - start))))
            scores[scores < floors[-1]] = -(2**30)
        cascade = Cascade(
            SIDE,
            REACH_PERCENT,
            _BLOCK_SIZES,
            _ALL_TREES[trees],
            np.array(votes),
            np.array(floors, np.int32),
        )
        yield cascade


def _pass_all() -> Cascade:
    votes, floors = np.zeros((GROUP, 256), np.int8), np.zeros(1, np.int32)
    return Cascade(SIDE, REACH_PERCENT, _BLOCK_SIZES, _ALL_TREES[:GROUP], votes, floors)


def _codes(patches: np.ndarray) -> np.ndarray:
    """Every possible tree's code for every patch, shape (trees, patches)."""
    planes = code_planes(patches.reshape(-1, SIDE), _BLOCK_SIZES)
    plane, x, y = _ALL_TREES.T
    return np.ascontiguousarray(planes.reshape(-1, len(patches), SIDE, SIDE)[plane, :, y, x])


def _survivors(
    codes: np.ndarray, trees: list[int], votes: list[np.ndarray], floors: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The codes and scores of the patches that keep above the floors."""
    scores, alive = np.zeros(codes.shape[1], np.int32), np.ones(codes.shape[1], bool)
    for index, tree in enumerate(trees):
        scores += votes[index][codes[tree]]
        if floors and index % GROUP == GROUP - 1:
            alive &= scores >= floors[index // GROUP]
    return codes.compress(alive, axis=1), scores[alive]


def _false_windows(
    cascade: Cascade, scenes: Scenes, count: int, random: np.random.Generator
) -> np.ndarray:
    found, total = [np.zeros((1, SIDE, SIDE), np.uint8)], 0
    for _ in range(int(count * _MOST_SCENES_FOR_A_PATCH)):
        scene = scenes.draw(random)
        raster = as_raster(scene.pixels)
        for step in random.uniform(1.1, 1.7) * 1.5 ** np.arange(4):
            level = shrink(raster, step, MARGIN)
            corners = cascade.scan(level)[:, :2]
            centres = (corners + SIDE / 2 - MARGIN) * step
            places = np.column_stack(
                [centres, np.tile((step * cascade.face_pixels, 0), (len(centres), 1))]
            )
            corners = corners[scene.is_faceless(places)]
            if len(corners):
                x, y = corners[random.permutation(len(corners))[:_MOST_FROM_A_LEVEL]].T
                found.append(np.lib.stride_tricks.sliding_window_view(level, (SIDE, SIDE))[y, x])
                total += len(x)
        if total >= count:
            break
    return np.concatenate(found)


def _best_tree(
    positives: np.ndarray,
    positive_scores: np.ndarray,
    negatives: np.ndarray,
    negative_scores: np.ndarray,
    random: np.random.Generator,
) -> tuple[int, np.ndarray]:
    """One Newton step on the logistic loss, which hopeless patches cannot take over."""
    candidates = random.choice(len(_ALL_TREES), _CANDIDATES, replace=False)
    middle = (np.median(positive_scores) + np.median(negative_scores)) / 2
    sums = []
    for codes, margins in (
        (positives, positive_scores - middle),
        (negatives, middle - negative_scores),
    ):
        doubts = (0.5 - 0.5 * np.tanh(margins / _VOTE_SCALE)).astype(np.float32)
        sums.append(_histograms(codes, candidates, doubts / doubts.sum()))
    slopes, curvatures = sums[0] - sums[1], sums[0] + sums[1] + 1e-3
    best = int((slopes**2 / curvatures).sum(axis=1).argmax())
    return int(candidates[best]), np.rint(_VOTE_SCALE * slopes[best] / curvatures[best]).astype(
        np.int8
    )


@kernel(reads(uint8, 2), reads(int64), reads(float32))
def _histograms(codes: np.ndarray, candidates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(candidates), 256), np.float32)
    for row, tree in enumerate(candidates):
        for patch in range(len(weights)):
            sums[row, codes[tree, patch]] += weights[patch]
    return sums
