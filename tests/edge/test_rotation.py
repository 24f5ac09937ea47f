import numpy as np
import pytest

from headpose_edge.vision.classes import PoseClasses, tilt_name
from headpose_edge.vision.rotation import from_facing, to_angles, to_facing, to_matrix

POSES = np.random.default_rng(0).uniform(-1, 1, (200, 3)) * (110, 75, 60)


def test_the_signs_follow_the_convention():
    assert to_matrix(90, 0, 0)[:, 2] == pytest.approx([1, 0, 0])  # the nose to the picture's right
    assert to_matrix(0, 90, 0)[:, 2] == pytest.approx([0, 1, 0])  # the nose up
    assert to_matrix(0, 0, 90)[:, 1] == pytest.approx([1, 0, 0])  # the crown to the right


def test_matrices_and_facings_give_the_angles_back():
    for pose in [*POSES, (0, 0, 20)]:
        assert to_angles(to_matrix(*pose)) == pytest.approx(pose)
        assert from_facing(*to_facing(*pose)) == pytest.approx(pose)


def test_turning_the_picture_turns_the_facing_and_adds_to_the_lean():
    for pose in POSES:
        x, y, lean = to_facing(*pose)
        turned = to_facing(*to_angles(to_matrix(0, 0, 30) @ to_matrix(*pose)))
        assert turned == pytest.approx([*(to_matrix(0, 0, 30) @ (x, y, 0))[:2], lean + 30])


def test_classes_speak_from_the_persons_side():
    names = [PoseClasses().name(yaw) for yaw in (-120, -67, -22, 22, 23, 68, None)]
    assert names == ["far_right", "right", "front", "front", "left", "far_left", "unknown"]
    assert PoseClasses((-90, 0, 90)).names == ("right", "front", "left")
    assert [tilt_name(pitch) for pitch in (-16, 0, 16, None)] == ["down", "level", "up", None]


@pytest.mark.parametrize("centres", [range(-60, 61, 15), range(-90, 91, 30), range(5, 90, 10)])
def test_every_class_has_its_own_name(centres):
    assert len(set(PoseClasses(centres).names)) == len(centres)
