"""The processor that numba compiles for, and calling its own instructions."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

_TRIPLE, NAME, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
IS_ARM = _TRIPLE.startswith("aarch64")


def has(feature: str) -> bool:
    return f"+{feature}" in _FEATURES.split(",")


def call(builder: Any, name: str, element: Any, count: int, *arguments: Any) -> Any:
    """One of LLVM's intrinsics, which gives a vector of `count` elements."""
    signature = ir.FunctionType(ir.VectorType(element, count), [each.type for each in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments)
