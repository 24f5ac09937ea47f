from dataclasses import replace

import cv2
import numpy as np
import pytest

from headpose_edge import Estimator
from headpose_edge.errors import InputError
from headpose_edge.model.format import encode_model, load_model
from headpose_trainer.datasets import read_dataset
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
