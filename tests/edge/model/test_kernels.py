"""The detector's and the refined forest's kernels, against their plain twins."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from headpose_edge.model import features
from headpose_edge.model.format import load_model
from support.small_models import (
    SIZES,
    plain_code_and_contrast,
    plain_scan,
    plain_scores,
    random_cascade,
    random_refined,
)


def pictures(random, *shape):
    """Noise, few levels (many ties), the largest contrasts, and none."""
    return [
        random.integers(0, 256, shape, np.uint8),
        random.integers(7, 10, shape, np.uint8),
        random.integers(0, 2, shape, np.uint8) * 255,
        (np.indices(shape) // 5 % 3 == 1).all(axis=0).astype(np.uint8) * 255,
        np.full(shape, 255, np.uint8),
    ]


def test_bits_run_clockwise_from_the_top_left_and_a_tie_sets_one():
    picture = np.array([[5, 9, 1], [1, 5, 1], [9, 1, 1]], np.uint8)
    assert features.code_planes(picture, SIZES)[0, 0] == 0b11000010


def test_code_planes_equal_plain_codes():
    for picture in pictures(np.random.default_rng(0), 19, 37):
        planes = features.code_planes(picture, SIZES).reshape(-1, 19, 37)
        for plane, size in zip(planes, SIZES, strict=True):
            for y, x in np.ndindex(19 - 3 * size + 1, 37 - 3 * size + 1):
                assert plane[y, x] == plain_code_and_contrast(picture, size, x, y)[0]


@pytest.mark.parametrize("shape", [(31, 40), (18, 18), (17, 60), (60, 3), (40, 31), (21, 151)])
def test_the_scan_equals_a_plain_scan(shape):
    random = np.random.default_rng(1)
    stage, hits = random_cascade(random), 0
    for picture in pictures(random, *shape):
        assert stage.scan(picture).tolist() == plain_scan(stage, picture)
        hits += len(stage.scan(picture))
    assert hits or shape != (31, 40)


@pytest.mark.parametrize("vote", [-128, 127])
def test_a_long_cascade_reaches_scores_beyond_16_bits(vote):
    random = np.random.default_rng(1)
    short, picture = random_cascade(random), random.integers(0, 256, (18, 40), np.uint8)
    votes = np.vstack([short.votes, np.full((312, 256), vote, np.int8)])
    floors = np.append(short.floors, np.full(78, -50_000)).astype(np.int32)
    stage = replace(short, trees=short.trees.repeat(40, axis=0), votes=votes, floors=floors)
    assert stage.scan(picture).tolist() == plain_scan(stage, picture) != []


@pytest.mark.parametrize("kind", [np.int8, np.int16])
def test_scores_equal_plain_scores(kind):
    random = np.random.default_rng(2)
    stage = random_refined(random, 7, 7, ((3, 2, 64, 10), (2, 1, 96, 11), (2, 1, 32, 3)), kind)
    patches = np.array(pictures(random, 20, 20))
    assert stage.scores(patches).tolist() == [plain_scores(stage, patch) for patch in patches]


@pytest.mark.parametrize(("processor", "features"), [("haswell", "+avx2"), ("x86-64", "")])
def test_older_processors_give_the_same_scores(processor, features):
    if not np.empty.__self__.__cpu_features__.get("AVX2"):
        pytest.skip("needs an x86-64 processor with AVX2")
    script = """
import numba, numpy as np
from headpose_edge.kernels import jit, loader
from headpose_edge.model.format import load_model
for name, (function, arguments) in jit.list_exports():
    setattr(loader.kernels, name, numba.njit(error_model="numpy")(function))
model = load_model()
patches = np.random.default_rng(0).integers(0, 256, (3, 32, 32), np.uint8)
hits = model.detector.scan(patches.reshape(32, 96), 60)
print([model.aligner.scores(patches).tolist(), hits.tolist()])
"""
    target = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features}
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | target)
    patches = np.random.default_rng(0).integers(0, 256, (3, 32, 32), np.uint8)
    model = load_model()
    hits = model.detector.scan(patches.reshape(32, 96), 60).tolist()
    assert hits
    assert json.loads(output) == [model.aligner.scores(patches).tolist(), hits]


@pytest.mark.parametrize("role", ["aligner", "pose"])
def test_the_bundled_stages_equal_plain_scores(role):
    stage = load_model().stages[role]
    patches = np.array(pictures(np.random.default_rng(3), stage.side, stage.side)[:2])
    assert stage.scores(patches).tolist() == [plain_scores(stage, patch) for patch in patches]


def test_a_patch_of_another_size_never_reaches_the_kernel():
    with pytest.raises(ValueError, match="20×20"):
        random_refined(np.random.default_rng(0)).scores(np.zeros((1, 19, 20), np.uint8))


def test_more_slack_keeps_every_window_and_more():
    random = np.random.default_rng(1)
    stage, picture = random_cascade(random), random.integers(0, 256, (60, 80), np.uint8)
    strict, usual, loose = (
        {(x, y) for x, y, _ in stage.scan(picture, slack).tolist()} for slack in (-9, 0, 9)
    )
    assert strict < usual < loose
    drops = 9 * np.sqrt(np.arange(4, len(stage.trees) + 1, 4)).astype(np.int32)
    eased = replace(stage, floors=stage.floors - drops)
    assert stage.scan(picture, 9).tolist() == plain_scan(eased, picture)
