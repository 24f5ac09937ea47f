from dataclasses import fields, replace

import numba
import numpy as np
import pytest
from scipy.stats import entropy

from headpose_edge.kernels.constants import FIRST, HIGH, INSIDE, LOW, UNIFORM_CODES
from headpose_edge.model.format import decode_model, encode_model, load_model
from headpose_edge.model.mblbp import plane_spans
from headpose_edge.sources.pictures import read_picture
from headpose_trainer.classes import Classes
from headpose_trainer.papers import mblbp
from headpose_trainer.papers.augment import plan_crops
from headpose_trainer.papers.bprl import BprlLearner, make_run_tables
from headpose_trainer.papers.bprl_splitting import N_THRESHOLDS, find_differences
from headpose_trainer.papers.mblbp import MblbpLearner
from headpose_trainer.papers.mblbp_splitting import find_intervals
from headpose_trainer.papers.methods import prepare, read_pose
from headpose_trainer.papers.options import BprlOptions, MblbpOptions
from headpose_trainer.papers.trees import grow_tree
from support import twins
from support.drawn import write_heads

CLASSES = Classes(yaw=(-90, 0, 90), pitch=(-30, 0, 30))
A = MblbpOptions(trees=5, candidates=30, samples=300)
B = BprlOptions(trees=4, candidates=30, samples=300)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_heads(tmp_path_factory.mktemp("heads"))


def train(photos, options, seed=0, classes=CLASSES):
    return prepare(photos, classes, options, seed)(np.array([p.split == "train" for p in photos]))


def tables(stage):
    return [np.asarray(getattr(stage, field.name)).tobytes() for field in fields(stage)]


def cut_all(crops, side):
    patches = np.empty((len(crops), side, side), np.uint8)
    crops.cut(side, patches.__setitem__)
    return patches


@pytest.mark.parametrize("options", [A, B])
def test_yaw_and_pitch_carry_to_a_new_person(photos, options):
    stage = train(photos, options)
    unseen = [photo for photo in photos if photo.split == "test"]
    read = [read_pose(stage, photo, read_picture(photo.path)) for photo in unseen]
    right = np.equal(read, [(photo.yaw, photo.pitch) for photo in unseen])
    assert (right.mean(axis=0) > 0.75).all()


@pytest.mark.parametrize("options", [A, replace(B, trees=2, depth=4)])
def test_the_seed_alone_decides_the_bytes(photos, options, monkeypatch):
    results = []
    for threads, seed in ((1, 0), (3, 0), (3, 1)):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.append(tables(train(photos, options, seed)))
    assert results[0] == results[1] != results[2]


@pytest.mark.parametrize("options", [A, replace(B, trees=2, depth=4)])
def test_photos_that_are_not_chosen_teach_nothing(photos, options):
    swapped = [replace(p, path=photos[0].path) if p.split == "test" else p for p in photos]
    assert tables(train(swapped, options)) == tables(train(photos, options))


def exported(stage):
    return decode_model(encode_model(replace(load_model(), pose=stage))).pose


def test_the_file_predicts_as_the_mblbp_trainer_does(photos):
    learner = MblbpLearner(photos, CLASSES, A, seed=0)
    stage = learner.fit(np.ones(len(photos), bool))
    loaded = exported(stage)
    for ranks, patch in zip(learner.ranks.T, cut_all(learner.crops, stage.side), strict=True):
        values = np.zeros(learner.features.max() + 1, np.uint8)
        values[learner.features] = UNIFORM_CODES[ranks]
        leaves = [twins.find_leaf(values, stage.nodes, root) for root in stage.yaw_roots]
        votes = np.bincount(stage.leaves[leaves].argmax(axis=1), minlength=3)
        assert (loaded.scores(patch)[0] >> 15).tolist() == votes.tolist()


def test_the_file_predicts_as_the_bprl_trainer_does(photos):
    learner = BprlLearner(photos, Classes(CLASSES.yaw), replace(B, trees=2, stride=16), seed=0)
    stage = learner.fit(np.ones(len(photos), bool))
    loaded = exported(stage)
    for values, face in zip(learner.values, cut_all(learner.crops, stage.side), strict=True):
        leaves = [
            twins.find_leaf(values, stage.nodes, root, window)
            for root in stage.yaw_roots
            for window in (0, 16, 480, 496)
        ]
        assert loaded.scores(face)[0].tolist() == stage.leaves[leaves].sum(axis=0).tolist()


def list_features(stage):
    """Each node's block size, x and y."""
    every = [(0, 0, 0)] + [
        (size, x, y)
        for (_, size), span in zip(stage.planes, plane_spans(stage.side, stage.planes), strict=True)
        for y, x in np.ndindex(span, span)
    ]
    return np.array(every)[stage.nodes[:, FIRST]].T


@pytest.mark.parametrize(
    ("variant", "on_grid", "one_bound", "largest"),
    [
        ("ol", False, False, 12),
        ("nl", True, False, 12),
        ("conventional-mblbp", True, True, 12),
        ("conventional-lbp", True, True, 1),
    ],
)
def test_variants(photos, variant, on_grid, one_bound, largest):
    stage = train(photos, replace(A, variant=variant, block_sizes=(1, 12)))
    size, x, y = list_features(stage)
    assert size.max() == largest
    assert ((x % size == 0) & (y % size == 0)).all() == on_grid
    assert (stage.nodes[:, LOW] == 0).all() == one_bound


def test_whole_tau_puts_bounds_just_inside_powers_of_two(photos):
    nodes = train(photos, replace(A, whole_tau=True)).nodes
    codes = UNIFORM_CODES.astype(int)
    assert set(nodes[:, LOW]) <= {codes[codes > 2**tau].min() for tau in range(8)}
    assert set(nodes[:, HIGH]) <= {codes[codes < 2**tau].max() for tau in range(9)}


def test_many_crops_shrink_the_feature_pool_instead_of_growing_memory(photos, monkeypatch):
    monkeypatch.setattr(mblbp, "MAX_MATRIX_BYTES", 300 * 100)
    learner = MblbpLearner(photos, CLASSES, A, seed=0)
    assert learner.ranks.shape == (100, 300)
    assert set(learner.pool) == set(range(100))


def test_long_runs_are_tested_first_and_short_runs_below_half_the_depth(photos):
    stage = train(photos, replace(B, depth=4))
    level, statistics = stage.yaw_roots, []
    while (level := level[level >= 0]).size:
        statistics.append(set(stage.nodes[level, FIRST] // (3 * 900)))
        level = stage.nodes[level, INSIDE:]
    assert statistics == [{0}, {0}, {1}, {1}]


def test_run_statistics():
    long_runs, short_runs = make_run_tables("string")[:, 0, 0b11100101]  # runs of 3, 2, 1, 1, 1
    assert long_runs == round(255 * (9 + 4 + 3) / 5 / 64)
    assert short_runs == round(255 * (1 / 9 + 1 / 4 + 3) / 5)
    # Rows 111, 110 and 010 have runs of 3, 2, 1, 1, 1, 1.
    assert make_run_tables("rows")[0, 0, 0b11100101] == round(255 * (9 + 4 + 4) / 6 / 9)


def test_the_chosen_interval_has_the_most_information_gain():
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(3, size=200, dtype=np.uint8), rng.integers(1, 4, 200, np.int32)
    ranks = rng.integers(58, size=(3, 200), dtype=np.uint8)
    ranks[1, labels == 2] = rng.integers(20, 30, (labels == 2).sum())
    counts, every = np.arange(weights.sum() + 1), np.arange(59)
    [best], inside = find_intervals(
        ranks,
        np.arange(200, dtype=np.uint32),
        np.array([0, 200]),
        labels,
        weights,
        3,
        np.int32([[0, 1, 2]]),
        every,
        every,
        counts * np.log2(np.maximum(counts, 1)),
    )

    def left_over(mask):
        sides = (np.bincount(labels[side], weights[side]) for side in (mask, ~mask))
        return sum(side.sum() * entropy(side) for side in sides if side.sum())

    masks = [(low <= ranks[1]) & (ranks[1] < end) for end in every for low in range(end)]
    assert best[0] == 1
    assert left_over(inside) == pytest.approx(min(map(left_over, masks)))


@pytest.mark.parametrize(("printed", "min_child"), [(False, 0.0), (False, 0.25), (True, 0.0)])
def test_the_chosen_difference_has_the_most_variance_gain(printed, min_child):
    rng = np.random.default_rng(0)
    windows = rng.integers(256, size=(100, 8), dtype=np.uint8)
    labels = rng.integers(9, size=100, dtype=np.uint8)
    thresholds = np.sort(rng.integers(-255, 256, (2, N_THRESHOLDS)))
    pool = np.uint32([[0, 1, 0], [2, 3, 1], [7, 4, 1]])
    _, inside = find_differences(
        windows.ravel(),
        8 * np.arange(100),
        np.array([0, 100]),
        labels,
        pool[None],
        thresholds,
        printed,
        min_child,
    )

    def gain(mask):
        return sum(
            (side.mean() - labels.mean()) ** 2
            - len(side) / 100 * side.var() * (len(side) if printed else 1)
            for side in (labels[mask], labels[~mask])
        )

    masks = [
        windows[:, r].astype(int) - windows[:, s] > tau
        for r, s, row in pool
        for tau in thresholds[row]
    ]
    allowed = [mask for mask in masks if min(mask.sum(), (~mask).sum()) >= max(100 * min_child, 1)]
    assert gain(inside) == pytest.approx(max(map(gain, allowed)))


@pytest.mark.parametrize(("depth", "min_samples", "n_leaves"), [(9, 2, 16), (2, 2, 4), (9, 5, 4)])
def test_growth_stops_at_the_depth_or_the_minimum(depth, min_samples, n_leaves):
    def halve(level):
        return np.zeros((len(level.bounds) - 1, 4)), level.samples & 8 >> level.depth == 0

    tree = grow_tree(halve, np.arange(16) % 2, np.ones(16, int), 2, depth, min_samples)
    assert (len(tree.nodes), len(tree.leaves)) == (n_leaves - 1, n_leaves)


def test_a_mirrored_crop_has_the_opposite_yaw_and_needs_classes_on_both_sides(photos):
    crops = plan_crops(photos, CLASSES, A, np.random.default_rng(0))
    own = np.array([photo.yaw for photo in photos])[crops.origins]
    assert 0.4 < crops.mirrored.mean() < 0.6
    assert (crops.yaw == np.where(crops.mirrored, -own, own)).all()
    assert not plan_crops(photos, Classes((0, 90)), A, np.random.default_rng(0)).mirrored.any()


def test_shade_changes_the_light_of_the_same_crops_and_repeats_exactly(photos):
    plain, shaded, again = (
        cut_all(plan_crops(photos, CLASSES, options, np.random.default_rng(0)), 32).astype(float)
        for options in (A, replace(A, shade=True), replace(A, shade=True))
    )
    assert (shaded == again).all()
    gains = shaded / plain
    across = gains[:, :, -8:].mean(axis=(1, 2)) - gains[:, :, :8].mean(axis=(1, 2))
    assert across.min() < -0.2 < 0.2 < across.max()
    assert np.corrcoef(plain.ravel(), shaded.ravel())[0, 1] > 0.9
