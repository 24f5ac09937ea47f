from dataclasses import replace
from pathlib import Path

import msgpack
import numpy as np
import pytest

from headpose_edge.errors import InputError, ModelError
from headpose_edge.kernels.constants import UNIFORM_CODES
from headpose_edge.kernels.loader import kernels
from headpose_edge.kernels.mblbp import NEAREST_UNIFORM
from headpose_edge.model import bprl, mblbp, trees
from headpose_edge.model.format import BUNDLED, decode_model, seal
from support import twins

NONE = np.zeros(0, np.int32)


def small_mblbp(**changes):
    """One tree on the top left code: 0 gives -45°, 1 to 15 gives 0°, and the rest 45°."""
    forest = mblbp.MblbpForest(
        side=12,
        yaw_centres=np.int16([-450, 0, 450]),
        pitch_centres=np.int16([]),
        yaw_roots=np.int32([0]),
        pitch_roots=NONE,
        nodes=np.int32([[1, 0, 1, 15, ~1, 1], [1, 0, 0, 0, ~0, ~2]]),
        leaves=np.uint16([[9000, 1000, 0], [0, 6000, 4000], [3000, 3000, 4000]]),
        planes=np.int32([[0, 1]]),
    )
    return replace(forest, **changes)


def random_bprl(rng, **changes):
    """Three complete trees of depth 3, interleaved in one table."""
    planes = 900 * rng.integers(6, size=(21, 1))
    positions = planes + 30 * rng.integers(14, size=(21, 2)) + rng.integers(14, size=(21, 2))
    branches = np.arange(3, 45).reshape(21, 2)
    branches = np.where(branches < 21, branches, ~(branches - 21))
    bounds = np.column_stack([rng.integers(-60, 60, 21), np.full(21, 255)])
    forest = bprl.BprlForest(
        side=32,
        yaw_centres=np.int16([-300, 0, 300]),
        pitch_centres=np.int16([]),
        yaw_roots=np.int32([0, 1, 2]),
        pitch_roots=NONE,
        nodes=np.hstack([positions, bounds, branches]).astype(np.int32),
        leaves=(rng.dirichlet([2, 2, 2], 24) * trees.CERTAIN).astype(np.uint16),
        window=16,
        stride=4,
        min_share=5000,
        run_tables=rng.integers(256, size=(2, 3, 256), dtype=np.uint8),
    )
    return replace(forest, **changes)


def patch_with_code(code):
    patch = np.zeros((12, 12), np.uint8)
    patch[1, 1] = 100
    for bit, (dy, dx) in enumerate(twins.CLOCKWISE):
        patch[1 + dy, 1 + dx] = 100 if code & 128 >> bit else 99
    return patch


def test_codes_map_to_the_nearest_of_58_uniform_codes():
    assert len(UNIFORM_CODES) == 58
    assert NEAREST_UNIFORM[0b11100101] == 0b11100111
    assert NEAREST_UNIFORM.tolist() == [twins.nearest_uniform(code) for code in range(256)]


@pytest.mark.parametrize(
    ("side", "darkest", "planes"),
    [
        (108, 0, [[0, 36], [0, 30], [1, 12], [2, 1], [2, 4]]),
        (108, 254, [[0, 35], [2, 9]]),
        (25, 0, [[1, 1], [0, 1], [0, 4], [2, 2]]),
    ],
)
def test_uniform_planes_equal_their_twin(side, darkest, planes):
    patch = np.random.default_rng(side).integers(darkest, 256, (side, side), np.uint8)
    values = kernels.uniform_planes(patch, np.int32(planes))
    assert values.tolist() == twins.mblbp_values(patch, planes)


@pytest.mark.parametrize("levels", [2, 256])
def test_pattern_planes_equal_their_twin(levels):
    face = np.random.default_rng(0).integers(0, levels, (16, 16), np.uint8) * (255 // (levels - 1))
    expected = [twins.patterns(face, y + 1, x + 1) for y, x in np.ndindex(14, 14)]
    assert kernels.pattern_planes(face).T.tolist() == expected


@pytest.mark.parametrize(("stride", "starts"), [(4, range(0, 17, 4)), (7, (1, 8, 15))])
def test_windows_vote_as_their_twin_does(stride, starts):
    rng = np.random.default_rng(1)
    forest = random_bprl(rng, stride=stride)
    face = rng.integers(256, size=(32, 32), dtype=np.uint8)
    codes = np.array([twins.patterns(face, y + 1, x + 1) for y, x in np.ndindex(30, 30)]).T
    values = np.ravel([table[n][codes[n]] for table in forest.run_tables for n in range(3)])
    reached = [
        forest.leaves[twins.find_leaf(values, forest.nodes, root, 30 * y + x)]
        for root in forest.yaw_roots
        for y in starts
        for x in starts
    ]
    kept = [leaf for leaf in reached if leaf.max() >= 5000]
    assert 0 < len(kept) < len(reached)
    assert forest.scores(face)[0].tolist() == np.sum(kept, axis=0).tolist()


def test_the_answer_is_unknown_when_every_leaf_is_dropped():
    forest = random_bprl(np.random.default_rng(1), min_share=trees.CERTAIN)
    assert forest.classify(np.zeros((32, 32), np.uint8)) == (None, None, 0)


@pytest.mark.parametrize(("code", "yaw"), [(0, -45), (1, 0), (15, 0), (16, 45), (255, 45)])
def test_both_bounds_are_inclusive(code, yaw):
    assert small_mblbp().classify(patch_with_code(code))[:2] == (yaw, None)


@pytest.mark.parametrize(("leaves", "yaw"), [([0, 2, 2], 45), ([0, 2], -45), ([1, 2], 0)])
def test_the_majority_wins_and_shares_only_settle_ties(leaves, yaw):
    assert small_mblbp(yaw_roots=~np.int32(leaves)).classify(patch_with_code(0)).yaw == yaw


def test_pitch_has_its_own_trees():
    forest = small_mblbp(pitch_centres=np.int16([-225, 225]), pitch_roots=np.int32([~1]))
    assert forest.classify(patch_with_code(0))[:2] == (-45, 22.5)


def test_a_patch_of_another_size_is_refused():
    with pytest.raises(InputError, match="12×12"):
        small_mblbp().classify(np.zeros((11, 11), np.uint8))


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"nodes": np.int32([[101, 0, 0, 0, ~0, ~0]])}, "position"),
        ({"nodes": np.int32([[1, -1, 0, 0, ~0, ~0]])}, "position"),
        ({"nodes": np.int32([[1, 0, 0, 0, ~3, ~0]])}, "branch"),
        ({"nodes": np.int32([[1, 0, 0, 0, 1, ~0]])}, "branch"),
        ({"nodes": np.int32([[1, 0, 0, 0, 1, ~0], [1, 0, 0, 0, ~0, 0]])}, "loops"),
        ({"nodes": np.zeros((1, 5), np.int32)}, "nodes"),
        ({"yaw_roots": np.int32([2])}, "branch"),
        ({"yaw_roots": NONE}, "trees"),
        ({"pitch_roots": np.int32([0])}, "classes"),
        ({"yaw_centres": np.int16([0, 0, 10])}, "rise"),
        ({"leaves": np.zeros((3, 2), np.uint16)}, "leaves"),
        ({"planes": np.int32([[1, 3]])}, "fit"),
        ({"planes": np.int32([[3, 1]])}, "level"),
        ({"planes": 1}, "planes"),
        ({"side": 10**6}, "side"),
    ],
)
def test_bad_mblbp_tables_are_refused(changes, problem):
    with pytest.raises(ModelError, match=problem):
        small_mblbp(**changes)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"window": 4}, "position"),
        ({"window": 33}, "window"),
        ({"stride": 0}, "stride"),
        ({"run_tables": np.zeros((2, 3, 255), np.uint8)}, "run_tables"),
    ],
)
def test_bad_bprl_tables_are_refused(changes, problem):
    with pytest.raises(ModelError, match=problem):
        random_bprl(np.random.default_rng(1), **changes)


@pytest.mark.parametrize(
    ("kind", "scores"), [("mblbp", [0, 74898, 187245]), ("bprl", [463502, 531643, 624625])]
)
def test_a_pose_stage_stored_by_format_1_still_gives_its_scores(kind, scores):
    document = msgpack.unpackb(BUNDLED["default"].read_bytes())
    stored = Path(__file__).parent / "stored" / f"{kind}-stage-v1.msgpack"
    document["stages"]["pose"] = msgpack.unpackb(stored.read_bytes())
    stage = decode_model(seal(msgpack.packb(document))).pose
    patch = (np.arange(stage.side**2) ** 2 % 251).astype(np.uint8).reshape(stage.side, -1)
    assert stage.scores(patch)[0].tolist() == scores
