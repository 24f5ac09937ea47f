"""The data, the folds and the store of finished results."""

import json
import sys
import time
from dataclasses import replace
from functools import cached_property

from headpose_edge.system.atomic import write_atomically
from headpose_trainer.classes import Classes, keep_exactly_at
from headpose_trainer.datasets import read_dataset
from headpose_trainer.report.evaluate import Fold, run_folds, train_folds
from headpose_trainer.report.metrics import summarise
from headpose_trainer.report.usage import measure_usage

from .conditions import CONDITIONS

N_FOLDS = 5
SEED = 0
ANGLES = {
    3: (-90, 0, 90),
    5: (-90, -45, 0, 45, 90),
    7: tuple(range(-90, 91, 30)),
    9: tuple(range(-60, 61, 15)),  # steps of 22.5° are not on Pointing'04's grid
}
NARROW = tuple(range(-45, 46, 15))  # the second paper's seven classes


class Bench:
    def __init__(self, data, output):
        self.data = data
        output.mkdir(parents=True, exist_ok=True)
        self._path = output / "results.json"
        self._results = json.loads(self._path.read_bytes()) if self._path.exists() else {}

    def remember(self, settings, work):
        """The stored result for these settings, or else that of `work`, which is then stored."""
        key = repr(settings)
        if key not in self._results:
            started = time.process_time()
            self._results[key] = json.loads(json.dumps(work()))
            write_atomically(self._path, json.dumps(self._results).encode())
            print(f"{time.process_time() - started:4.0f} s  {key}", file=sys.stderr)
        return self._results[key]

    @cached_property
    def _pointing(self):
        return read_dataset(self.data / "pointing04")

    def photos(self, angles):
        return keep_exactly_at(angles, self._pointing)

    def cross_validate(self, angles, options, readings=None):
        """Summaries of one set of folds: under each condition, and under each of `readings`.

        A reading is a name and a function that changes a trained stage, so it costs no training.
        """
        readings = readings or {}

        def work():
            classes = Classes(angles)
            folds = train_folds(self.photos(angles), classes, options, N_FOLDS, SEED)
            results = {
                name: summarise(run_folds(folds, alter), classes)
                for name, alter in CONDITIONS.items()
            }
            for name, change in readings.items():
                results[name] = summarise(run_folds(change_folds(folds, change)), classes)
            return results | {"shares": measure_usage([fold.stage for fold in folds]).shares}

        return self.remember((angles, options, *readings), work)


def change_folds(folds, change):
    return [Fold(change(fold.stage), fold.held_out) for fold in folds]


def first_trees(count):
    """Trees are grown independently, so a large forest holds every smaller one."""
    return lambda stage: replace(stage, yaw_roots=stage.yaw_roots[:count])
