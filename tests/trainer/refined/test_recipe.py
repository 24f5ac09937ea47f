from dataclasses import replace

import cv2
import numpy as np
import pytest

from headpose_edge import Estimator
from headpose_edge.errors import InputError
from headpose_edge.model.format import encode_model, load_model
from headpose_trainer.datasets import read_dataset
from headpose_trainer.datasets.faces import FaceFinder
from headpose_trainer.refined import recipe, validation
from headpose_trainer.refined.checkpoints import Checkpoint
from support import needs


@pytest.fixture(scope="module")
def photos():
    rows = read_dataset(needs.data("pointing04/model-labels.csv"))
    return [photo for photo in rows if photo.split == "train"][::11]


def train(photos, **options):
    defaults = {"backgrounds": None, "init": None, "seed": 0, "checkpoints": None}
    return recipe.train_refined(photos, **defaults | options)


def yaw_misses(model, photos):
    estimator = Estimator(model)
    found = [(estimator.estimate(cv2.imread(str(photo.path))), photo) for photo in photos]
    return np.array([faces[0].yaw - photo.yaw for faces, photo in found if faces])


def test_an_interrupted_run_resumes_to_the_same_bytes(photos, tmp_path, monkeypatch):
    mining = replace(recipe.POSE.mining, scenes=20, kept=30)
    monkeypatch.setattr(recipe, "POSE", replace(recipe.POSE, round_samples=1024, mining=mining))
    monkeypatch.setattr(recipe, "_LEAST_FOR_ALL_STAGES", 0)
    monkeypatch.setattr(validation, "_LEAST_FOUND", 0)
    options = {"backgrounds": needs.data("backgrounds/train"), "samples": 3072}
    whole = encode_model(train(photos, **options))
    save, saved = Checkpoint.save, []

    def save_then_stop(checkpoint, arrays):
        save(checkpoint, arrays)
        saved.append(checkpoint)
        if len(saved) == 3:  # the detector, the aligner, and a third of the pose stage
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        train(photos, checkpoints=tmp_path, **options)
    assert encode_model(train(photos, checkpoints=tmp_path, **options)) == whole
    assert len(saved) == 5


def test_a_pose_stage_from_scratch_learns_and_runs_behind_the_bundled_stages(photos):
    model = train(photos, samples=50_000, backgrounds=needs.data("backgrounds/train"))
    assert (model.aligner.leaves == load_model().aligner.leaves).all()
    misses = yaw_misses(model, photos[::3])
    assert len(misses) > 0.9 * len(photos[::3])
    assert np.abs(misses).mean() < 12


def test_init_adapts_to_labels_that_give_only_yaw(photos):
    wider = [replace(photo, yaw=1.25 * photo.yaw, pitch=None, roll=None) for photo in photos]
    adapted = train(wider[::2], init=load_model(), samples=20_000)
    before, after = (np.abs(yaw_misses(m, wider[1::2])).mean() for m in (None, adapted))
    assert after < 0.6 * before
    assert adapted.provenance["pose"]["adapted_from"]["checksum"] == load_model().checksum


def test_a_model_that_finds_no_face_is_not_returned(photos):
    with pytest.raises(InputError, match="raise --samples"):
        train(photos[:20], samples=256)


def test_init_needs_a_refined_model(photos):
    with pytest.raises(InputError, match="mblbp"):
        train(photos, init=load_model("mblbp"), samples=1)


def test_an_eye_stage_is_learned_from_eye_labels(monkeypatch):
    rows = [p for p in read_dataset(needs.data("heads/model-labels.csv")) if p.split == "train"]
    shut = [p for p in rows if (p.eyes_closed or 0) > 0.9][:120]
    wide = [p for p in rows if p.eyes_closed == 0][:120]
    # Labels the wrong way round, which no bundled stage could satisfy.
    swapped = [replace(p, eyes_closed=1 - p.eyes_closed) for p in shut[:100] + wide[:100]]
    monkeypatch.setattr(recipe, "_LEAST_EYES", 100)
    monkeypatch.setattr(recipe, "POSE", replace(recipe.POSE, mining=None))
    model = train(swapped, init=replace(load_model(), eyes=None), samples=48_000)
    finder = FaceFinder(model)
    faces = ([finder.find(p, cv2.imread(str(p.path))) for p in each[100:]] for each in (shut, wide))
    for_shut, for_wide = (
        np.nanmean(np.array([f.eyes_closed for f in fs if f], float)) for fs in faces
    )
    assert for_wide > for_shut + 0.4
    assert model.provenance["eyes"]["samples"] == 48_000
