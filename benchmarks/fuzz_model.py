"""Fuzz the model loader and the kernels behind it, with bounds checks on.

    pip install atheris
    HEADPOSE_JIT=1 NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) \
        python benchmarks/fuzz_model.py -max_total_time=600

An input edits one of four small files, of both formats and each kind of pose stage, and the
checksum is then repaired. The result must be refused with ModelError, or run.
"""

import sys
from pathlib import Path

import atheris
import msgpack
import numba
import numpy as np

# numba cannot compile instrumented kernels, so coverage comes from the loader's checks alone.
with atheris.instrument_imports(
    include=["headpose_edge.model.format", "headpose_edge.model.stage"],
    enable_loader_override=False,
):
    from headpose_edge.model.format import decode_model, encode_model, seal

from headpose_edge import Estimator, Tracker
from headpose_edge.errors import ModelError
from headpose_edge.kernels.loader import kernels
from headpose_edge.model.stage import ClassStage
from support.small_models import random_model

STORED = Path(__file__).parent.parent / "tests/edge/model/stored"
FRAME = np.random.default_rng(0).integers(0, 256, (40, 48), np.uint8)


def seeds():
    """Each file, and its offsets outside the large tables, where any value is allowed."""
    document = msgpack.unpackb((STORED / "model-v1.msgpack").read_bytes())
    others = [msgpack.unpackb(path.read_bytes()) for path in sorted(STORED.glob("*-stage-v1.*"))]
    documents = [document, msgpack.unpackb(encode_model(random_model()))]
    documents += [document | {"stages": document["stages"] | {"pose": pose}} for pose in others]
    for document in documents:
        data = msgpack.packb(document)
        telling = np.ones(len(data), bool)
        for stage in document["stages"].values():
            for name in stage["tables"].keys() & {"leaves", "weights", "votes", "cell_biases"}:
                table = stage["tables"][name]["data"]
                telling[data.find(table) + 8 :][: max(len(table) - 8, 0)] = False
        yield data, np.flatnonzero(telling).tolist()


SEEDS = list(seeds())


def check(recipe):
    choices = atheris.FuzzedDataProvider(recipe)
    seed, offsets = choices.PickValueInList(SEEDS)
    data = bytearray(seed)
    while choices.remaining_bytes() > 3:
        at = choices.PickValueInList(offsets)
        removed, added = choices.PickValueInList([(1, 1)] * 5 + [(4, 4), (0, 1), (1, 0)])
        data[at : at + removed] = choices.ConsumeBytes(added)
    try:
        model = decode_model(seal(bytes(data)))
    except ModelError:
        return
    Estimator(model).estimate(FRAME)
    Tracker(model).update(FRAME, 0)
    for stage in list(model.stages.values())[1:]:  # a random detector may never reach them
        patch = np.resize(FRAME, (stage.side, stage.side))
        stage.classify(patch) if isinstance(stage, ClassStage) else stage.scores(patch[None])
        stage.describe()


if __name__ == "__main__":
    kernels.load()
    if kernels.built or not numba.config.BOUNDSCHECK:
        sys.exit("set HEADPOSE_JIT=1, NUMBA_BOUNDSCHECK=1, and an empty NUMBA_CACHE_DIR")
    atheris.Setup([*sys.argv, "-max_len=24"], check)
    atheris.Fuzz()
