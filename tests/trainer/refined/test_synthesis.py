import cv2
import numpy as np
import pytest

from headpose_edge.kernels.constants import Output
from headpose_edge.kernels.loader import kernels
from headpose_edge.vision import reading
from headpose_edge.vision.sampling import crop
from headpose_trainer.refined.synthesis.sampler import Jitter, Sampler, make_scenery
from headpose_trainer.refined.synthesis.tiles import Tile, TileSet


def arrow_sampler(jitter, augmentation):
    """A "face" at (100, 90) of size 80, with a dark dot for a nose and a bright one above."""
    pixels = np.full((200, 200), 128, np.uint8)
    cv2.circle(pixels, (112, 84), 3, 0, -1)
    cv2.circle(pixels, (104, 79), 3, 255, -1)
    tiles = TileSet.pack([Tile(pixels, 100.5, 90.5, 80, (40, 20, 20))], 64)
    scenery = np.full((1, 128, 128), 128, np.uint8)
    return pixels, Sampler(tiles, np.ones(1), scenery, 64, 1.0, jitter, augmentation)


def find_dots(patch):
    middle = cv2.GaussianBlur(patch, (0, 0), 1.5)[26:36, 30:46]
    return np.array(cv2.minMaxLoc(middle)[2:])


def test_the_targets_lead_the_edge_back_to_the_face():
    pixels, sampler = arrow_sampler(Jitter(0.04, 0.06, 10), augmentation=0)
    batch = sampler.draw(60, np.random.default_rng(0))
    scores = np.pad(batch.targets, ((0, 0), (0, 2))) / reading._UNITS
    places = np.tile([32.0, 32, 64, 0], (60, 1))
    readings = kernels.to_readings(places, scores.astype(np.int32), reading._UNITS)
    expected, agreed = find_dots(crop(pixels, 100.5, 90.5, 80, 20, 64)), 0
    for patch, place in zip(batch.patches, readings, strict=True):
        aligned = crop(patch, *place[:4], 64)
        mirrored = reading.Reading(*place).facing_x < 0
        dots = find_dots(aligned[:, ::-1].copy() if mirrored else aligned)
        agreed += np.abs(dots - expected).max() <= 1
    assert agreed >= 54
    assert 15 < (batch.targets[:, Output.FACING_X] < 0).sum() < 45
    assert np.hypot(*batch.targets[:, :2].T) == pytest.approx(np.hypot(40, 20))


def test_a_seed_fixes_the_patches():
    sampler = arrow_sampler(Jitter(0.1, 0.1, 20), augmentation=2)[1]
    first, again, other = (sampler.draw(50, np.random.default_rng(s)).patches for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).mean() > 0.5


def test_scenery_needs_no_backgrounds():
    assert make_scenery([]).std(axis=(1, 2)).min() > 5
