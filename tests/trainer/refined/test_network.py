import numpy as np
import pytest

from headpose_edge.model.format import load_model
from headpose_edge.model.refined import FACE_OUTPUTS, OUTPUT_ONE
from headpose_trainer.refined.network import Layer, Network, Shape
from headpose_trainer.refined.optimiser import _orthogonalise
from headpose_trainer.refined.quantise import dequantise, quantise

SHAPE = Shape(
    20, 100, 4, 5, {1: 2, 3: 1}, (Layer(window=3, stride=2, width=32), Layer(window=2, width=64))
)


def outputs(network, patches):
    return network.forward(patches)[0][-1][:, 0]


def small_network(random):
    network = Network.initialise(SHAPE, 8, random)
    for parameter in network.parameters:
        parameter += 0.05 * random.standard_normal(parameter.shape, np.float32)
    return network, random.integers(0, 256, (6, 20, 20), np.uint8)


def test_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    network, patches = small_network(random)
    slopes = random.standard_normal((6, 8), np.float32)
    gradients = network.backward(*network.forward(patches), slopes)
    for parameter, gradient in zip(network.parameters, gradients, strict=True):
        step, losses = 0.02 * gradient / np.square(gradient).sum(), []
        for move in (step, -2 * step, step):
            parameter += move
            losses.append((outputs(network, patches) * slopes).sum())
        assert losses[0] - losses[1] == pytest.approx(0.04, rel=0.03)


def test_the_integer_stage_gives_the_networks_outputs():
    network, patches = small_network(np.random.default_rng(1))
    expected = outputs(network, patches)
    scores = quantise(network, FACE_OUTPUTS, patches).scores(patches) / OUTPUT_ONE
    assert np.abs(scores - expected).max() < 0.03 * np.abs(expected).max()


def test_a_stage_turns_back_into_the_same_function():
    stage = load_model().pose
    patches = np.random.default_rng(2).integers(0, 256, (4, stage.side, stage.side), np.uint8)
    expected = stage.scores(patches) / OUTPUT_ONE
    assert np.abs(outputs(dequantise(stage), patches) - expected).mean() < 0.02  # of about 1


def test_muon_evens_out_singular_values():
    random = np.random.default_rng(3)
    matrix = random.standard_normal((90, 30), np.float32) * np.geomspace(1, 15, 30, dtype="f4")
    for each in (matrix, matrix.T):
        assert np.linalg.svd(_orthogonalise(each))[1] == pytest.approx(1, abs=0.35)
