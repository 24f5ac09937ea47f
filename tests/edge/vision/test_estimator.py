import csv

import cv2
import numpy as np
import pytest

from headpose_edge import Estimator
from headpose_edge.errors import ModelError
from headpose_edge.vision.settings import VisionSettings
from support import needs

FIXTURES = needs.ROOT / "tests/fixtures/faces"
CLASSES = ["far_right", "right", "front", "left", "far_left"]


def labelled(name, every):
    with needs.data(f"{name}/model-labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    return [(row, cv2.imread(str(needs.data(f"{name}/{row['file']}")))) for row in rows[::every]]


def portrait():
    return cv2.imread(str(needs.data("london/neutral_front/001_03.jpg")))


@pytest.mark.parametrize("model", ["default", "mblbp"])
@pytest.mark.parametrize("name", CLASSES)
def test_averaged_faces_get_their_class(name, model):
    [face] = Estimator(model).estimate(cv2.imread(str(FIXTURES / f"{name}.png")))
    assert (face.pose, face.id) == (name, 1)
    assert (face.roll is None) == (model == "mblbp")


@pytest.mark.parametrize(("name", "every"), [("pointing04", 7), ("london", 9)])
def test_real_faces_are_found_with_their_angles_and_boxes(name, every):
    estimator, cases, misses = Estimator(), labelled(name, every), []
    for row, picture in cases:
        for face in estimator.estimate(picture)[:1]:
            truth = [float(row[key]) for key in ("yaw", "pitch", "x", "y", "w")]
            misses.append(np.subtract([face.yaw, face.pitch, *face.box[:3]], truth))
    yaw, pitch, *box = np.abs(misses).mean(axis=0)
    assert len(misses) >= 0.97 * len(cases)
    assert yaw < 3.5
    assert pitch < 3
    assert max(box) < 8


def test_rooms_and_streets_hold_no_face():
    estimator, paths = Estimator(), sorted(needs.data("backgrounds/test").iterdir())
    assert sum(bool(estimator.estimate(cv2.imread(str(path)))) for path in paths) <= 2


@pytest.mark.parametrize("turn", [-40, 20, 40])
def test_roll_is_clockwise(turn):
    warp = cv2.getRotationMatrix2D((192, 192), -turn, 1)
    turned = cv2.warpAffine(portrait(), warp, (384, 384), borderMode=cv2.BORDER_REPLICATE)
    [upright], [face] = Estimator().estimate(portrait()), Estimator().estimate(turned)
    assert face.roll - upright.roll == pytest.approx(turn, abs=3)


def test_grey_and_bgr_agree():
    assert Estimator().estimate(portrait()) == Estimator().estimate(portrait()[..., 0]) != []


def test_eight_faces_come_largest_first():
    frame = np.full((720, 1280, 3), 200, np.uint8)
    for i in range(8):
        side, top, left = 270 + 7 * i, i // 4 * 360, i % 4 * 320
        frame[top : top + side, left : left + side] = cv2.resize(portrait(), (side, side))
    faces = Estimator().estimate(frame)
    assert [face.id for face in faces] == list(range(1, 9))
    assert [face.box[2] for face in faces] == sorted((f.box[2] for f in faces), reverse=True)
    assert len(Estimator(settings=VisionSettings(max_faces=3)).estimate(frame)) == 3


@pytest.mark.parametrize("window", [np.s_[133:277, 120:264], np.s_[:, 145:], np.s_[:255]])
def test_a_face_that_fills_or_leaves_the_frame_is_found(window):
    assert [face.pose for face in Estimator().estimate(portrait()[window])] == ["front"]


def test_the_range_of_sizes_is_a_setting():
    frame = cv2.copyMakeBorder(portrait(), 900, 900, 900, 900, cv2.BORDER_REPLICATE)
    assert Estimator().estimate(frame) == []
    assert len(Estimator(settings=VisionSettings(min_face=0.06)).estimate(frame)) == 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2, 3), (16, 16), (30, 30, 4)])
def test_tiny_frames_hold_no_face(shape):
    assert Estimator().estimate(np.zeros(shape, np.uint8)) == []


@pytest.mark.parametrize("setting", [{"min_face": 40, "max_face": 400}, {"max_faces": 0}])
def test_a_setting_out_of_range_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        VisionSettings(**setting)


def test_yunet_can_propose_the_faces():
    settings = VisionSettings(yunet=str(needs.data("yunet/face_detection_yunet_2023mar.onnx")))
    [theirs] = Estimator(settings=settings).estimate(portrait())
    [ours] = Estimator().estimate(portrait())
    assert theirs.yaw == pytest.approx(ours.yaw, abs=2)


def test_a_file_that_is_not_yunet_is_named():
    with pytest.raises(ModelError, match=r"front\.png"):
        Estimator(settings=VisionSettings(yunet=str(FIXTURES / "front.png")))
