"""The built kernels beside the JIT's, and the entries through which Python calls them."""

import re
import sys
import threading
from functools import cache

import cv2
import numba
import numpy as np
import pytest

from headpose_edge import Estimator
from headpose_edge.kernels.jit import list_exports
from headpose_edge.kernels.loader import kernels
from headpose_edge.model.format import load_model
from support import needs

EXPORTS = dict(list_exports())
PLACING = {"cut_patches", "shrink", "place_windows", "merge_hits", "to_readings"}
FLOATING = re.compile(
    r"= (fadd|fsub|fmul|fdiv|frem|fneg|fcmp|fptosi|fptoui|sitofp|uitofp|fpext|fptrunc)\b"
    r"|\bcall\b.*\b(half|float|double)\b"
)
PIXELS, SIZES = np.zeros(64, np.uint8), np.int32([1])


@pytest.fixture(autouse=True)
def built():
    if not kernels.built:
        needs.absent(f"needs built kernels, but they are {kernels.origin}")


@cache
def just_in_time(name):
    function, arguments = EXPORTS[name]
    return numba.njit([arguments], error_model="numpy")(function)


def test_every_built_kernel_gives_exactly_what_the_jit_gives(monkeypatch):
    compared = set()

    def compare(name, kernel):
        def call(*arguments):
            result = kernel(*arguments)
            np.testing.assert_array_equal(result, just_in_time(name)(*arguments), strict=True)
            compared.add(name)
            return result

        return call

    for name in EXPORTS:
        monkeypatch.setattr(kernels, name, compare(name, getattr(kernels, name)))
    for estimator in (Estimator(), Estimator(load_model("mblbp"))):
        for file in sorted((needs.ROOT / "tests/fixtures/faces").glob("*.png")):
            for mode in (cv2.IMREAD_COLOR, cv2.IMREAD_GRAYSCALE):
                estimator.estimate(cv2.imread(str(file), mode))
    random = np.random.default_rng(0)
    codes = kernels.pattern_planes(random.integers(256, size=(32, 32), dtype=np.uint8))
    kernels.run_planes(codes, random.integers(256, size=(2, 3, 256), dtype=np.uint8))
    kernels.find_changes(codes, codes[::-1].copy(), 4)
    kernels.measure_change(codes, codes[::-1].copy())
    assert compared == set(EXPORTS)


@pytest.mark.parametrize("name", EXPORTS)
def test_floating_point_places_patches_but_never_scores_them(name):
    (code,) = just_in_time(name).inspect_llvm().values()
    assert bool(FLOATING.search(code)) == (name in PLACING)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ((PIXELS, 8), "takes 3 arguments"),
        ((PIXELS.astype(np.int8), 8, SIZES), "uint8 as pixels"),
        ((PIXELS.reshape(8, 8), 8, SIZES), "1-dimensional"),
        ((PIXELS[::2], 8, SIZES), "C-ordered"),
        ((bytes(64), 8, SIZES), "as pixels"),
        ((None, 8, SIZES), "as pixels"),
        ((PIXELS, 8.5, SIZES), "int64 as width"),
        ((PIXELS, 2**70, SIZES), "int64 as width"),
        ((PIXELS, 8, SIZES.astype(">i4")), "int32 as block_sizes"),
        ((PIXELS, 8, PIXELS[1:5].view(np.int32)), "int32 as block_sizes"),
    ],
)
def test_arguments_of_the_wrong_type_are_refused(arguments, problem):
    with pytest.raises(TypeError, match=problem):
        kernels.code_planes(*arguments)


def test_subclasses_read_only_arrays_and_numpy_numbers_are_taken():
    pixels = np.frombuffer(bytes(64), np.uint8).view(np.memmap)
    assert kernels.code_planes(pixels, np.int16(8), SIZES)[0, 0] == 255


def test_a_kernel_that_cannot_allocate_raises():
    with pytest.raises(MemoryError):
        kernels.shrink(PIXELS, 8, 8, 8, 1, 1.0, 2**29)


def test_a_call_keeps_no_reference_to_its_arguments_or_its_result():
    before = sys.getrefcount(PIXELS)
    result, plain = kernels.code_planes(PIXELS, 8, SIZES), np.empty(1)
    assert (sys.getrefcount(PIXELS), sys.getrefcount(result)) == (before, sys.getrefcount(plain))


def test_another_thread_runs_while_a_kernel_does():
    """With so long a switch interval, this thread gives way only where it releases the GIL."""
    go, ran, picture = threading.Event(), [], np.zeros(2**20, np.uint8)
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    kernel, interval = kernels.code_planes, sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(20_000):
            if not ran:
                kernel(picture, 1024, SIZES)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_an_unknown_kernel_is_an_attribute_error():
    assert not hasattr(kernels, "shrinks")
