import numpy as np
import pytest

from headpose_edge.sources.exposure import GAMMA, TARGET_LUMA, FaceExposure

BOX = (40, 10, 20, 20)


def film(scene, box_at, seconds):
    """The compensation at each frame of a camera that follows it with a lag, as a Pi's does."""
    exposure, asked, applied, history = FaceExposure(), 0.0, 0.0, []
    for index in range(seconds * 30):
        applied += 0.2 * (asked - applied)
        luma = np.clip(scene * 2 ** (applied / GAMMA), 0, 255).astype(np.uint8)
        stops = exposure.update(luma, box_at(index / 30), index / 30)
        asked = asked if stops is None else stops
        history.append(asked)
    return history


def cab(face, background):
    scene = np.full((48, 64), float(background))
    scene[10:30, 40:60] = face
    return scene


@pytest.mark.parametrize("face", [55, 80, 200, 380])
def test_it_settles_within_four_seconds_and_stays_still(face):
    settled = set(film(cab(face, 128), lambda seconds: BOX, 8)[120:])
    assert len(settled) == 1
    assert face * 2 ** (settled.pop() / GAMMA) == pytest.approx(TARGET_LUMA, rel=0.1)


def test_it_holds_through_a_glance_and_lets_go_of_an_empty_seat():
    history = film(cab(60, 128), lambda seconds: BOX if seconds < 4 else None, 12)
    assert history[6 * 30] == history[4 * 30] > 1
    assert set(history[8 * 30 :]) == {0}


def test_a_face_too_dark_or_too_bright_to_find_is_looked_for():
    assert set(film(cab(15, 200), lambda seconds: None, 12)) == {0, 2}
    assert set(film(cab(400, 5), lambda seconds: None, 12)) == {0, 2, -2}


def test_a_box_outside_the_picture_changes_nothing():
    assert set(film(cab(40, 40), lambda seconds: (-90, -90, 50, 50), 2)) == {0}


def test_it_stops_where_libcamera_stops_following():
    assert max(film(cab(5, 128), lambda seconds: BOX, 8)) == 2.5
