from dataclasses import replace
from pathlib import Path

import pytest

from headpose_edge.model.format import load_model
from headpose_trainer.datasets import Photo, read_dataset
from headpose_trainer.refined.validation import split_validation, validate
from support import needs


def album(people, each):
    return [
        Photo(Path(f"{p}-{n}.jpg"), f"person {p}", 0) for p in range(people) for n in range(each)
    ]


@pytest.mark.parametrize(("people", "each"), [(1, 80), (3, 30), (16, 5), (80, 1), (2400, 1)])
def test_adapting_always_holds_photos_out(people, each):
    photos = album(people, each)
    kept, held = split_validation(photos, adapting=True)
    assert len(kept) + len(held) == len(photos)
    assert 0.03 < len(held) / len(photos) < 0.15
    assert people < 8 or not {p.subject for p in kept} & {p.subject for p in held}


def test_a_small_set_is_otherwise_trained_on_whole():
    assert split_validation(album(16, 5))[1] == []


def test_a_result_that_is_worse_than_its_start_is_called_so(caplog):
    photos = [
        p for p in read_dataset(needs.data("pointing04/model-labels.csv")) if p.split == "train"
    ]
    good = load_model()
    rough = replace(good, pose=good.aligner)
    validate(good, rough, photos, photos[::40])
    assert "worse" not in caplog.text
    validate(rough, good, photos, photos[::40])
    assert "worse than the one it started from" in caplog.text
