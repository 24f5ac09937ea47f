"""Stages of a few kilobytes with random tables, and their plain twins."""

from dataclasses import replace

import numpy as np

from headpose_edge.model.cascade import Cascade
from headpose_edge.model.format import Model
from headpose_edge.model.refined import EYE_OUTPUTS, RefinedForest

SIZES = np.array([1, 2, 5], np.int32)
CLOCKWISE = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


def random_trees(random, side, *shape):
    planes = random.integers(len(SIZES), size=shape)
    x, y = random.integers(side - 3 * SIZES[planes] + 1, size=(2, *shape))
    return np.stack([planes, x, y], axis=-1).astype(np.uint8)


def random_cascade(random):
    votes = random.integers(-100, 100, (8, 256), np.int8)
    floors = np.array([-20, 60], np.int32)
    return Cascade(18, 105, SIZES, random_trees(random, 18, 8), votes, floors)


def random_refined(random, grid=3, per_cell=2, layers=((2, 1, 32, 8), (2, 1, 32, 9)), kind=np.int8):
    depths = [32, *(width for _, _, width, _ in layers)]
    n_weights = sum(w * w * d * width for (w, _, width, _), d in zip(layers, depths, strict=False))
    return RefinedForest(
        side=20,
        reach_percent=100,
        block_sizes=SIZES,
        trees=random_trees(random, 20, grid, grid, per_cell),
        leaves=random.integers(-127, 128, (per_cell, 256, 32), np.int8),
        cell_biases=random.integers(-300, 300, (grid, grid, 32), np.int16),
        cell_shift=5,
        layers=np.array(layers, np.int32),
        weights=random.integers(-128, 128, n_weights, kind),
        biases=random.integers(-9000, 9000, sum(depths[1:]), np.int32),
        gains=random.integers(1, 4, sum(depths), np.int32),
    )


def random_model(seed=0):
    random = np.random.default_rng(seed)
    aligner = random_refined(random, grid=1, per_cell=1, layers=((1, 1, 32, 8),))
    provenance = {"pose": {"method": "random"}}
    eyes = replace(aligner, outputs=EYE_OUTPUTS)
    return Model(random_cascade(random), aligner, random_refined(random), provenance, eyes)


def plain_code_and_contrast(picture, size, x, y):
    blocks = picture[y : y + 3 * size, x : x + 3 * size].astype(int)
    sums = blocks.reshape(3, size, 3, size).sum(axis=(1, 3))
    bits = "".join("1" if sums[spot] >= sums[1, 1] else "0" for spot in CLOCKWISE)
    return int(bits, 2), int(np.abs(sums - sums[1, 1]).sum())


def plain_scan(cascade, picture):
    hits = []
    for top in range(0, picture.shape[0] - cascade.side + 1, 2):
        for left in range(0, picture.shape[1] - cascade.side + 1, 2):
            votes = [
                table[plain_code_and_contrast(picture, SIZES[plane], left + x, top + y)[0]]
                for table, (plane, x, y) in zip(cascade.votes, cascade.trees.tolist(), strict=True)
            ]
            margins = np.cumsum(votes)[3::4] - cascade.floors
            if margins.min() >= 0:
                hits.append([left, top, margins[-1]])
    return hits


def plain_scores(stage, patch):
    """As docs/model-format.md describes it."""
    planes, gains = [], []
    for size in stage.block_sizes.tolist():
        span = stage.side - 3 * size + 1
        spots = np.ndindex(span, span)
        plane = {(x, y): plain_code_and_contrast(patch, size, x, y) for y, x in spots}
        mean = sum(contrast for _, contrast in plane.values()) // span**2 + 4 * size * size
        planes.append(plane)
        gains.append(6 * 4096 // mean)
    cells = stage.cell_biases.astype(int)
    for row, column, tree in np.ndindex(stage.trees.shape[:3]):
        plane, x, y = stage.trees[row, column, tree].tolist()
        code, contrast = planes[plane][x, y]
        gain = gains[plane]
        weight = (min(contrast, 15 * 4096 // max(gain, 1)) * gain + 2048) // 4096
        cells[row, column] += weight * stage.leaves[tree, code].astype(int)
    weights, biases = stage.weights.astype(int), stage.biases.astype(int)
    gain, gains = np.split(stage.gains, [32])
    cells, together = cells * gain >> stage.cell_shift, 4 // stage.weights.itemsize
    for window, stride, width, shift in stage.layers.tolist():
        cells = cells.clip(0, np.iinfo(stage.weights.dtype).max)
        blocks, weights = np.split(weights, [window * window * cells.shape[2] * width])
        blocks = blocks.reshape(width // 32, -1, 32, together)
        matrix = blocks.transpose(1, 3, 0, 2).reshape(-1, width)
        (bias, biases), (gain, gains) = np.split(biases, [width]), np.split(gains, [width])
        starts = range(0, len(cells) - window + 1, stride)
        windows = [[cells[y : y + window, x : x + window].ravel() for x in starts] for y in starts]
        cells = (np.array(windows) @ matrix + bias) * gain >> shift
    return cells[0, 0, : len(stage.outputs)].tolist()
