"""Each group of experiments. Unless it says otherwise, on Pointing'04 in five folds by person."""

import time
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from headpose_edge.model.trees import CERTAIN
from headpose_edge.sources.pictures import read_picture
from headpose_edge.vision.sampling import crop
from headpose_trainer.classes import Classes, nearest_class
from headpose_trainer.datasets import read_dataset
from headpose_trainer.papers.augment import place_of
from headpose_trainer.papers.mblbp import MblbpLearner
from headpose_trainer.papers.methods import prepare
from headpose_trainer.papers.options import VARIANTS, BprlOptions, MblbpOptions, RefinedOptions
from headpose_trainer.report.evaluate import Fold, Outcome, assign_folds, run_folds, train_folds
from headpose_trainer.report.metrics import summarise

from . import svm
from .bench import ANGLES, N_FOLDS, NARROW, SEED, change_folds, first_trees
from .conditions import CONDITIONS, LIGHT_PARTS

PAPER_PMAX = 0.5
_SIZES = (1, 3, 5, 9, 11, 13, 15, 17, 25, 45)


def with_pmax(pmax):
    return lambda stage: replace(stage, min_share=round(pmax * CERTAIN))


_BPRL_READINGS = {
    **{f"pmax {pmax}": with_pmax(pmax) for pmax in (0.2, 0.3, 0.4, PAPER_PMAX)},
    **{f"trees {count}": first_trees(count) for count in (1, 3, 10, 30)},
}


def variants(bench):
    return {
        variant: {
            count: bench.cross_validate(angles, MblbpOptions(variant=variant))
            for count, angles in ANGLES.items()
        }
        for variant in VARIANTS
    }


def sweeps(bench):
    def sweep(option, values, angles=ANGLES[5]):
        return {
            value: bench.cross_validate(angles, MblbpOptions(**{option: value}))["clean"]
            for value in values
        }

    readings = {str(size): first_trees(size) for size in _SIZES}
    large = bench.cross_validate(ANGLES[5], MblbpOptions(trees=max(_SIZES)), readings)
    return {
        "depth": sweep("depth", (5, 7, 9, 11, 13)),
        "minimum samples": sweep("min_samples", (5, 10, 15, 20, 25)),
        "trees": {size: large[str(size)] for size in _SIZES},
        "block sizes": sweep("block_sizes", [(1,), (1, 4), (1, 12), (1, 36), (1, 4, 12, 36)]),
        "whole τ": sweep("whole_tau", (False, True)),
        "augmentation": sweep("augment", (False, True)),
    }


def lighting(bench):
    """Which part of the changed light hurts method A, and whether augmentation mends it."""

    def work(options):
        classes = Classes(ANGLES[5])
        folds = train_folds(bench.photos(classes.yaw), classes, options, N_FOLDS, SEED)
        return {
            name: summarise(run_folds(folds, alter), classes)
            for name, alter in {"clean": None, **LIGHT_PARTS, **CONDITIONS}.items()
        }

    choices = {"default": MblbpOptions(), "`--shade`": MblbpOptions(shade=True)}
    return {
        name: bench.remember(("lighting", options), partial(work, options))
        for name, options in choices.items()
    }


def bprl(bench):
    small = BprlOptions(trees=30)
    choices = {
        "bits as one string": replace(small, runs="string"),
        "the equation's gain": replace(small, gain="printed"),
        "no least child": replace(small, min_child=0),
    }
    return {
        "classes": {
            name: bench.cross_validate(angles, BprlOptions(), _BPRL_READINGS)
            for name, angles in {**ANGLES, "7 within ±45°": NARROW}.items()
        },
        "choices": {
            name: bench.cross_validate(ANGLES[7], options) for name, options in choices.items()
        },
        "halves": bench.remember(("level halves", BprlOptions()), partial(_level_halves, bench)),
    }


def _level_halves(bench):
    """As near to the paper's test as this data allows: level heads, the same people in both halves.

    Each person sat twice, and the sitting is the ninth character of the file name.
    """
    photos = [
        replace(photo, subject=photo.path.stem.replace("personne", "person")[8])
        for photo in bench.photos(NARROW)
        if photo.pitch == 0
    ]
    classes = Classes(NARROW)
    folds = train_folds(photos, classes, BprlOptions(), 2, SEED)
    strict = change_folds(folds, with_pmax(PAPER_PMAX))
    return {
        "clean": summarise(run_folds(folds), classes),
        f"pmax {PAPER_PMAX}": summarise(run_folds(strict), classes),
    }


def baselines(bench):
    """At the second paper's classes, which are also the harder ones."""
    reduced = product(("raw", "LBP", "CBP", "LDP"), ("PCA", "LDA"))
    results = {}
    for descriptor, reduction in [*reduced, *product(("HoG", "Gabor-LBP", "MB-LBP"), [None])]:
        name = f"{descriptor}, {reduction}+SVM" if reduction else f"{descriptor}+SVM"
        work = partial(_cross_validate_svm, bench, descriptor, reduction)
        results[name] = bench.remember((NARROW, name), work)
    return results | {
        "method A, not augmented": bench.cross_validate(NARROW, MblbpOptions(augment=False)),
        "method A": bench.cross_validate(NARROW, MblbpOptions()),
        "method B": bench.cross_validate(NARROW, BprlOptions(), _BPRL_READINGS),
    }


def _cross_validate_svm(bench, descriptor, reduction):
    photos = bench.photos(NARROW)
    fold_of, labels = assign_folds(photos, N_FOLDS), _label(photos, NARROW)
    features = {name: svm.describe(photos, descriptor, alter) for name, alter in CONDITIONS.items()}
    guesses = {name: np.zeros(len(photos), int) for name in CONDITIONS}
    for fold in range(N_FOLDS):
        held = fold_of == fold
        predict = svm.fit(features["clean"][~held], labels[~held], reduction)
        for name in CONDITIONS:
            guesses[name][held] = predict(features[name][held])
    return {name: _summarise_guesses(photos, guesses[name], NARROW) for name in CONDITIONS}


def transfer(bench):
    """Five classes, with model labels throughout. Every training set has as many photos."""

    def work():
        lab, lab_test = _split(read_dataset(bench.data / "pointing04" / "model-labels.csv"))
        wild, wild_test = _split(read_dataset(bench.data / "fairface"))
        wild = _sample(wild, len(lab))
        half = len(lab) // 2
        training = {
            "Pointing'04": lab,
            "FairFace": wild,
            "half of each": _sample(lab, half) + _sample(wild, half),
        }
        tests = {
            "Pointing'04": lab_test,
            "London": read_dataset(bench.data / "london"),
            "FairFace": _sample(wild_test, 2000),
        }
        classes, results = Classes(ANGLES[5]), {}
        for source, photos in training.items():
            stage = prepare(photos, classes, MblbpOptions(), SEED)(np.ones(len(photos), bool))
            results[f"method A on {source}"] = {
                name: summarise(run_folds([Fold(stage, test)]), classes)
                for name, test in tests.items()
            }
            predict = svm.fit(svm.describe(photos, "HoG"), _label(photos, classes.yaw), None)
            results[f"HoG+SVM on {source}"] = {
                name: _summarise_guesses(test, predict(svm.describe(test, "HoG")), classes.yaw)
                for name, test in tests.items()
            }
        return results

    return bench.remember(("transfer", MblbpOptions()), work)


def speed(bench):
    """CPU seconds for one fold at seven classes. scikit-learn is given our crops and features."""

    def work():
        photos, classes, options = bench.photos(ANGLES[7]), Classes(ANGLES[7]), MblbpOptions()
        photos = [
            each for each, fold in zip(photos, assign_folds(photos, N_FOLDS), strict=True) if fold
        ]
        everyone = np.ones(len(photos), bool)
        learner, features = _time(MblbpLearner, photos, classes, options, SEED)
        forest, ours = _time(learner.fit, everyone)
        peer = RandomForestClassifier(
            options.trees,
            criterion="entropy",
            max_depth=options.depth,
            min_samples_split=options.min_samples,
            max_features=options.candidates,
            random_state=SEED,
        )
        _, theirs = _time(peer.fit, learner.ranks.T, nearest_class(classes.yaw, learner.crops.yaw))
        prepare(photos[:50], classes, BprlOptions(samples=100), SEED)  # compiles its kernels
        run_forest, run_seconds = _time(
            lambda: prepare(photos, classes, BprlOptions(pmax=PAPER_PMAX), SEED)(everyone)
        )
        return {
            "photos": len(photos),
            "crops": len(learner.crops),
            "method A": (features + ours, _time_classify(forest, photos)),
            "scikit-learn's forest": (features + theirs, None),
            "method B": (run_seconds, _time_classify(run_forest, photos)),
        }

    return bench.remember(("speed", MblbpOptions(), BprlOptions()), work)


def refined(bench):
    return {7: bench.cross_validate(ANGLES[7], RefinedOptions())}


def _time(work, *arguments):
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def _time_classify(stage, photos):
    faces = [
        crop(read_picture(each.path, grey=True), *place_of(each), stage.side) for each in photos
    ]
    return _time(list, map(stage.classify, faces))[1] / len(faces)


def _label(photos, centres):
    return nearest_class(centres, np.array([photo.yaw for photo in photos]))


def _summarise_guesses(photos, guesses, centres):
    pairs = zip(photos, guesses, strict=True)
    return summarise(
        [Outcome(each, centres[guess], None) for each, guess in pairs], Classes(centres)
    )


def _split(photos):
    return ([photo for photo in photos if photo.split == split] for split in ("train", "test"))


def _sample(photos, count):
    return [photos[index] for index in np.random.default_rng(SEED).permutation(len(photos))[:count]]
