"""What each refined forest is asked to learn, as slopes at its outputs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit

from headpose_edge.kernels.constants import Output
from headpose_edge.model.refined import EYE_OUTPUTS, EYE_UNIT, FACE_OUTPUTS, OUTPUT_UNITS

from .synthesis.sampler import Batch

TRUSTED_DEGREES = 10  # the trust output is the log odds that the facing is this near the label
_HUBER = 0.04  # output units
_SMOOTHING = 0.0002  # labels short of 0 and 1 keep log odds from growing without end


@dataclass(frozen=True)
class FaceLoss:
    """Huber's loss on the geometry of faces, and logistic loss on the face and trust outputs."""

    outputs: ClassVar[tuple[str, ...]] = FACE_OUTPUTS

    facing: float
    lean: float
    shift: float
    growth: float
    face: float
    trust: float

    def slopes(self, outputs: np.ndarray, batch: Batch) -> tuple[np.ndarray, float]:
        """Also gives the mean error of the facing, in degrees."""
        geometry, facing = slice(Output.FACE), slice(Output.LEAN)
        is_face = ~np.isnan(batch.targets[:, 0])
        misses = np.nan_to_num(outputs[:, geometry] - batch.targets / OUTPUT_UNITS[geometry])
        errors = np.linalg.norm(misses[:, facing] * OUTPUT_UNITS[facing], axis=1)
        slopes = expit(outputs * OUTPUT_UNITS).astype(np.float32)
        slopes[:, geometry] = (misses / _HUBER).clip(-1, 1) * batch.certainties[:, None]
        slopes[:, Output.FACE] -= np.where(is_face, 1 - _SMOOTHING, _SMOOTHING)
        slopes[:, Output.TRUST] = (slopes[:, Output.TRUST] - (errors < TRUSTED_DEGREES)) * is_face
        slopes *= [getattr(self, name.partition("_")[0]) for name in self.outputs]
        return slopes, float(errors.sum() / max(is_face.sum(), 1))


@dataclass(frozen=True)
class EyeLoss:
    """Logistic loss on whether an eye is hidden, and if it is not, on whether it is shut."""

    outputs: ClassVar[tuple[str, ...]] = EYE_OUTPUTS

    def slopes(self, outputs: np.ndarray, batch: Batch) -> tuple[np.ndarray, float]:
        """Also gives the mean error of the closure."""
        closures, hidden = batch.targets[:, 0], np.isnan(batch.targets[:, 0])
        closed_odds, hidden_odds = outputs.T * EYE_UNIT
        misses = np.nan_to_num(expit(closed_odds) - closures.clip(0.002, 0.998))
        slopes = np.column_stack([misses, 0.5 * (expit(hidden_odds) - hidden.clip(0.002, 0.998))])
        return slopes.astype(np.float32), float(np.abs(misses).mean())


Loss = FaceLoss | EyeLoss
