"""The one way to the edge's kernels: `kernels.NAME(...)`."""

import threading
from collections.abc import Callable

import numpy as np

_LOADING = threading.Lock()


class _Kernels:
    """Each exported kernel as an attribute. They are all loaded when the first is needed."""

    def load(self) -> None:
        with _LOADING:
            if not vars(self):
                from . import bprl, features, mblbp, reading, refined, sampling, search, trees  # noqa: F401
                from .jit import EXPORTS, kernel

                for name, (function, arguments) in EXPORTS.items():
                    setattr(self, name, kernel(*arguments)(function))

    def __getattr__(self, name: str) -> Callable[..., np.ndarray]:
        self.load()
        return object.__getattribute__(self, name)


kernels = _Kernels()
