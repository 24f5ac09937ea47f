"""AFLW2000, 300W-LP and Multi-PIE are tested on files written here in their layouts."""

from math import radians

import pytest
from scipy.io import savemat

from headpose_edge.errors import InputError
from headpose_trainer.datasets import open_dataset, read_dataset
from support import needs


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def write_pose_para(folder, name, pitch=0, yaw=0, roll=0):
    touch(folder, f"{name}.jpg")
    angles = [radians(pitch), radians(yaw), radians(roll)]
    savemat(folder / f"{name}.mat", {"Pose_Para": [[*angles, 225, 225, -80, 0.001]]})


def test_pointing04_has_its_own_angles_in_the_model_labels_squares():
    folder = needs.data("pointing04")
    dataset, labelled = open_dataset(folder), read_dataset(folder / "model-labels.csv")
    assert (len(dataset.photos), len(dataset.left_out)) == (2780, 10)
    assert [(each.path, each.box, each.split, each.subject) for each in dataset.photos] == [
        (each.path, each.box, each.split, each.subject) for each in labelled
    ]
    turned = [pair for pair in zip(dataset.photos, labelled, strict=True) if abs(pair[0].yaw) > 30]
    assert all(own.yaw * model.yaw > 0 and own.yaw % 15 == 0 for own, model in turned)


def test_pointing04_alone_squares_its_own_boxes(tmp_path):
    touch(tmp_path, "Personne03/personne03115-30+60.JPG", "Person02/person02200-90+0.jpg")
    (tmp_path / "Personne03/personne03115-30+60.txt").write_text(
        "x.jpg\n\nFace\n200\n150\n60\n100\n"
    )
    (tmp_path / "Person02/person02200-90+0.txt").write_text("x.jpg\n\nFace\n200\n150\n0\n0\n")
    dataset = open_dataset(tmp_path)
    [photo] = dataset.photos
    assert (photo.yaw, photo.pitch, photo.box) == (-60, -30, (150, 100, 100, 100))
    assert len(dataset.left_out) == 1
    assert dataset.foreign_boxes


@pytest.mark.parametrize(
    ("euler", "ours"),
    [
        ({"yaw": 40}, (-40, 0, 0)),
        ({"pitch": 25}, (0, 25, 0)),
        ({"roll": 10}, (0, 0, 10)),
        # In profile, their pitch only turns the head about its own nose.
        ({"yaw": 90, "pitch": 30}, (-90, 0, -30)),
    ],
)
def test_pose_para_is_converted(tmp_path, euler, ours):
    write_pose_para(tmp_path, "image00002", **euler)
    [photo] = read_dataset(tmp_path)
    assert (photo.yaw, photo.pitch, photo.roll) == pytest.approx(ours, abs=1e-6)


def test_300w_lp_renderings_of_one_photo_are_one_person(tmp_path, caplog):
    for name in ("AFW/AFW_134_1_0", "AFW/AFW_134_1_7", "AFW_Flip/AFW_134_1_3", "AFW/AFW_134_2_0"):
        write_pose_para(tmp_path, name)
    touch(tmp_path, "AFW/bad.jpg", "AFW/bad.mat", "landmarks/AFW/AFW_134_1_0_pts.mat")
    subjects = [photo.subject for photo in read_dataset(tmp_path)]
    assert sorted(subjects) == ["AFW_134_1"] * 3 + ["AFW_134_2"]
    assert "bad.mat" in caplog.text


def test_multipie_cameras_give_the_yaw(tmp_path):
    cameras = {"11_0": -90, "08_0": -45, "05_1": 0, "05_0": 15, "24_0": 90, "19_1": None}
    for camera in cameras:
        touch(
            tmp_path,
            f"session01/multiview/007/01/{camera}/007_01_01_{camera.replace('_', '')}_05.png",
        )
    photos = read_dataset(tmp_path)
    del cameras["19_1"]
    assert {photo.path.parent.name: photo.yaw for photo in photos} == cameras
    assert {photo.subject for photo in photos} == {"multipie-007"}


@pytest.mark.parametrize(
    "yaws",
    [
        {"Left": 45, "front": 0, "far right": -90},
        {"slight_left": 30, "left": 60, "right": -60},
        {"-22.5": -22.5, "0": 0, "+30": 30, "yaw_60": 60},
    ],
)
def test_class_folders(tmp_path, yaws):
    touch(tmp_path, *(f"{name}/{file}" for name in yaws for file in ("a.PNG", "._a.png", "a.txt")))
    photos = read_dataset(tmp_path)
    assert len({photo.subject for photo in photos}) == len(photos) == len(yaws)
    assert {photo.path.parent.name: photo.yaw for photo in photos} == yaws


def test_class_folders_may_name_splits_and_people(tmp_path):
    touch(tmp_path, "train/left/ann/1.jpg", "test/right/bo/1.jpg")
    facts = [(photo.split, photo.yaw, photo.subject) for photo in read_dataset(tmp_path)]
    assert facts == [("test", -45, "bo"), ("train", 45, "ann")]


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        ([], "known layout"),
        (["0/a.jpg", "1/a.jpg", "20/a.jpg"], "known layout"),
        (["left/a.jpg", "misc/a.jpg"], "misc: not a class"),
    ],
)
def test_an_unknown_layout_is_refused(tmp_path, names, problem):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match=problem):
        read_dataset(tmp_path)
