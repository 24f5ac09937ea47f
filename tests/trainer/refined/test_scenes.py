import cv2
import numpy as np
import pytest

from headpose_edge import Estimator
from headpose_edge.model.format import load_model
from headpose_trainer.datasets import read_dataset
from headpose_trainer.refined.material import Material
from headpose_trainer.refined.plans import POSE
from headpose_trainer.refined.synthesis.mining import FalseFaces
from headpose_trainer.refined.synthesis.nodding import _drop
from headpose_trainer.refined.synthesis.tiles import cut_tile
from support import needs


@pytest.fixture(scope="module")
def heads():
    photos = read_dataset(needs.data("heads/model-labels.csv"))
    return [(p, cv2.imread(str(p.path), 0)) for p in photos[-400:] if p.split == "train"]


def mine(tiles, capacity=300):
    model, material = load_model(), Material(tiles, [], [], 0)
    faces = material.sample_faces(model.pose.side, model.pose.reach_percent, POSE.jitter)
    false_faces = FalseFaces(material.scenes, faces, capacity, 0)
    for numbers in (range(300), range(300, 600)):
        false_faces.mine(model.detector, model.aligner, model.pose, numbers)
    return false_faces, FalseFaces(material.scenes, faces, capacity, 0)


def test_bystanders_are_not_mined_as_false_faces(heads):
    tiles = []
    for photo, picture in heads:
        crowded = picture.copy()
        crowded[60:140, :62] = cv2.resize(heads[0][1][45:175, 62:162], (62, 80))
        if photo.yaw < -20 or abs(photo.yaw) < 10:  # so that it stands clear of the skull
            tiles.append(cut_tile(photo, crowded))
    assert np.mean([len(Estimator().estimate(tile.pixels)) > 1 for tile in tiles[:30]]) > 0.7
    false_faces, estimator = mine(tiles)[0], Estimator()
    assert len(false_faces.rows) > 50
    for x, y, size, _, _, number, *_ in false_faces.rows:
        scene = false_faces._scene(int(number))
        if not scene.upside_down:
            for face in estimator.estimate(scene.pixels):
                left, top, side, _ = face.box
                is_on_it = np.hypot(x - left - side / 2, y - top - side / 2) < 0.15 * side
                assert not (is_on_it and 0.8 < size / side < 1.25 and face.confidence > 0.9)


def test_mined_faces_come_back_whole_from_their_rows(heads):
    mined, restored = mine([cut_tile(*head) for head in heads], capacity=40)
    restored.restore(mined.rows)
    one, other = (each.sampler().draw(99, np.random.default_rng(0)) for each in (mined, restored))
    assert len(mined.rows) == 40
    assert (one.patches == other.patches).all()


def test_a_dropped_head_reads_lower_at_the_place_that_its_tile_gives(heads):
    estimator, changes, misses = Estimator(), [], []
    for tile in [cut_tile(*head) for head in heads if abs(head[0].yaw) < 15][:30]:
        dropped = _drop(tile, 20)
        for face in estimator.estimate(dropped.pixels)[:1]:
            changes.append(face.pitch - tile.orientation[1])
            misses.append((face.box[0] + face.box[2] / 2 - dropped.x) / tile.size)
    assert len(changes) > 25
    assert -25 < np.median(changes) < -7
    assert np.median(np.abs(misses)) < 0.06
