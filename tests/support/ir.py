"""Reading a kernel's compiled LLVM IR."""

import re

import numba

_FLOATING = re.compile(
    r"= (fadd|fsub|fmul|fdiv|frem|fneg|fcmp|fptosi|fptoui|sitofp|uitofp|fpext|fptrunc)\b"
    r"|\bcall\b.*\b(half|float|double)\b"
)


def float_instructions(kernel):
    """The floating-point lines of a kernel and all it calls."""
    # Code that came from numba's cache has no IR, so compile it again.
    fresh = numba.jit(**kernel.targetoptions, locals=kernel.locals)(kernel.py_func)
    [signature] = kernel.signatures
    fresh.compile(signature)
    return [line for line in fresh.inspect_llvm(signature).splitlines() if _FLOATING.search(line)]
