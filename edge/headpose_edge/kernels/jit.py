"""Declaring kernels, and compiling them just in time with a cache whose faults never stop a start.

The edge's kernels are declared with `export`. The trainer's use `kernel`, and are never built.
"""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
from numba import types

from .builds import SOURCE, digest

Kernel = Callable[..., Any]
Declaration = tuple[Kernel, tuple[types.Type, ...]]

_MODULES = ("sampling", "features", "search", "refined", "reading", "trees", "mblbp", "bprl")
_EXPORTS: dict[str, Declaration] = {}

helper = numba.njit(inline="always", error_model="numpy")


def reads(dtype: types.Type, dimensions: int = 1) -> types.Array:
    """The type of a C-ordered array that a kernel only reads."""
    return types.Array(dtype, dimensions, "C", readonly=True)


def writes(dtype: types.Type, dimensions: int = 1) -> types.Array:
    """The type of a C-ordered array that a kernel writes."""
    return types.Array(dtype, dimensions, "C")


def export(*arguments: types.Type) -> Callable[[Kernel], Kernel]:
    """Declare a kernel of the edge, which is then called as `loader.kernels.NAME`.

    It takes arrays, int64 and float64, and returns one C-ordered array. A build has no part of
    numba's C library but an allocator, which rules out `reshape`, lists and random numbers.
    """

    def declare(function: Kernel) -> Kernel:
        _EXPORTS[function.__name__] = function, arguments
        return function

    return declare


def list_exports() -> Iterable[tuple[str, Declaration]]:
    for module in _MODULES:
        import_module(f".{module}", __package__)
    return _EXPORTS.items()


def kernel(*arguments: types.Type, **options: Any) -> Callable[[Kernel], Kernel]:
    """Compile now, for exactly these argument types."""
    options = {"nogil": True, "error_model": "numpy", **options}

    def decorate(function: Kernel) -> Kernel:
        # An unwritable or damaged cache raises nearly anything. A real fault in the kernel is
        # raised again by the last attempt, which has no cache.
        for discard_cache in (False, True):
            with suppress(Exception):
                dispatcher = numba.njit(cache=True, **options)(function)
                if discard_cache:
                    dispatcher.recompile()
                for code, seal, checksum in _cached_code(dispatcher):
                    if not seal.exists() or seal.read_bytes() != checksum:
                        code.unlink()  # numba would run it unchecked, and crash at every start
                dispatcher.compile(arguments)
                if dispatcher.stats.cache_misses:
                    for _, seal, checksum in _cached_code(dispatcher):
                        seal.write_bytes(checksum)
                dispatcher.disable_compile()
                return dispatcher
        return numba.njit([arguments], **options)(function)

    return decorate


def _cached_code(dispatcher: Any) -> list[tuple[Path, Path, bytes]]:
    """Each of a kernel's files in numba's cache, with its seal and what that should hold."""
    function = dispatcher.py_func
    home = Path(function.__code__.co_filename)
    files = Path(dispatcher.stats.cache_path).glob(f"{home.stem}.{function.__qualname__}-*.nbc")
    source = _digest_source(home.parent)
    return [
        (file, file.with_suffix(".seal"), hashlib.sha256(source + file.read_bytes()).digest())
        for file in files
    ]


@cache
def _digest_source(folder: Path) -> bytes:
    """numba watches only a kernel's own file, though its helpers may lie beside it, or here."""
    return digest(folder) + digest(SOURCE)
