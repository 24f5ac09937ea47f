"""Raspberry Pi ribbon cameras, through picamera2: the luma plane, in the camera's own buffer."""

import atexit
import errno
import gc
import importlib
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..errors import InputError
from ..system import board
from .exposure import FaceExposure
from .live import Camera, Fault
from .orientation import cropped_fov
from .sensor import MODULE_FOVS, configuration, full_view_mode, probe_modes
from .settings import CameraSettings
from .source import Box, Frame

log = logging.getLogger(__name__)

FIRST_FRAME_SECONDS = 8.0
SETTLING_FRAMES = 15  # the camera drops frames until its exposure has settled
FRAME_SECONDS = 2.0
BUFFERS = 6  # up to three are with us
LUMA_FIRST = ("YUV420", "YVU420", "NV12", "NV21")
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
        camera = self._camera = self._acquire()
        atexit.unregister(camera.close)  # a hung driver would hang the exit too
        try:
            self._start(camera)
        except (RuntimeError, OSError) as error:
            if any(getattr(cause, "errno", None) == errno.ENOMEM for cause in _causes(error)):
                raise Fault(
                    "absent", "no memory for its buffers; lower camera.width, or raise the CMA size"
                ) from error
            raise
        self.release(self._capture(FIRST_FRAME_SECONDS + SETTLING_FRAMES / self._settings.fps))

    def _start(self, camera: Any) -> None:
        settings = self._settings
        modes = probe_modes(camera)
        mode = full_view_mode(modes, settings.width, settings.fps) if modes else None
        shape = mode["size"][1] / mode["size"][0] if mode else 3 / 4
        size = (settings.width, settings.height or round(settings.width * shape / 2) * 2)
        controls = {}
        if "FrameDurationLimits" in camera.camera_controls:
            controls["FrameDurationLimits"] = (round(1e6 / settings.fps),) * 2
        camera.configure(configuration(camera, size, mode, buffer_count=BUFFERS, controls=controls))
        stream = camera.camera_configuration()["main"]  # libcamera adjusts what it cannot give
        if stream["format"] not in LUMA_FIRST:
            raise Fault("absent", "this is a USB camera; give its /dev/video path as the source")
        self._size = stream["size"]
        model = camera.camera_properties["Model"]
        self._check_tuning(model)
        if fov := MODULE_FOVS.get(model.removesuffix("_noir")):
            width, height = self._size  # a picture taller than the sensor's shape loses its sides
            self.fov = cropped_fov(fov, min(1, shape * width / height))
        steerable = "ExposureValue" in camera.camera_controls
        self._exposure = FaceExposure() if steerable else None
        camera.start()

    def read(self) -> Frame:
        return self._capture(FRAME_SECONDS)

    def release(self, frame: Frame) -> None:
        frame.pixels = _RELEASED  # picamera2 cannot unmap a buffer while a view of it lives
        self._loans.pop(frame).close()

    def expose_for(self, frame: Frame, box: Box | None, enabled: bool) -> None:
        if exposure := self._exposure:
            stops = (
                exposure.update(frame.pixels, box, frame.seconds) if enabled else exposure.rest()
            )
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
        camera, error = self._construct(self._tuning)
        if error:
            raise self._explain(error) from error
        return camera

    def _explain(self, error: Exception) -> Fault:
        causes = list(_causes(error))
        denied = Fault("absent", "permission denied; add this user to the group video")
        if any(isinstance(cause, PermissionError) for cause in causes):
            return denied
        if re.search("busy|acquire|in use", " ".join(map(str, causes)), re.IGNORECASE):
            return Fault("busy", "another program has it; `sudo fuser -v /dev/media*` names it")
        # libcamera does not list a camera that it may not open, or whose tuning it rejects.
        if not all(os.access(node, os.R_OK | os.W_OK) for node in board.ROOT.glob("dev/media*")):
            return denied
        if self._tuning and self._opens_untuned():
            return Fault(
                "absent",
                f"libcamera rejects camera.tuning = {self._settings.tuning}; "
                "choose a file for this sensor and board, or remove the setting",
            )
        return Fault(
            "absent",
            "not found; power off and reseat the ribbon cable, "
            "then check `rpicam-hello --list-cameras` and config.txt",
        )

    def _opens_untuned(self) -> bool:
        camera, error = self._construct(None)
        if not error:
            camera.close()
        return not error

    def _construct(self, tuning: dict[str, Any] | None) -> tuple[Any, Exception | None]:
        # Built in two steps to reach the half-made object when the second fails.
        camera = self._library.Picamera2.__new__(self._library.Picamera2)
        try:
            camera.__init__(self._number, tuning=tuning)
        except (RuntimeError, IndexError, OSError) as error:
            _clear_failed_attempt(camera)
            return None, error
        return camera, None

    def _check_tuning(self, model: str) -> None:
        """libcamera accepts another sensor's file, and exposes wrongly with it."""
        named = re.match(r"(imx|ov)[0-9]+", Path(self._settings.tuning or "").name)
        if named and not model.startswith(named[0]):
            log.warning("camera.tuning is for an %s, but this camera is an %s", named[0], model)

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


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__  # older releases name no cause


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
