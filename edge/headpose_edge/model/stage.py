"""What every stage of a model has in common."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ..errors import ModelError

_CACHE_LINE = 64


@dataclass(frozen=True, eq=False)
class Stage:
    """Integer tables. Each field is stored in the model file, and is an int or an integer array.

    Kernels check no bounds, so `__post_init__` checks every index and coordinate.
    """

    kind: ClassVar[str]

    def describe(self) -> str:
        """The stage's shape in one line, for people."""
        raise NotImplementedError


class Verdict(NamedTuple):
    """The centres of the winning classes, in degrees; None when unlearned or undecided."""

    yaw: float | None
    pitch: float | None
    confidence: float


@dataclass(frozen=True, eq=False)
class ClassStage(Stage):
    """A pose stage that knows classes rather than angles."""

    side: int  # of the square grey patch that it reads, which covers the face box
    yaw_centres: np.ndarray  # int16 tenths of a degree, rising

    def classify(self, patch: np.ndarray) -> Verdict:
        raise NotImplementedError


def aligned(table: np.ndarray) -> np.ndarray:
    """A read-only copy that starts a cache line. A vector load that straddles two costs double."""
    spare = np.empty(table.nbytes + _CACHE_LINE, np.uint8)
    copy = spare[-spare.ctypes.data % _CACHE_LINE :][: table.nbytes].view(table.dtype)
    copy[:] = table.ravel()
    copy.flags.writeable = False
    return copy.reshape(table.shape)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ModelError(problem)


def require_number(name: str, value: object, low: int, high: int) -> None:
    require(type(value) is int and low <= value <= high, f"{name} must be from {low} to {high}")


def require_table(name: str, table: object, dtype: type, *shape: int | None) -> None:
    """None in `shape` stands for any length."""
    require(
        isinstance(table, np.ndarray)
        and table.dtype == dtype
        and table.flags.c_contiguous
        and table.ndim == len(shape)
        and all(want in (None, got) for want, got in zip(shape, table.shape, strict=True)),
        f"{name} has the wrong type or shape",
    )


def require_range(name: str, values: np.ndarray, low: int, high: int) -> None:
    require(
        values.size == 0 or (low <= int(values.min()) and int(values.max()) <= high),
        f"{name} must be from {low} to {high}",
    )
