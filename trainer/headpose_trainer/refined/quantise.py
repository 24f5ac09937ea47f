"""From a trained network to integer tables, and back again for further training.

ReLU passes any positive scale through, so each layer may have its own, undone by the next.
"""

from math import floor, log2, sqrt

import numpy as np

from headpose_edge.kernels.constants import FULL_WEIGHT, LANES
from headpose_edge.model.refined import OUTPUT_ONE, RefinedForest

from .network import Network

_MOST = 127  # of a weight, and of a layer's input
_GROUP = 4  # weights that lie together
_LARGEST_SUM, _LARGEST_GAIN = 2**20, 2**12
_LARGEST_PRODUCT = 2**28  # of a sum and its gain; eight times as much still fits 32 bits
_CLIPPED = 1e-4  # the share of a unit's values that may pass its range, which keeps the rest finer
_HEADROOM = 1.3
_DAMPING = 0.01
_USUAL_LEAF = 0.02


def quantise(network: Network, outputs: tuple[str, ...], patches: np.ndarray) -> RefinedForest:
    """`patches` are typical inputs, faces and others, which show how large each unit's sums get."""
    leaves, cell_biases, *head = network.parameters
    activations, (_, *inputs) = network.forward(patches)
    peaks = np.abs(leaves).max(axis=1)
    worst_cells = FULL_WEIGHT * peaks.sum(axis=0) + np.abs(cell_biases).max(axis=0)
    leaf_scales = np.minimum(_MOST / (peaks.max(axis=0) + 1e-9), 30000 / (worst_cells + 1e-9))
    cell_gains, cell_shift = _choose_gains(_input_scales(activations[0]) / leaf_scales, 2**15)
    cell_biases = cell_biases * leaf_scales + 2**cell_shift // 2 / cell_gains
    scales = [leaf_scales * cell_gains / 2**cell_shift, *map(_input_scales, activations[1:-1])]
    scales.append(np.full(len(outputs), OUTPUT_ONE))
    layers, tables = [], []
    for index, (window, stride) in enumerate(network.windows):
        before = np.tile(scales[index], window * window).astype(np.float32)
        weights, biases = head[2 * index] / before[:, None], head[2 * index + 1]
        *layer, shift = _quantise_layer(inputs[index] * before, weights, biases, scales[index + 1])
        tables.append(layer)
        layers.append((window, stride, len(layer[1]), shift))
    all_weights, all_biases, all_gains = map(np.concatenate, zip(*tables, strict=True))
    grid = len(network.trees)
    return RefinedForest(
        side=network.side,
        reach_percent=network.reach_percent,
        block_sizes=network.block_sizes,
        trees=network.trees,
        leaves=np.rint(leaves * leaf_scales).astype(np.int8),
        cell_biases=np.rint(cell_biases).astype(np.int16).reshape(grid, grid, LANES),
        cell_shift=cell_shift,
        layers=np.array(layers, np.int32),
        weights=all_weights.astype(np.int8),
        biases=np.rint(all_biases).astype(np.int32),
        gains=np.concatenate([cell_gains, all_gains]).astype(np.int32),
        outputs=outputs,
    )


def _quantise_layer(
    inputs: np.ndarray, weights: np.ndarray, biases: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Weights, biases, gains and a shift, which give each unit's sums at its `wanted` scale."""
    largest = np.abs(inputs @ weights + biases).max(axis=0) + 1e-9
    scales = np.minimum(_MOST / (np.abs(weights).max(axis=0) + 1e-9), _LARGEST_SUM / largest)
    gains, shift = _choose_gains(wanted / scales, largest * scales)
    scales = wanted * 2**shift / gains
    weights = _round_together(weights * scales, inputs)
    biases = biases * scales + 2**shift // 2 / gains  # so that the shift rounds
    spare = (0, -len(biases) % LANES)
    weights = np.pad(weights, ((0, 0), spare))
    blocks = weights.reshape(-1, _GROUP, weights.shape[1] // LANES, LANES).transpose(2, 0, 3, 1)
    return blocks.ravel(), np.pad(biases, spare), np.pad(gains, spare), shift


def _round_together(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Round each input's weights, and let later inputs that vary with it make up for the error.

    This is GPTQ (Frantar et al., 2022).
    """
    products = (inputs.T @ inputs).astype(np.float64)
    products += (_DAMPING * products.diagonal().mean() + 1) * np.eye(len(products))
    shares = np.linalg.cholesky(np.linalg.inv(products))
    rounded, errors = np.empty_like(weights), np.zeros_like(weights)
    for row in range(len(weights)):
        exact = weights[row] - shares[row, :row] @ errors[:row]
        rounded[row] = np.rint(exact).clip(-_MOST, _MOST)
        errors[row] = (exact - rounded[row]) / shares[row, row]
    return rounded


def _input_scales(activations: np.ndarray) -> np.ndarray:
    """For each unit, the scale at which its values fill the range of an input."""
    tops = np.quantile(activations.reshape(-1, activations.shape[-1]), 1 - _CLIPPED, axis=0)
    # A unit that these patches hardly wake may wake for others.
    return _MOST / (_HEADROOM * np.maximum(tops, 0.5 * tops.mean()) + 1e-6)


def _choose_gains(ratios: np.ndarray, largest: np.ndarray | int) -> tuple[np.ndarray, int]:
    """Gains and a shift that scale sums of up to `largest` by at least these ratios."""
    room = min(_LARGEST_PRODUCT / np.max(ratios * largest), _LARGEST_GAIN / ratios.max())
    shift = min(max(floor(log2(room)), 0), 30)
    return np.ceil(ratios * 2**shift), shift


def dequantise(stage: RefinedForest) -> Network:
    """The same function in floats, with each layer's weights at the size that training expects."""
    gains, all_gains = np.split(stage.gains.astype(np.float64), [LANES])
    scales = (stage.leaves.std(axis=(0, 1)) + 1e-3) / _USUAL_LEAF
    rounding = 2**stage.cell_shift // 2 / np.maximum(gains, 1)
    cell_biases = stage.cell_biases.reshape(-1, LANES) - rounding
    parameters = [stage.leaves / scales, cell_biases / scales]
    scales = scales * gains / 2**stage.cell_shift
    all_weights, all_biases, group = stage.weights, stage.biases, 4 // stage.weights.itemsize
    for index, (window, _, width, shift) in enumerate(stage.layers.tolist()):
        inputs = window * window * len(scales)
        blocks, all_weights = np.split(all_weights, [inputs * width])
        biases, all_biases = np.split(all_biases, [width])
        gains, all_gains = np.split(all_gains, [width])
        weights = blocks.reshape(width // LANES, -1, LANES, group).transpose(1, 3, 0, 2)
        weights = weights.reshape(inputs, width) * np.tile(scales, window * window)[:, None] * gains
        biases = biases * gains - 2**shift // 2
        if index == len(stage.layers) - 1:
            weights, biases = weights[:, : len(stage.outputs)], biases[: len(stage.outputs)]
            scales = np.array(OUTPUT_ONE * 2.0**shift)
        else:
            scales = (weights.std(axis=0) + 1e-3 * weights.std() + 1e-9) / sqrt(2 / inputs)
        parameters += [weights / scales, biases / scales]
        scales = scales / 2**shift
    return Network(
        stage.side,
        stage.reach_percent,
        stage.block_sizes,
        stage.trees,
        [(window, stride) for window, stride, _, _ in stage.layers.tolist()],
        [np.ascontiguousarray(parameter, np.float32) for parameter in parameters],
    )
