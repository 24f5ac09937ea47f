"""Raspberry Pi ribbon cameras, through picamera2: the luma plane, in the camera's own buffer."""

import atexit
import gc
import importlib
import logging
import os
import time
from contextlib import ExitStack, suppress
from types import ModuleType
from typing import Any

import numpy as np

from ..errors import InputError
from .exposure import FaceExposure
from .live import Camera, Fault
from .orientation import cropped_fov
from .settings import CameraSettings
from .source import Box, Frame

SensorMode = dict[str, Any]

FIRST_FRAME_SECONDS = 8.0
SETTLING_FRAMES = 15  # the camera drops frames until its exposure has settled
FRAME_SECONDS = 2.0
BUFFERS = 6  # up to three are with us
LUMA_FIRST = ("YUV420", "YVU420", "NV12", "NV21")
# Degrees across each sensor behind its module's own lens, from Raspberry Pi's specifications.
MODULE_FOVS = {"ov5647": 53.5, "imx219": 62.2, "imx708": 66.0, "imx708_wide": 102.0, "imx500": 66.3}
_RELEASED = np.zeros((0, 0), np.uint8)


class PiCamera(Camera):
    def __init__(self, number: int, settings: CameraSettings) -> None:
        self.name = f"picamera:{number}" if number else "picamera"
        self._number = number
        self._settings = settings
        self._library = _import_picamera2()
        self._tuning = self._load_tuning(settings.tuning) if settings.tuning else None
        self._camera: Any = None
        self._is_retry = False
        self._size = (0, 0)
        self._exposure: FaceExposure | None = None
        self._loans: dict[Frame, ExitStack] = {}

    def open(self) -> None:
        settings = self._settings
        camera = self._camera = self._acquire()
        atexit.unregister(camera.close)  # a hung driver would hang the exit too
        modes = [mode for mode in camera.sensor_modes if "crop_limits" in mode]
        options: dict[str, Any] = {}
        shape = 3 / 4
        if modes:
            mode = full_view_mode(modes, settings.width, settings.fps)
            options["sensor"] = {"output_size": mode["size"], "bit_depth": mode["bit_depth"]}
            shape = mode["size"][1] / mode["size"][0]
        if "FrameDurationLimits" in camera.camera_controls:
            options["controls"] = {"FrameDurationLimits": (round(1e6 / settings.fps),) * 2}
        size = (settings.width, settings.height or round(settings.width * shape / 2) * 2)
        # A preview has full-range luma, where a small video has 16 to 235.
        camera.configure(
            camera.create_preview_configuration(
                main={"size": size, "format": "YUV420"}, raw=None, buffer_count=BUFFERS, **options
            )
        )
        stream = camera.camera_configuration()["main"]  # libcamera adjusts what it cannot give
        if stream["format"] not in LUMA_FIRST:
            raise Fault("absent", "this is a USB camera; give its /dev/video path as the source")
        self._size = stream["size"]
        if fov := MODULE_FOVS.get(camera.camera_properties["Model"].removesuffix("_noir")):
            width, height = self._size  # a picture taller than the sensor's shape loses its sides
            self.fov = cropped_fov(fov, min(1, shape * width / height))
        steerable = settings.face_exposure and "ExposureValue" in camera.camera_controls
        self._exposure = FaceExposure() if steerable else None
        camera.start()
        self.release(self._capture(FIRST_FRAME_SECONDS + SETTLING_FRAMES / settings.fps))

    def read(self) -> Frame:
        return self._capture(FRAME_SECONDS)

    def release(self, frame: Frame) -> None:
        frame.pixels = _RELEASED  # picamera2 cannot unmap a buffer while a view of it lives
        self._loans.pop(frame).close()

    def expose_for(self, frame: Frame, box: Box | None) -> None:
        if self._exposure is not None:
            stops = self._exposure.update(frame.pixels, box, frame.seconds)
            if stops is not None:
                self._camera.set_controls({"ExposureValue": stops})

    def close(self) -> None:
        camera, self._camera = self._camera, None
        self._loans.clear()
        if camera is not None:
            camera.cancel_all_and_flush()  # a capture that timed out is queued ahead of the stop
            try:
                camera.stop()
            finally:
                camera.close()

    def _capture(self, timeout: float) -> Frame:
        with ExitStack() as loan:
            try:
                request = loan.enter_context(self._camera.captured_request(wait=timeout))
            except TimeoutError:
                raise Fault(
                    "frozen", "frames have stopped; power off and reseat the ribbon cable"
                ) from None
            planes = loan.enter_context(self._library.MappedArray(request, "main", write=False))
            width, height = self._size
            luma = planes.array[:height, :width]  # rows are padded, and the colour planes follow
            luma.flags.writeable = False
            frame = Frame(luma, time.monotonic())
            self._loans[frame] = loan.pop_all()
        return frame

    def _acquire(self) -> Any:
        if self._is_retry:
            gc.collect()  # a closed Picamera2 holds three descriptors in reference cycles
            with suppress(AttributeError):  # picamera2's insides may change
                self._notice_pi_5()
        self._is_retry = True
        # Built in two steps to reach the half-made object when the second fails.
        camera = self._library.Picamera2.__new__(self._library.Picamera2)
        try:
            camera.__init__(self._number, tuning=self._tuning)
        except (RuntimeError, IndexError, OSError) as error:
            _clear_failed_attempt(camera)
            if isinstance(error, PermissionError):
                raise Fault(
                    "absent", "permission denied; add this user to the group video"
                ) from error
            if _is_busy(error):
                raise Fault(
                    "busy", "another program has it; `sudo fuser -v /dev/media*` names it"
                ) from error
            raise Fault(
                "absent",
                "not found; power off and reseat the ribbon cable, "
                "then check `rpicam-hello --list-cameras` and config.txt",
            ) from error
        return camera

    def _notice_pi_5(self) -> None:
        """picamera2 tells a Pi 5 by its devices, once, at import.

        If udev had not reached them, it chose a Pi 4's files, with which libcamera finds no camera.
        """
        picamera2 = self._library.Picamera2
        if picamera2.platform.name == "VC4":
            picamera2.platform = importlib.reload(self._library.platform).get_platform()
            if picamera2.platform.name != "VC4":
                os.environ.pop("LIBCAMERA_RPI_CONFIG_FILE", None)
                if self._settings.tuning:
                    self._tuning = self._load_tuning(self._settings.tuning)

    def _load_tuning(self, name: str) -> dict[str, Any]:
        try:
            return self._library.Picamera2.load_tuning_file(name)
        except (RuntimeError, OSError, ValueError) as error:
            raise InputError(
                f"camera.tuning: cannot load {name} ({error}); "
                "the names are in /usr/share/libcamera/ipa/rpi"
            ) from error


def full_view_mode(modes: list[SensorMode], width: int, fps: float) -> SensorMode:
    """The cheapest mode that sees the whole sensor. Left alone, libcamera picks a cropped one."""

    def view(mode: SensorMode) -> int:
        return mode["crop_limits"][2] * mode["crop_limits"][3]

    def cost(mode: SensorMode) -> tuple[float, int, int, int]:
        too_slow = max(fps - mode["fps"], 0)
        too_small = max(width - mode["size"][0], 0)
        return too_slow, too_small, mode["size"][0], abs(mode["bit_depth"] - 10)

    widest = max(map(view, modes))
    return min((mode for mode in modes if view(mode) >= 0.99 * widest), key=cost)


def _import_picamera2() -> ModuleType:
    # Both libraries would log the same lines at every retry; the fault is reported once instead.
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:FATAL")
    try:
        import picamera2
    except ImportError as error:
        raise InputError(
            f"the source picamera needs picamera2 ({error}): on a Pi, run install.sh, or "
            "`sudo apt install python3-picamera2` and make the venv with --system-site-packages; "
            "elsewhere, try --source 0"
        ) from error
    except ValueError as error:
        raise InputError(
            f"picamera2 cannot load beside numpy {np.__version__} ({error}): apt built it for the "
            "system's numpy, so run install.sh again, or `pip uninstall numpy` in the venv"
        ) from error
    logging.getLogger("picamera2").setLevel(logging.CRITICAL)
    return picamera2


def _is_busy(error: BaseException | None) -> bool:
    return error is not None and (
        any(word in str(error).lower() for word in ("busy", "acquire", "in use"))
        or _is_busy(error.__cause__ or error.__context__)  # older releases name no cause
    )


def _clear_failed_attempt(camera: Any) -> None:
    """picamera2 expects a failed start to end the program, but we may retry for days.

    It has no public way to do this, so each step is skipped if its insides change.
    """
    with suppress(Exception):
        if camera.is_open:
            camera.close()  # or every later attempt finds the camera taken, by this one
        elif os.path.sameopenfile(camera.notifyme_r, camera.notifyme_w):
            os.close(camera.notifyme_w)  # or every attempt leaks a descriptor
    with suppress(AttributeError):
        if not camera._cm.cameras:
            camera._cm._cms = None  # or the next attempt reuses this one's list of cameras
