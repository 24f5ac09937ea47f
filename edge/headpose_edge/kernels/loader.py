"""The one way to the edge's kernels: `kernels.NAME(...)`.

They come from a build that suits this source and this processor, which is made if there is none.
Where that cannot be done, numba's JIT compiles the same functions.
"""

import os
import sys
import threading
from collections.abc import Callable

import numpy as np

from . import builds

Kernel = Callable[..., np.ndarray]


class Kernels:
    """Each exported kernel as an attribute. They are loaded when the first is needed."""

    def __init__(self) -> None:
        self.built = False
        self.origin = ""  # for people: where the build is, or why the JIT runs
        self._find: Callable[[str], Kernel] | None = None
        self._loading = threading.Lock()

    def load(self) -> None:
        with self._loading:
            if self._find is None:
                try:
                    library = _open_build()
                    self._find, self.built = library.find, True
                    self.origin = f"built ahead of time, in {library.path}"
                except builds.BuildError as error:
                    self._find = _compile_just_in_time().__getitem__
                    self.origin = f"compiled by numba's JIT, because {error}"

    def __getattr__(self, name: str) -> Kernel:
        if not name.startswith("_"):  # tools that inspect a module must not start a compiler
            self.load()
            assert self._find
            try:
                return vars(self).setdefault(name, self._find(name))
            except KeyError:
                pass
        raise AttributeError(f"there is no kernel named {name}")


def _open_build() -> builds.Library:
    if os.environ.get("HEADPOSE_JIT"):
        raise builds.BuildError("HEADPOSE_JIT is set")
    if not (library := builds.find()):
        _build()
        library = builds.find()
    if not library:
        raise builds.BuildError("the build was made for another processor")
    return library


def _build() -> None:
    """In a process of its own, which takes numba and LLVM with it when it ends."""
    import subprocess

    command = [sys.executable, "-P", "-m", __package__, "--unless-failed"]
    try:
        done = subprocess.run(
            command,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.DEVNULL,
            # It says that it is building, which is for a person or the journal, not for a pipe.
            stdout=2 if os.isatty(2) or "JOURNAL_STREAM" in os.environ else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
        )
    except OSError as error:
        raise builds.BuildError(f"the build could not start: {error}") from error
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        raise builds.BuildError(lines[-1] if lines else "the build was killed")


def _compile_just_in_time() -> dict[str, Kernel]:
    from .jit import kernel, list_exports

    return {name: kernel(*arguments)(function) for name, (function, arguments) in list_exports()}


kernels = Kernels()
