"""Growing trees a level at a time and packing them into the node table, for both papers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from headpose_edge.errors import InputError
from headpose_edge.kernels.constants import INSIDE
from headpose_edge.model.trees import CERTAIN

from ..classes import Classes, nearest_class
from ..workers import run_all
from .augment import Crops


class Level(NamedTuple):
    """The nodes to split at one depth. Node n holds `samples[bounds[n] : bounds[n + 1]]`."""

    depth: int
    samples: np.ndarray  # uint32
    bounds: np.ndarray  # int64


class Tree(NamedTuple):
    root: int
    nodes: np.ndarray
    leaves: np.ndarray


# Gives each node's test (first, second, low, high), and whether each sample passes its node's.
# A node whose samples all go one way becomes a leaf.
Splitter = Callable[[Level], tuple[np.ndarray, np.ndarray]]
# Takes the crops' labels, the rows to learn from, the number of classes and a generator.
Grower = Callable[[np.ndarray, np.ndarray, int, np.random.Generator], Tree]


def grow_tree(
    split: Splitter,
    labels: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    max_depth: int,
    min_samples: int,
) -> Tree:
    """Learn from the samples that have weight, which counts how often each was drawn."""
    samples = np.flatnonzero(weights).astype(np.uint32)
    homes = np.zeros(len(samples), np.int64)  # each sample's node in this level, rising
    n_homes, n_nodes, n_leaves = 1, 0, 0
    tests, leaves, branches = [], [], []
    for depth in range(max_depth + 1):
        counts = np.bincount(
            homes * n_classes + labels[samples], weights[samples], n_homes * n_classes
        ).reshape(n_homes, n_classes)
        totals = counts.sum(axis=1)
        is_open = (totals >= min_samples) & (counts.max(axis=1) < totals) & (depth < max_depth)
        samples, homes = samples[is_open[homes]], homes[is_open[homes]]
        sizes = np.bincount(homes, minlength=n_homes)
        level_tests, inside = split(Level(depth, samples, np.cumsum([0, *sizes[is_open]])))

        n_inside = np.bincount(homes, inside, n_homes)
        is_node = (n_inside > 0) & (n_inside < sizes)
        node_numbers, leaf_numbers = np.cumsum(is_node) - 1, np.cumsum(~is_node) - 1
        branches.append(np.where(is_node, n_nodes + node_numbers, ~(n_leaves + leaf_numbers)))
        tests.append(level_tests[is_node[is_open]])
        leaves.append(counts[~is_node] * CERTAIN // totals[~is_node, None])
        n_nodes, n_leaves = n_nodes + len(tests[-1]), n_leaves + len(leaves[-1])
        n_homes = 2 * len(tests[-1])
        if not n_homes:
            break

        going_on = is_node[homes]
        homes = (2 * node_numbers[homes] + ~inside)[going_on]
        order = np.argsort(homes.astype(np.min_scalar_type(n_homes)), kind="stable")
        samples, homes = samples[going_on][order], homes[order]
    links = np.concatenate(branches)
    nodes = np.hstack([np.concatenate(tests), links[1:].reshape(-1, 2)])
    return Tree(int(links[0]), nodes, np.concatenate(leaves))


def grow_forest(
    grow: Grower, crops: Crops, chosen: np.ndarray, classes: Classes, n_trees: int, seed: int
) -> dict[str, Any]:
    """The fields of a `TreeStage`, learned from the crops of the chosen photos."""
    jobs = []
    for axis, (centres, angles) in enumerate(
        [(classes.yaw, crops.yaw), (classes.pitch, crops.pitch)]
    ):
        if centres:
            labels = nearest_class(centres, angles)
            rows = np.flatnonzero(chosen[crops.origins] & (labels >= 0))
            if not len(rows):
                raise InputError(f"no photo to train on has a {('yaw', 'pitch')[axis]}")
            jobs += [
                (
                    labels.astype(np.uint8),
                    rows,
                    len(centres),
                    np.random.default_rng([seed, axis, n]),
                )
                for n in range(n_trees)
            ]
    trees = run_all(lambda job: grow(*job), jobs, "growing trees")
    roots, nodes, leaves = _join(trees, max(len(classes.yaw), len(classes.pitch)))
    return {
        "yaw_centres": _tenths(classes.yaw),
        "pitch_centres": _tenths(classes.pitch),
        "yaw_roots": roots[:n_trees],
        "pitch_roots": roots[n_trees:],
        "nodes": nodes,
        "leaves": leaves,
    }


def _join(trees: list[Tree], n_classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    nodes = np.concatenate([tree.nodes for tree in trees]).astype(np.int32)
    leaves = np.zeros((sum(len(tree.leaves) for tree in trees), n_classes), np.uint16)
    roots = np.array([tree.root for tree in trees], np.int32)
    n_nodes = n_leaves = 0
    for index, tree in enumerate(trees):
        own_nodes = nodes[n_nodes : n_nodes + len(tree.nodes)]
        for branches in (roots[index : index + 1], own_nodes[:, INSIDE:]):
            branches += np.where(branches >= 0, n_nodes, -n_leaves)
        leaves[n_leaves : n_leaves + len(tree.leaves), : tree.leaves.shape[1]] = tree.leaves
        n_nodes, n_leaves = n_nodes + len(tree.nodes), n_leaves + len(tree.leaves)
    return roots, nodes, leaves


def _tenths(centres: Sequence[float]) -> np.ndarray:
    return np.array([round(10 * centre) for centre in centres], np.int16)
