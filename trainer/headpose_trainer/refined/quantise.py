"""From a trained network to integer tables, and back again for further training.

ReLU passes any positive scale through, so each layer may have its own, undone by the next.
"""

from math import ceil, floor, log2, sqrt

import numpy as np

from headpose_edge.kernels.constants import FULL_WEIGHT, LANES
from headpose_edge.model.refined import OUTPUT_ONE, RefinedForest

from .network import Network

# Eight times the largest values seen still fit their 32-bit sums and 16-bit cells.
_LARGEST_SUM = 2**28
_LARGEST_CELL = 2**12
_USUAL_LEAF = 0.02


def quantise(network: Network, outputs: tuple[str, ...], patches: np.ndarray) -> RefinedForest:
    """`patches` are typical inputs, which show how large each layer's sums get."""
    leaves, cell_biases, *head = (p.astype(np.float64) for p in network.parameters)
    peaks = np.abs(leaves).max(axis=1)
    worst_cells = FULL_WEIGHT * peaks.sum(axis=0) + np.abs(cell_biases).max(axis=0)
    leaf_scales = np.minimum(127 / (peaks.max(axis=0) + 1e-9), 30000 / (worst_cells + 1e-9))
    inputs = network.forward(patches)[1][1:]
    scales = leaf_scales
    layers, all_weights, all_biases = [], [], []
    for index, (window, stride) in enumerate(network.windows):
        weights, biases = head[2 * index : 2 * index + 2]
        sums = inputs[index] @ weights + biases
        weights = weights / np.tile(scales, window * window)[:, None]
        scale = min(_LARGEST_SUM / (np.abs(sums).max() + 1), 32767 / (np.abs(weights).max() + 1e-9))
        if index == len(network.windows) - 1:
            shift = min(floor(log2(scale / OUTPUT_ONE)), 30)
            scale = OUTPUT_ONE * 2**shift
            weights = np.pad(weights, ((0, 0), (0, LANES - len(outputs))))
            biases = np.pad(biases, (0, LANES - len(outputs)))
        else:
            shift = max(ceil(log2(scale * max(sums.max(), 1e-3) / _LARGEST_CELL)), 0)
        layers.append((window, stride, len(biases), shift))
        blocks = (weights * scale).reshape(-1, 2, len(biases) // LANES, LANES)
        all_weights.append(blocks.transpose(2, 0, 3, 1).ravel())
        all_biases.append(biases * scale + 2**shift // 2)  # so that the shift rounds
        scales = np.full(len(biases), scale / 2**shift)
    grid = len(network.trees)
    return RefinedForest(
        network.side,
        network.reach_percent,
        network.block_sizes,
        network.trees,
        np.rint(leaves * leaf_scales).astype(np.int8),
        np.rint(cell_biases * leaf_scales).astype(np.int16).reshape(grid, grid, LANES),
        np.array(layers, np.int32),
        np.rint(np.concatenate(all_weights)).astype(np.int16),
        np.rint(np.concatenate(all_biases)).astype(np.int32),
        outputs,
    )


def dequantise(stage: RefinedForest) -> Network:
    """The same function in floats, with each layer's weights at the size that training expects."""
    scales = (stage.leaves.std(axis=(0, 1)) + 1e-3) / _USUAL_LEAF
    parameters = [stage.leaves / scales, stage.cell_biases.reshape(-1, LANES) / scales]
    all_weights, all_biases = stage.weights, stage.biases
    for index, (window, _, width, shift) in enumerate(stage.layers.tolist()):
        inputs = window * window * len(scales)
        blocks, all_weights = np.split(all_weights, [inputs * width])
        biases, all_biases = np.split(all_biases, [width])
        weights = blocks.reshape(width // LANES, -1, LANES, 2).transpose(1, 3, 0, 2)
        weights = weights.reshape(inputs, width) * np.tile(scales, window * window)[:, None]
        biases = biases - 2**shift // 2
        if index == len(stage.layers) - 1:
            scale = OUTPUT_ONE * 2**shift
            weights, biases = weights[:, : len(stage.outputs)], biases[: len(stage.outputs)]
        else:
            scale = (weights.std() + 1e-9) / sqrt(2 / inputs)
        parameters += [weights / scale, biases / scale]
        scales = np.full(width, scale / 2**shift)
    return Network(
        stage.side,
        stage.reach_percent,
        stage.block_sizes,
        stage.trees,
        [(window, stride) for window, stride, _, _ in stage.layers.tolist()],
        [np.ascontiguousarray(parameter, np.float32) for parameter in parameters],
    )
