import os
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from headpose_edge.errors import InputError
from headpose_edge.sources import CameraSettings, open_source, recorded
from support import needs


def play(path, **settings):
    with open_source(CameraSettings(source=str(path), **{"fast": True, **settings})) as source:
        return list(source.frames())


def ffmpeg(*arguments):
    subprocess.run([needs.program("ffmpeg"), "-v", "error", *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Three seconds at 10 fps, 96×64, with a white mark at the top left."""
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    ffmpeg("-f", "lavfi", "-i", "color=black:96x64:r=10:d=3,drawbox=0:0:16:16:white:fill", path)
    return path


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(recorded, "time", clock)
    return clock


def test_a_video_gives_every_frame_with_its_own_time(clip, clock):
    assert [frame.seconds for frame in play(clip)] == pytest.approx(np.arange(30) / 10)
    assert clock.now == 100


def test_a_video_keeps_its_pace_however_long_each_frame_takes(clip, clock):
    with open_source(CameraSettings(source=str(clip))) as source:
        for frame in source.frames():
            assert clock.now == pytest.approx(100 + frame.seconds)
            clock.now += 0.03


def test_a_long_gap_is_cut_short_but_keeps_its_time(clip, clock, tmp_path):
    ffmpeg("-itsscale", 50, "-i", clip, "-c", "copy", tmp_path / "lapse.mp4")
    assert play(tmp_path / "lapse.mp4", fast=False)[-1].seconds == pytest.approx(145)
    assert clock.now == pytest.approx(129)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phone_video_is_turned_as_a_player_turns_it(clip, tmp_path, degrees):
    flagged = tmp_path / "IMG 12:30 é.MOV"
    try:
        ffmpeg("-display_rotation", degrees, "-i", clip, "-c", "copy", flagged)
    except subprocess.CalledProcessError:  # before FFmpeg 6
        ffmpeg("-i", clip, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", flagged)
    ffmpeg("-i", flagged, "-frames:v", 1, tmp_path / "shown.png")
    shown = cv2.imread(str(tmp_path / "shown.png"))
    assert shown[4, 4, 0] < 50
    assert np.array_equal(play(flagged)[0].pixels > 128, shown > 128)


def test_raw_h264_from_a_pi_gets_rising_times(clip, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", tmp_path / "raw.h264")
    times = [frame.seconds for frame in play(tmp_path / "raw.h264")]
    assert len(times) == 30
    assert (np.diff(times) > 0).all()


def test_a_cut_video_plays_what_is_there_and_says_so(tmp_path, caplog):
    path = tmp_path / "cut.avi"
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=96x64:r=10:d=10", "-c:v", "mjpeg", path)
    assert len(play(path)) == 100
    assert not caplog.text
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 30 < len(play(path)) < 60
    assert "cut short" in caplog.text


def test_a_folder_plays_in_counting_order_and_names_what_it_skips(tmp_path, caplog):
    for number, name in [(1, "f1.png"), (2, "F2.PNG"), (10, "f10 é.png")]:
        (tmp_path / name).write_bytes(cv2.imencode(".png", np.full((8, 8), number, np.uint8))[1])
    for name in ("f3.jpg", "._f1.png", "notes.txt"):
        (tmp_path / name).write_text("not a picture")
    frames = play(tmp_path, fps=10)
    assert [(frame.pixels[0, 0], frame.seconds) for frame in frames] == [
        (1, 0),
        (2, 0.1),
        (10, 0.3),
    ]
    assert len(caplog.messages) == 1
    assert "f3.jpg" in caplog.text
    assert len(play((tmp_path / "f10 é.png").as_uri())) == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing.mp4", "no such file or folder"),
        ("empty", "no pictures"),
        ("bad", "none of its pictures"),
        ("bad/a.jpg", "not a picture"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, capfd, name, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/a.jpg").write_text("text")
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        play(tmp_path / name)
    assert capfd.readouterr().err == ""


def test_a_damaged_video_gets_one_message(tmp_path):
    """In a process of its own, as FFmpeg's log level is fixed by the first video opened."""
    (tmp_path / "a.mp4").write_text("text")
    command = [sys.executable, "-m", "headpose_edge", "run", "--source", tmp_path / "a.mp4"]
    environment = {key: value for key, value in os.environ.items() if "OPENCV" not in key}
    environment["STATE_DIRECTORY"] = str(tmp_path)
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    [message] = done.stderr.splitlines()
    assert done.returncode and "a.mp4: not a video" in message


def test_a_video_with_an_undecodable_name_is_refused(clip, tmp_path):
    path = tmp_path / "caf\udce9.mp4"
    path.symlink_to(clip)
    with pytest.raises(InputError, match="not UTF-8"):
        play(path)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_every_mounting_gives_back_the_scene_with_left_still_left(tmp_path, rotation, mirror):
    scene = np.arange(24, dtype=np.uint8).reshape(4, 6)
    delivered = np.rot90(scene[:, ::-1] if mirror else scene, rotation // 90)  # anticlockwise
    cv2.imwrite(str(tmp_path / "a.png"), delivered)
    assert np.array_equal(play(tmp_path, rotation=rotation, mirror=mirror)[0].pixels, scene)
