"""Training a refined forest: leaves and head together, on fresh patches at every step."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from ..workers import count_cores
from .losses import Loss
from .network import Network
from .optimiser import Optimiser, Rates
from .synthesis.sampler import Draws

# A step's shards are fixed in number, so that the model does not depend on the count of cores.
_SHARDS = 4
_SHARD_SIZE = 64
STEP_SAMPLES = _SHARDS * _SHARD_SIZE
_WARM_UP_STEPS = 60


class Training:
    """A network and its progress through `steps` steps."""

    def __init__(self, network: Network, loss: Loss, rates: Rates, steps: int, seed: int) -> None:
        self.network, self.steps, self.done = network, steps, 0
        self._loss, self._seed = loss, seed
        self._optimiser = Optimiser(network.parameters, rates)

    def state(self) -> list[np.ndarray]:
        """All that changes as training goes on."""
        return [np.array(self.done), *self.network.parameters, *self._optimiser.moments]

    def restore(self, state: list[np.ndarray]) -> None:
        self.done = int(state[0])
        for array, stored in zip(self.state()[1:], state[1:], strict=True):
            array[...] = stored

    def advance(self, sampler: Draws, until: int) -> Iterator[float]:
        """Train up to step `until`, yielding each step's mean error."""
        workers = min(_SHARDS, count_cores())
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

    def _learn_shard(self, sampler: Draws, shard: int) -> tuple[list[np.ndarray], float]:
        batch = sampler.draw(_SHARD_SIZE, np.random.default_rng([self._seed, self.done, shard]))
        activations, inputs = self.network.forward(batch.patches)
        slopes, error = self._loss.slopes(activations[-1][:, 0], batch)
        return self.network.backward(activations, inputs, slopes), error
