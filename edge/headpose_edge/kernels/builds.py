"""Naming, finding and opening builds of the kernels, without numba.

A build is a shared library, followed by a checksum of its name and its bytes. The name is a digest
of all that the code depends on, so a build that does not suit is never even opened.
"""

import ctypes
import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import numpy as np

SOURCE = Path(__file__).parent
ENTRY_PREFIX = "headpose_"  # of a kernel's symbol
TARGET_SETTINGS = ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES")

_PROCESSOR_FIELDS = ("flags", "Features", "cpu family", "model\t", "CPU implementer", "CPU part")
_DIGEST_BYTES = 32
_METH_FASTCALL = 0x80
_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


class BuildError(Exception):
    """Why there is no build, in words that can follow "because"."""


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_METHODS: list[_MethodDef] = []  # a function points into its definition for as long as it lives


class Library:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._symbols = ctypes.CDLL(str(path))

    def find(self, name: str) -> Callable[..., np.ndarray]:
        """The kernel as a builtin function, which costs a tenth of a call through ctypes."""
        try:
            entry = ctypes.cast(self._symbols[ENTRY_PREFIX + name], ctypes.c_void_p)
        except AttributeError:
            raise KeyError(name) from None
        method = _MethodDef(name.encode(), entry, _METH_FASTCALL, None)
        _METHODS.append(method)
        return _new_function(ctypes.addressof(method), np.ndarray, None)


def find() -> Library | None:
    """The first whole build for this source and this processor."""
    name = file_name()
    for folder in folders():
        with suppress(OSError):
            data = (folder / name).read_bytes()
            if seal(name, data[:-_DIGEST_BYTES]) == data:
                return Library(folder / name)
    return None


def folders() -> list[Path]:
    """Where builds are kept. Beside the source comes first, as that serves every user."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    places = [SOURCE / "__pycache__"]
    if numba_cache := os.environ.get("NUMBA_CACHE_DIR"):
        places.append(Path(numba_cache).absolute())
    return [place for place in (*places, Path(user_cache, "headpose")) if place.is_absolute()]


def file_name() -> str:
    if sys.platform != "linux":
        raise BuildError("builds are made only on Linux")
    needs = (os.uname().machine, sys.implementation.cache_tag, sys.abiflags, _processor())
    return f"kernels-{hashlib.sha256(digest(SOURCE) + repr(needs).encode()).hexdigest()[:24]}.so"


def digest(folder: Path) -> bytes:
    """Of the Python source in a folder."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("[!.]*.py"))))).digest()


def seal(name: str, library: bytes) -> bytes:
    return library + hashlib.sha256(name.encode() + library).digest()


def _processor() -> list[object]:
    """All that decides which instructions numba uses."""
    named = [os.environ.get(setting) for setting in TARGET_SETTINGS]
    if None not in named:  # as when one machine prepares the card for another
        return [*named]
    try:
        with Path("/proc/cpuinfo").open() as lines:
            fields = [
                line for line in takewhile(str.strip, lines) if line.startswith(_PROCESSOR_FIELDS)
            ]
    except OSError as error:
        raise BuildError(f"the processor is unknown ({error})") from error
    # Under an emulator that file describes the host, but numpy asks the processor itself.
    features = np.empty.__self__.__cpu_features__  # type: ignore[attr-defined]
    return [*named, *fields, *sorted(name for name, present in features.items() if present)]
