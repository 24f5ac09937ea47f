import importlib
import os
import subprocess
import sys

import numpy as np
import psutil
import pytest

from headpose_edge.errors import InputError
from headpose_edge.sources import CameraSettings, live, open_source
from headpose_edge.sources.sensor import full_view_mode
from headpose_edge.system import board
from support import needs
from support.broker import wait_until
from support.fake_picamera2 import SENSORS, Hardware, Platform
from support.watching import next_frame, reach_state, watch


@pytest.fixture
def hardware(monkeypatch):
    hardware = Hardware()
    monkeypatch.setitem(sys.modules, "picamera2", hardware.module())
    monkeypatch.setattr(importlib, "reload", hardware.probe)
    monkeypatch.setattr(live, "RETRY_SECONDS", (0.01,))
    monkeypatch.setattr(live, "IDLE_SECONDS", 0.02)
    yield hardware
    hardware.driver_answers.set()


def camera(**settings):
    return open_source(CameraSettings(**settings))


@pytest.mark.parametrize(
    ("sensor", "width", "fps", "size"),
    [
        ("imx219", 640, 30, (1640, 1232)),
        ("imx708", 640, 30, (2304, 1296)),
        ("ov5647", 640, 30, (1296, 972)),
        ("imx219", 640, 90, (1640, 1232)),  # slower than asked rather than cropped
        ("imx219", 1920, 15, (3280, 2464)),
    ],
)
def test_the_mode_with_the_full_view_is_chosen(sensor, width, fps, size):
    mode = full_view_mode(SENSORS[sensor], width, fps)
    assert (mode["size"], mode["bit_depth"]) == (size, 10)


@pytest.mark.parametrize(("sensor", "shape"), [("imx219", (480, 640)), ("imx708", (360, 640))])
def test_the_picture_keeps_the_shape_of_the_sensor(hardware, sensor, shape):
    hardware.modes = SENSORS[sensor]
    with camera(fps=20) as source:
        assert next_frame(source).pixels.shape == shape
    assert hardware.configuration["sensor"]["output_size"] == SENSORS[sensor][1]["size"]
    assert hardware.controls["FrameDurationLimits"] == (50000, 50000)


@pytest.mark.parametrize(
    ("model", "settings", "fov"),
    [
        ("imx219", {}, 62.2),
        ("imx219", {"rotation": 90}, 48.8),  # the module's stated vertical view
        ("imx219", {"width": 480, "height": 480}, 48.8),
        ("imx219", {"fov": 120}, 120),
        ("imx708_wide_noir", {}, 102),
        ("imx477", {}, 65),  # sold without a lens
    ],
)
def test_the_field_of_view_is_that_of_the_frames_delivered(hardware, model, settings, fov):
    hardware.model = model
    with camera(**settings) as source:
        next_frame(source)
        assert source.fov == pytest.approx(fov, abs=0.2)


def test_luma_is_lent_without_a_copy_and_without_its_padding(hardware):
    scene = np.random.default_rng(0).integers(0, 200, (300, 400), np.uint8)
    hardware.scene = lambda height, width: scene
    with camera(width=400, height=300) as source:
        frame = next_frame(source)
        assert np.array_equal(frame.pixels[:-1], scene[:-1])
        assert any(np.shares_memory(frame.pixels, buffer) for buffer in hardware.buffers)
    wait_until(lambda: hardware.closes == 1)
    assert frame.pixels.size == 0


def test_a_slow_reader_keeps_its_frame_and_then_gets_the_newest(hardware):
    hardware.scene = lambda height, width: np.full((height, width), min(hardware.frames, 255))
    with camera(width=64) as source:
        frame = next_frame(source)
        first = int(frame.pixels[0, 0])
        wait_until(lambda: hardware.frames > first + 30)
        assert (frame.pixels[:-1] == first).all()
        assert next_frame(source).pixels[0, 0] >= first + 29
    assert hardware.attempts == 1  # it never ran out of buffers


@pytest.mark.parametrize(
    ("fault", "value", "state", "hint"),
    [
        ("present", False, "absent", "ribbon cable"),
        ("busy", True, "busy", "fuser"),
        ("buffers_forbidden", True, "absent", "group video"),
    ],
)
def test_retries_leak_nothing_and_end_in_frames(hardware, fault, value, state, hint):
    setattr(hardware, fault, value)
    with camera() as source:
        reach_state(source, state)
        assert hint in source.problem
        descriptors = psutil.Process().num_fds()
        watch(source, lambda frame: hardware.attempts > 25)
        assert psutil.Process().num_fds() < descriptors + 8
        setattr(hardware, fault, not value)
        next_frame(source)
        assert (source.state, source.problem) == ("ok", None)


@pytest.mark.parametrize("tuning", [None, "imx219_noir.json"])
def test_a_pi_5_whose_devices_appear_after_the_import(hardware, monkeypatch, tuning):
    hardware.platform, hardware.present = Platform.PISP, False
    monkeypatch.setitem(sys.modules, "picamera2", hardware.module())
    monkeypatch.setenv("LIBCAMERA_RPI_CONFIG_FILE", "vc4/rpi_apps.yaml")  # as that import does
    with camera(tuning=tuning) as source:
        reach_state(source, "absent")
        hardware.present = True
        next_frame(source)
    assert hardware.tuning == (tuning and {"path": f"pisp/{tuning}"})


def test_an_older_picamera2_is_busy_too(hardware):
    hardware.busy, hardware.names_causes = True, False
    with camera() as source:
        reach_state(source, "busy")


def test_a_slow_camera_is_given_time_to_settle(hardware):
    with camera(fps=1) as source:
        next_frame(source)
    assert hardware.attempts == 1


def test_a_loose_cable_is_frozen_then_unplugged_then_recovered(hardware):
    with camera() as source:
        next_frame(source)
        hardware.cable_loose = True
        reach_state(source, "frozen")
        hardware.present = False
        reach_state(source, "unplugged")
        hardware.present, hardware.cable_loose = True, False
        next_frame(source)
        assert not source.hung


def test_a_driver_that_hangs_in_stop_is_reported_and_holds_nothing_up(hardware, monkeypatch):
    monkeypatch.setattr(live, "CALL_LIMIT_SECONDS", 0.5)
    with camera() as source:
        next_frame(source)
        hardware.driver_answers.clear()
        hardware.cable_loose = True
        watch(source, lambda frame: source.hung and "driver hangs" in (source.problem or ""))
        assert source.state == "frozen"


@pytest.mark.parametrize("face_luma", [45, 250])
def test_exposure_follows_the_face_not_the_windscreen(hardware, face_luma):
    scene = np.full((48, 64), 255 - face_luma)
    scene[10:30, 40:60] = face_luma
    hardware.scene = lambda height, width: scene
    with camera(width=64) as source:

        def well_exposed(frame):
            source.expose_for((40, 10, 20, 20))
            return frame is not None and 90 < frame.pixels[20, 50] < 150

        watch(source, well_exposed)
    assert (hardware.controls["ExposureValue"] > 0) == (face_luma < 120)


def test_exposure_can_be_left_to_the_camera(hardware):
    with camera(face_exposure=False) as source:
        next_frame(source)
        source.expose_for((0, 0, 100, 100))
    assert "ExposureValue" not in hardware.controls


def test_tuning(hardware):
    with camera(tuning="imx219_noir.json") as source:
        next_frame(source)
    assert hardware.tuning == {"path": "vc4/imx219_noir.json"}
    with pytest.raises(InputError, match=r"camera\.tuning: cannot load noir"):
        camera(tuning="noir")


def test_a_tuning_file_that_does_not_suit_is_named(hardware, caplog):
    with camera(tuning="rejected.json") as source:
        reach_state(source, "absent")
        assert "rejects camera.tuning = rejected.json" in source.problem
    wait_until(lambda: not hardware.acquired)
    with camera(tuning="ov5647_noir.json") as source:
        next_frame(source)
    assert "is for an ov5647, but this camera is an imx219" in caplog.text


def test_a_camera_that_libcamera_may_not_open_is_not_called_missing(
    hardware, tmp_path, monkeypatch
):
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/media0").touch()
    monkeypatch.setattr(board, "ROOT", tmp_path)
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # root may open anything
    hardware.present = False
    with camera() as source:
        reach_state(source, "absent")
        assert "permission denied" in source.problem


def test_a_board_with_little_memory_gets_the_best_mode_that_works(hardware):
    hardware.modes, hardware.memory = SENSORS["imx708"], 20 * 2**20
    hardware.broken_modes = [SENSORS["imx708"][2]]
    with camera() as source:
        next_frame(source)
    assert hardware.configuration["sensor"]["output_size"] == (2304, 1296)
    wait_until(lambda: not hardware.acquired)
    with camera(width=4096) as source:
        reach_state(source, "absent")
        assert "no memory for its buffers" in source.problem


def test_one_picture_over_and_over_is_frozen_until_it_changes(hardware, monkeypatch):
    monkeypatch.setattr(live, "REPEAT_SECONDS", 0.1)
    monkeypatch.setattr(live, "REOPEN_REPEATING_SECONDS", 0.1)
    hardware.scene = lambda height, width: np.indices((height, width))[1]
    hardware.repeats = True
    with camera(width=64) as source:
        watch(source, lambda frame: "repeats one picture" in (source.problem or ""))

        def reopened_twice(frame):
            assert (frame, source.state) == (None, "frozen")
            return hardware.attempts > 3

        watch(source, reopened_twice)
        hardware.repeats = False
        next_frame(source)
        assert source.state == "ok"


@pytest.mark.parametrize(("contrast", "repeats"), [(0, True), (1, False)])
def test_neither_black_nor_a_still_scene_is_frozen(hardware, monkeypatch, contrast, repeats):
    monkeypatch.setattr(live, "REPEAT_SECONDS", 0.01)
    hardware.scene = lambda height, width: contrast * np.indices((height, width))[1]
    hardware.repeats = repeats
    with camera(width=64) as source:
        watch(source, lambda frame: hardware.frames > 40)
        assert "repeats" not in (source.problem or "")


def test_only_the_lit_frames_of_a_flashing_lamp_come_through(hardware):
    hardware.scene = lambda height, width: np.full((height, width), 50 + 60 * (hardware.frames % 2))
    with camera(width=64) as source:
        wait_until(lambda: hardware.frames > 15)
        assert {next_frame(source).pixels[0, 0] for _ in range(20)} == {110}


def test_settings_that_need_no_reopening_apply_from_the_next_frame(hardware):
    with camera(width=64) as source:
        next_frame(source)
        source.expose_for((0, 0, 40, 40))
        assert hardware.controls["ExposureValue"] > 0
        source.reconfigure(CameraSettings(width=64, rotation=90, fov=90, face_exposure=False))
        assert next_frame(source).pixels.shape == (64, 48)
        source.expose_for((0, 0, 40, 40))
        assert source.fov == pytest.approx(73.7, abs=0.1)
    assert (hardware.controls["ExposureValue"], hardware.attempts) == (0, 1)


def test_a_pi_camera_runs_without_opencv():
    code = """
import sys
from support.fake_picamera2 import Hardware
from headpose_edge.sources import CameraSettings, open_source
sys.modules["picamera2"] = Hardware().module()
with open_source(CameraSettings(rotation=90, mirror=True)) as source:
    print(next(filter(None, source.frames())).pixels.shape, "cv2" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=needs.ROOT / "tests")
    assert output.strip() == b"(640, 480) False"


def test_a_second_camera_that_is_not_there(hardware):
    with camera(source="picamera:1") as source:
        reach_state(source, "absent")


def test_a_format_without_a_luma_plane_is_not_misread(hardware):
    hardware.format = "YUYV"
    with camera() as source:
        reach_state(source, "absent")
        assert "/dev/video" in source.problem


@pytest.mark.parametrize(
    ("statement", "hint"),
    [
        ("raise ValueError('numpy.dtype size changed')", "pip uninstall numpy"),
        ("import libcamera_is_missing", "--system-site-packages"),
    ],
)
def test_a_broken_picamera2_gets_a_repair_hint(tmp_path, monkeypatch, statement, hint):
    (tmp_path / "picamera2.py").write_text(statement)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=hint):
        camera()
