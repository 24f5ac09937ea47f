"""Training a refined forest: leaves and head together, on fresh patches at every step."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from headpose_edge.kernels.constants import Output
from headpose_edge.model.refined import OUTPUT_UNITS

from .network import Network
from .optimiser import Optimiser, Rates
from .synthesis.sampler import Batch, Mixture, Sampler

TRUSTED_DEGREES = 10  # the trust output is the log odds that the facing is this near the label

# A step's shards are fixed in number, so that the model does not depend on the count of cores.
_SHARDS = 4
_SHARD_SIZE = 64
STEP_SAMPLES = _SHARDS * _SHARD_SIZE
_WARM_UP_STEPS = 60


@dataclass(frozen=True)
class Goal:
    """How much each output matters, in the order of the outputs."""

    weights: tuple[float, ...]
    rates: Rates


class Training:
    """A network and its progress through `steps` steps."""

    def __init__(self, network: Network, goal: Goal, steps: int, seed: int) -> None:
        self.network, self.steps, self.done = network, steps, 0
        self._goal, self._seed = goal, seed
        self._optimiser = Optimiser(network.parameters, goal.rates)

    def state(self) -> list[np.ndarray]:
        """All that changes as training goes on."""
        return [np.array(self.done), *self.network.parameters, *self._optimiser.moments]

    def restore(self, state: list[np.ndarray]) -> None:
        self.done = int(state[0])
        for array, stored in zip(self.state()[1:], state[1:], strict=True):
            array[...] = stored

    def advance(self, sampler: Sampler | Mixture, until: int) -> Iterator[float]:
        """Train up to step `until`, yielding each step's mean facing error in degrees."""
        workers = min(_SHARDS, os.cpu_count() or 1)
        with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
            while self.done < until:
                shards = pool.map(partial(self._learn_shard, sampler), range(_SHARDS))
                gradients, errors = zip(*shards, strict=True)
                for total, *others in zip(*gradients, strict=True):
                    for other in others:
                        total += other
                self.done += 1
                pace = min(self.done / _WARM_UP_STEPS, 1.002 - self.done / self.steps)
                self._optimiser.step(gradients[0], self.done, pace)
                yield float(np.mean(errors))

    def _learn_shard(
        self, sampler: Sampler | Mixture, shard: int
    ) -> tuple[list[np.ndarray], float]:
        batch = sampler.draw(_SHARD_SIZE, np.random.default_rng([self._seed, self.done, shard]))
        activations, inputs = self.network.forward(batch.patches)
        slopes, error = _loss_slopes(activations[-1][:, 0], batch)
        slopes *= np.array(self._goal.weights, np.float32)
        return self.network.backward(activations, inputs, slopes), error


def _loss_slopes(outputs: np.ndarray, batch: Batch) -> tuple[np.ndarray, float]:
    """Huber's loss on the geometry of faces, and logistic loss on the face and trust outputs."""
    is_face = ~np.isnan(batch.targets[:, 0])
    misses = np.nan_to_num(outputs[:, : Output.FACE] - batch.targets / OUTPUT_UNITS[: Output.FACE])
    facing_errors = np.linalg.norm(misses[:, : Output.LEAN] * OUTPUT_UNITS[: Output.LEAN], axis=1)
    chances = expit(outputs[:, Output.FACE :] * OUTPUT_UNITS[Output.FACE :])
    slopes = np.empty_like(outputs)
    slopes[:, : Output.FACE] = (misses / 0.05).clip(-1, 1) * (is_face * batch.certainties)[:, None]
    # Labels short of 0 and 1 keep the face score from growing without end.
    slopes[:, Output.FACE] = chances[:, 0] - np.where(is_face, 0.9995, 0.0005)
    slopes[:, Output.TRUST] = (chances[:, 1] - (facing_errors < TRUSTED_DEGREES)) * is_face
    return slopes, float(facing_errors.sum() / max(is_face.sum(), 1))
