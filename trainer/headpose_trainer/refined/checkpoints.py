"""Saved progress, so that an interrupted training run goes on where it stopped."""

import hashlib
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from headpose_edge.system.atomic import write_atomically


class Checkpoint:
    """A list of arrays, under a name that changes with the photos and the plan.

    A change to the training code does not change it, so delete the checkpoints then.
    """

    def __init__(self, folder: Path | None, name: str, *inputs: object) -> None:
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
        self._path = folder / f"{name}-{key}.npz" if folder else None

    def load(self) -> list[np.ndarray] | None:
        if self._path is None or not self._path.exists():
            return None
        with np.load(self._path) as stored:
            return list(stored.values())

    def save(self, arrays: Sequence[np.ndarray | int]) -> None:
        if self._path is not None:
            data = io.BytesIO()
            np.savez(data, *arrays)
            self._path.parent.mkdir(exist_ok=True)
            write_atomically(self._path, data.getvalue())
