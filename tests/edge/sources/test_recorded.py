import os
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from headpose_edge.errors import InputError
from headpose_edge.sources import CameraSettings, open_source, pacer
from support.clips import ffmpeg


def play(path, **settings):
    with open_source(CameraSettings(source=str(path), **{"fast": True, **settings})) as source:
        return list(source.frames())


def flag_rotation(clip, degrees, flagged):
    try:
        ffmpeg("-display_rotation", degrees, "-i", clip, "-c", "copy", flagged)
    except subprocess.CalledProcessError:  # before FFmpeg 6
        ffmpeg("-i", clip, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", flagged)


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
    monkeypatch.setattr(pacer, "time", clock)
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
    flag_rotation(clip, degrees, flagged)
    ffmpeg("-i", flagged, "-frames:v", 1, tmp_path / "shown.png")
    shown = cv2.imread(str(tmp_path / "shown.png"), cv2.IMREAD_GRAYSCALE)
    assert shown[4, 4] < 50
    assert np.array_equal(play(flagged)[0].pixels > 128, shown > 128)


@pytest.mark.parametrize("suffix", ["h264", "mjpeg"])
def test_a_file_without_timestamps_plays_at_the_set_rate_and_says_so(
    clip, tmp_path, caplog, suffix
):
    ffmpeg("-i", clip, tmp_path / f"raw.{suffix}")
    times = [frame.seconds for frame in play(tmp_path / f"raw.{suffix}", fps=15)]
    assert times == pytest.approx(np.arange(30) / 15)
    assert "camera.fps = 15" in caplog.text


@pytest.mark.parametrize(
    ("size", "aspect", "turn"), [("48:64", "2", 0), ("96:32", "1/2", 0), ("48:64", "2", 90)]
)
def test_pixels_are_made_square(clip, tmp_path, size, aspect, turn):
    ffmpeg("-i", clip, "-vf", f"scale={size},setsar={aspect}", tmp_path / "wide.mp4")
    flag_rotation(tmp_path / "wide.mp4", turn, tmp_path / "flagged.mp4")
    pixels = play(tmp_path / "flagged.mp4")[0].pixels
    assert pixels.shape == ((96, 64) if turn else (64, 96))
    assert [(pixels > 128).any(axis).sum() for axis in (0, 1)] == [16, 16]


@pytest.mark.parametrize(
    ("codec", "suffix"), [("h264", "ts"), ("hevc", "ts"), ("mpeg2video", "ts"), ("mjpeg", "mjpeg")]
)
def test_joined_recordings_keep_their_shapes_and_their_pace(clip, tmp_path, codec, suffix):
    parts = [tmp_path / f"{height}.{suffix}" for height in (64, 128)]
    for part in parts:
        ffmpeg("-i", clip, "-vf", f"scale=96:{part.stem},setsar=1", "-c:v", codec, part)
    (joined := tmp_path / f"joined.{suffix}").write_bytes(b"".join(p.read_bytes() for p in parts))
    frames = play(joined, fps=10)
    assert [len(frame.pixels) for frame in frames] == [64] * 30 + [128] * 30
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(60) / 10)


@pytest.mark.parametrize(
    ("unlit", "kept"),
    [
        ("mod(n,2)", range(0, 30, 2)),
        ("mod(n+1,2)", range(1, 30, 2)),
        ("mod(n,3)", range(0, 30, 3)),
        ("eq(n,5)+gt(n,20)", range(30)),  # a shadow, then a tunnel
    ],
)
def test_only_a_flashing_lamp_costs_frames(tmp_path, unlit, kept):
    scene = f"color=gray:96x64:r=10:d=3,drawbox=c=black@0.5:t=fill:enable='{unlit}'"
    ffmpeg("-f", "lavfi", "-i", scene, tmp_path / "a.mp4")
    assert [round(frame.seconds * 10) for frame in play(tmp_path / "a.mp4")] == list(kept)


@pytest.mark.parametrize("name", ["cut.avi", "cut.mkv", "cut.mp4"])
def test_a_cut_video_plays_what_is_there_and_says_so(tmp_path, caplog, name):
    path = tmp_path / name
    scene = ["-f", "lavfi", "-i", "testsrc=s=96x64:r=10:d=10"]
    ffmpeg(*scene, "-c:v", "mjpeg", "-movflags", "faststart", path)
    assert len(play(path)) == 100
    assert not caplog.text
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 92 // 100])
    assert 80 < len(play(path)) < 95
    assert "cut short" in caplog.text


@pytest.mark.parametrize(
    "encoding",
    ["a.mp4 yuv420p", "a.mp4 yuvj420p", "a.mp4 yuv422p", "a.mp4 yuv420p10le", "a.gif rgb8"],
)
def test_every_pixel_format_gives_the_scene(tmp_path, encoding):
    name, pixel_format = encoding.split()
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=96x62:d=0.1", "-pix_fmt", pixel_format, tmp_path / name)
    shown = cv2.cvtColor(cv2.VideoCapture(str(tmp_path / name)).read()[1], cv2.COLOR_BGR2GRAY)
    pixels = play(tmp_path / name)[0].pixels
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    assert np.corrcoef(grey.ravel(), shown.ravel())[0, 1] > 0.97


def test_a_trimmed_video_is_not_called_damaged(clip, tmp_path, caplog):
    ffmpeg("-ss", 1.5, "-i", clip, "-c", "copy", tmp_path / "trimmed.mp4")
    assert len(play(tmp_path / "trimmed.mp4")) == 15
    assert not caplog.text


@pytest.mark.parametrize(("settings", "fov"), [({}, 65), ({"rotation": 90}, 46), ({"fov": 90}, 90)])
def test_the_usual_field_of_view_spans_the_long_side(clip, settings, fov):
    with open_source(CameraSettings(source=str(clip), **settings)) as source:
        next(source.frames())
        assert source.fov == pytest.approx(fov, abs=0.1)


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


@pytest.mark.parametrize("shape", [(4, 6), (2, 4, 3)])
@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_every_mounting_gives_back_the_scene_with_left_still_left(
    tmp_path, rotation, mirror, shape
):
    scene = np.arange(24, dtype=np.uint8).reshape(shape)
    delivered = np.rot90(scene[:, ::-1] if mirror else scene, rotation // 90)  # anticlockwise
    cv2.imwrite(str(tmp_path / "a.png"), delivered)
    assert np.array_equal(play(tmp_path, rotation=rotation, mirror=mirror)[0].pixels, scene)
