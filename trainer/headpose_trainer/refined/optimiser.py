"""Steps for a network's parameters: Muon for the hidden layers' weights, Adam for the rest.

Muon (Jordan et al., 2024) gives every direction of a weight matrix's momentum the same size.
"""

from dataclasses import dataclass

import numpy as np
from numba import float32

from headpose_edge.kernels.jit import kernel, reads, writes


@dataclass(frozen=True)
class Rates:
    head: float = 0.01
    leaves: float = 0.001
    others: float = 0.002
    decay: float = 0.02  # of weights toward zero, for each unit of the head's rate

    def scaled(self, share: float) -> "Rates":
        return Rates(self.head * share, self.leaves * share, self.others * share, self.decay)


class Optimiser:
    def __init__(self, parameters: list[np.ndarray], rates: Rates) -> None:
        self._parameters = parameters
        self._rates = rates
        self.moments = [np.zeros((2, parameter.size), np.float32) for parameter in parameters]

    def step(self, gradients: list[np.ndarray], number: int, pace: float) -> None:
        """Take step `number`, counted from 1, at `pace` times the full rates."""
        rates = self._rates
        kept = 1 - pace * rates.head * rates.decay
        hidden = range(2, len(gradients) - 2, 2)
        for index, parameter in enumerate(self._parameters):
            gradient, moments = gradients[index], self.moments[index]
            if index in hidden:
                momentum = moments[0].reshape(parameter.shape)
                momentum *= 0.9
                momentum += gradient
                parameter *= kept
                parameter -= pace * rates.head * _orthogonalise(gradient + 0.9 * momentum)
            else:
                rate = pace * (rates.others if index else rates.leaves)
                rate *= (1 - 0.99**number) ** 0.5 / (1 - 0.9**number)
                _adam(parameter.ravel(), gradient.ravel(), moments, rate, 1.0 if index else kept)


def _orthogonalise(matrix: np.ndarray) -> np.ndarray:
    """Bring all singular values near 1 by Newton-Schulz steps, taken on the small Gram matrix."""
    if matrix.shape[0] < matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    gram = matrix.T @ matrix
    scale = float(np.linalg.norm(gram)) + 1e-20
    gram /= scale
    identity = np.eye(len(gram), dtype=np.float32)
    whitening = identity * scale**-0.5
    for _ in range(4):
        factor = 3.4445 * identity - 4.7750 * gram + 2.0315 * (gram @ gram)
        whitening = whitening @ factor
        gram = factor @ gram @ factor
    return matrix @ whitening


@kernel(writes(float32), reads(float32), writes(float32, 2), float32, float32)
def _adam(
    parameter: np.ndarray, gradient: np.ndarray, moments: np.ndarray, rate: float, kept: float
) -> None:
    means, squares = moments[0], moments[1]
    for i in range(len(parameter)):
        slope = gradient[i] + float32(1e-12)  # keeps unused leaves clear of slow subnormal numbers
        means[i] += float32(0.1) * (slope - means[i])
        squares[i] += float32(0.01) * (slope * slope - squares[i])
        parameter[i] = parameter[i] * kept - rate * means[i] / (np.sqrt(squares[i]) + float32(1e-6))
