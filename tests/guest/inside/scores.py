"""Runs on each processor for arm64.py: scores the inputs with every stage of the models."""

import platform
import sys
from pathlib import Path

import numpy as np

from headpose_edge.kernels.loader import kernels
from headpose_edge.model.format import load_model


def scores(stage, inputs):
    if stage.kind == "cascade":
        return np.concatenate([stage.scan(picture) for picture in inputs["scene"]])
    patches = inputs[str(stage.side)]
    if stage.kind == "refined":
        return stage.scores(patches)
    return np.array([np.concatenate(stage.scores(patch)) for patch in patches])


scratch, models = Path(sys.argv[1]), sys.argv[2:]
inputs = dict(np.load(scratch / "inputs.npz"))
results = {
    f"{Path(model).stem} {role} ({stage.kind})": scores(stage, inputs)
    for model in models
    for role, stage in load_model(model).stages.items()
}
assert kernels.built, kernels.origin
np.savez(scratch / f"{platform.machine()}.npz", **results)
