"""Runs on each processor for arm64.py: scores the inputs, and counts the kernels' instructions."""

import json
import platform
import re
import sys
from pathlib import Path

import numpy as np
from numba.core.dispatcher import Dispatcher

from headpose_edge.model.format import load_model

NEON_OPERAND = re.compile(r"\bv\d+\.\d+[bhsd]\b")
FLOATING = re.compile(r"f(?!mov)|[su]cvtf")  # fmov only moves bits between registers


def scores(stage, inputs):
    if stage.kind == "cascade":
        return np.concatenate([stage.scan(picture) for picture in inputs["scene"]])
    patches = inputs[str(stage.side)]
    if stage.kind == "refined":
        return stage.scores(patches)
    return np.array([np.concatenate(stage.scores(patch)) for patch in patches])


def count_instructions(kernel):
    """In the kernel and its helpers, without the wrappers that Python calls it through."""
    (assembly,) = kernel.inspect_asm().values()
    bodies = re.findall(r"^_ZN13headpose_edge\S*:$(.*?)^\.Lfunc_end", assembly, re.M | re.S)
    lines = re.findall(r"^\t([a-z].*)", "".join(bodies), re.M)
    assert lines, f"found no code for {kernel}"
    vector = sum(bool(NEON_OPERAND.search(line)) for line in lines)
    return len(lines), vector, sum(bool(FLOATING.match(line)) for line in lines)


def compiled_kernels():
    for name, module in sorted(sys.modules.items()):
        if name.startswith("headpose_edge.model."):
            for kernel in vars(module).values():
                if (
                    isinstance(kernel, Dispatcher)
                    and kernel.signatures
                    and kernel.__module__ == name
                ):
                    yield f"{name.rpartition('.')[2]}.{kernel.__name__}", kernel


scratch, side, models = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
inputs = dict(np.load(scratch / "inputs.npz"))
results = {
    f"{Path(model).stem} {role} ({stage.kind})": scores(stage, inputs)
    for model in models
    for role, stage in load_model(model).stages.items()
}
np.savez(scratch / f"{side}.npz", **results)
kernels = {name: count_instructions(kernel) for name, kernel in compiled_kernels()}
report = {"machine": platform.machine(), "kernels": kernels}
(scratch / f"{side}.json").write_text(json.dumps(report))
