"""Compiling kernels, with a cache whose faults never stop a start.

numba's cache misses changes in other files, so a kernel calls only helpers in its own file, and
the vector operations of `lanes.py`.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Kernel = Callable[..., Any]

EXPORTS: dict[str, tuple[Kernel, tuple[types.Type, ...]]] = {}

helper = numba.njit(inline="always", error_model="numpy")


class _LeanCache(FunctionCache):
    """numba sets up its whole compiler to load cached code: a third of a start, and 20 MB."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def reads(dtype: types.Type, dimensions: int = 1) -> types.Array:
    """The type of a C-ordered array that a kernel only reads."""
    return types.Array(dtype, dimensions, "C", readonly=True)


def writes(dtype: types.Type, dimensions: int = 1) -> types.Array:
    """The type of a C-ordered array that a kernel writes."""
    return types.Array(dtype, dimensions, "C")


def export(*arguments: types.Type) -> Callable[[Kernel], Kernel]:
    """Declare one of the edge's kernels, which is then called as `loader.kernels.NAME`."""

    def declare(function: Kernel) -> Kernel:
        EXPORTS[function.__name__] = function, arguments
        return function

    return declare


def kernel(*arguments: types.Type, **options: Any) -> Callable[[Kernel], Kernel]:
    """Compile at import for exactly these argument types, so no frame waits for the compiler."""
    options = {"nogil": True, "error_model": "numpy", **options}

    def decorate(function: Kernel) -> Kernel:
        # An unwritable or damaged cache raises nearly anything. A real fault in the kernel is
        # raised again by the last attempt, which has no cache.
        for discard_cache in (False, True):
            with suppress(Exception):
                dispatcher = numba.njit(cache=True, **options)(function)
                if discard_cache:
                    dispatcher.recompile()
                else:
                    dispatcher._cache = _LeanCache(function)
                for code in _cached_code(dispatcher):
                    seal = code.with_suffix(".crc")
                    if not seal.exists() or seal.read_bytes() != _checksum(code):
                        code.unlink()  # numba would run it unchecked, and crash at every start
                dispatcher.compile(arguments)
                if dispatcher.stats.cache_misses:
                    for code in _cached_code(dispatcher):
                        code.with_suffix(".crc").write_bytes(_checksum(code))
                dispatcher.disable_compile()
                return dispatcher
        return numba.njit([arguments], **options)(function)

    return decorate


def _cached_code(dispatcher: Any) -> list[Path]:
    function = dispatcher.py_func
    name = f"{Path(function.__code__.co_filename).stem}.{function.__qualname__}"
    return list(Path(dispatcher.stats.cache_path).glob(f"{name}-*.nbc"))


def _checksum(file: Path) -> bytes:
    return zlib.crc32(file.read_bytes()).to_bytes(4)
