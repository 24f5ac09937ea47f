"""A picamera2 with the habits of the real one that a virtual camera lacks.

Rows are padded, buffers are lent and recycled, sensor modes crop, exposure follows its control,
the first frames are dropped, a timed-out capture blocks the stop, a failed constructor leaks
a pipe or keeps the camera, and the board is guessed once, at import. Buffers come from a limited
pool, and listing `sensor_modes` takes four raw ones for each mode.
"""

import atexit
import contextlib
import enum
import errno
import os
import threading
import time
import types

import numpy as np


def mode(width, height, bits, fps, crop):
    return {"size": (width, height), "bit_depth": bits, "fps": fps, "crop_limits": crop}


SENSORS = {
    "imx219": [
        mode(*size, bits, fps, crop)
        for bits in (8, 10)
        for size, fps, crop in [
            ((640, 480), 103.3, (1000, 752, 1280, 960)),
            ((1640, 1232), 41.9, (0, 0, 3280, 2464)),
            ((1920, 1080), 47.6, (680, 692, 1920, 1080)),
            ((3280, 2464), 21.2, (0, 0, 3280, 2464)),
        ]
    ],
    "imx708": [
        mode(1536, 864, 10, 120.1, (768, 432, 3072, 1728)),
        mode(2304, 1296, 10, 56.0, (0, 0, 4608, 2592)),
        mode(4608, 2592, 10, 14.4, (0, 0, 4608, 2592)),
    ],
    "ov5647": [
        mode(640, 480, 10, 58.9, (16, 0, 2560, 1920)),
        mode(1296, 972, 10, 43.3, (0, 0, 2592, 1944)),
        mode(1920, 1080, 10, 30.6, (348, 434, 1928, 1080)),
        mode(2592, 1944, 10, 15.6, (0, 0, 2592, 1944)),
    ],
}
PADDING = 255
Platform = enum.Enum("Platform", "VC4 PISP")  # up to Pi 4, and Pi 5


class Hardware:
    """The camera as a test manipulates it. `module()` is the library that drives it."""

    def __init__(self, sensor="imx219"):
        self.model, self.modes = sensor, SENSORS[sensor]
        self.scene = lambda height, width: np.full((height, width), 100, np.uint8)
        self.present, self.busy, self.cable_loose = True, False, False
        self.buffers_forbidden = False  # as /dev/dma_heap is until udev has reached it
        self.memory = 2**28  # bytes for buffers
        self.broken_modes = []
        self.repeats = False
        self.platform = Platform.VC4
        self.acquired = False
        self.names_causes = True  # release 0.3.21 does not
        self.driver_answers = threading.Event()  # clear it to hang the next stop
        self.driver_answers.set()
        self.format = "YUV420"
        self.controls = {}
        self.attempts = self.frames = self.closes = 0
        self.configuration = self.tuning = None
        self.buffers = []

    def module(self):
        module = types.ModuleType("picamera2")
        module.Picamera2 = type("Picamera2", (Picamera2,), {"hardware": self})
        module.MappedArray = MappedArray
        module.platform = self.probe(types.ModuleType("picamera2.platform"))
        module.Picamera2.platform = module.platform.get_platform()
        return module

    def probe(self, module):
        """What importing or reloading picamera2.platform does."""
        platform = self.platform if self.present else Platform.VC4
        module.get_platform = lambda: platform
        return module


class Picamera2:
    hardware: Hardware

    def __init__(self, camera_num=0, verbose_console=None, tuning=None):
        hardware = self.hardware
        self.notifyme_r, self.notifyme_w = os.pipe()
        self.notifymeread = os.fdopen(self.notifyme_r, "rb")
        self.is_open = self.job_waiting = False
        hardware.attempts += 1
        files = os.environ.get("LIBCAMERA_RPI_CONFIG_FILE", "") + (tuning or {}).get("path", "")
        wrong_files = hardware.platform is Platform.PISP and "vc4/" in files
        if camera_num > 0 or not hardware.present or wrong_files or "rejected" in files:
            raise RuntimeError(f"No camera number {camera_num} found")
        if hardware.busy or hardware.acquired:
            error = RuntimeError("Camera __init__ sequence did not complete.")
            error.__context__ = RuntimeError("Failed to acquire camera: Device or resource busy")
            error.__cause__ = error.__context__ if hardware.names_causes else None
            raise error
        self.is_open = hardware.acquired = True
        hardware.tuning = tuning
        self._raw_modes = [
            {"format": f"SRGGB{mode['bit_depth']}_CSI2P", "size": mode["size"]}
            for mode in hardware.modes
        ]
        self.camera_properties = {"Model": hardware.model}
        self.camera_controls = {
            "FrameDurationLimits": (1, 10**6, None),
            "ExposureValue": (-8.0, 8.0, 0.0),
        }
        atexit.register(self.close)
        if hardware.buffers_forbidden:
            raise PermissionError(13, "Permission denied", "/dev/dma_heap/vidbuf_cached")

    def __del__(self):
        self.notifymeread.close()

    @property
    def sensor_modes(self):
        for mode in self.hardware.modes:
            self.allocate(4 * np.prod(mode["size"]) * mode["bit_depth"] // 8)
        return self.hardware.modes

    def allocate(self, n_bytes):
        if n_bytes > self.hardware.memory:
            raise OSError(errno.ENOMEM, "Cannot allocate memory")

    @classmethod
    def load_tuning_file(cls, name):
        if name not in ("imx219_noir.json", "ov5647_noir.json", "rejected.json"):
            raise RuntimeError("Tuning file not found")
        return {"path": f"{cls.platform.name.lower()}/{name}"}

    def create_preview_configuration(self, main, raw, buffer_count, controls=None, sensor=None):
        return {"main": main, "buffer_count": buffer_count, "controls": controls, "sensor": sensor}

    def configure(self, configuration):
        width, height = configuration["main"]["size"]
        self.allocate(configuration["buffer_count"] * width * height * 3 // 2)
        for mode in self.hardware.modes:
            if configuration["sensor"] == {
                "output_size": mode["size"],
                "bit_depth": mode["bit_depth"],
            }:
                if mode in self.hardware.broken_modes:
                    raise RuntimeError("Configuration failed")
                self.camera_controls["FrameDurationLimits"] = (int(1e6 / mode["fps"]), 10**6, None)
                self.camera_controls["ScalerCrop"] = ((0, 0, 64, 64), mode["crop_limits"], None)
        stride = -(-width // 128) * 128
        configuration["main"].update(stride=stride, format=self.hardware.format)
        self.hardware.configuration = configuration
        self.hardware.buffers = [
            np.full((height * 3 // 2, stride), PADDING, np.uint8)
            for _ in range(configuration["buffer_count"])
        ]
        self.free = list(self.hardware.buffers)
        self.set_controls(configuration["controls"] or {})

    def camera_configuration(self):
        return self.hardware.configuration

    def set_controls(self, controls):
        assert controls.keys() <= self.camera_controls.keys()
        self.hardware.controls.update(controls)

    def start(self):
        self.next_frame_seconds = 10 * self.hardware.controls["FrameDurationLimits"][0] / 1e6

    @contextlib.contextmanager
    def captured_request(self, wait):
        hardware = self.hardware
        too_late, self.next_frame_seconds = self.next_frame_seconds > wait, 0
        if hardware.cable_loose or too_late or not self.free:
            self.job_waiting = True
            time.sleep(min(wait, 0.1))
            raise TimeoutError
        time.sleep(0.005)
        width, height = hardware.configuration["main"]["size"]
        target = min(0.16 * 2 ** hardware.controls.get("ExposureValue", 0), 0.9)  # as libcamera's
        gain = (target / 0.16) ** (1 / 2.2)
        buffer = self.free.pop(0)
        buffer[:height, :width] = np.clip(hardware.scene(height, width) * float(gain), 0, 255)
        if not hardware.repeats:
            buffer[height - 1, width - 2 : width] = divmod(hardware.frames % 2**16, 256)  # noise
        hardware.frames += 1
        try:
            yield buffer
        finally:
            self.free.append(buffer)

    def cancel_all_and_flush(self):
        self.job_waiting = False

    def stop(self):
        if self.job_waiting:
            threading.Event().wait()
        self.hardware.driver_answers.wait()

    def close(self):
        atexit.unregister(self.close)
        self.stop()
        if self.is_open:
            self.notifymeread.close()
            self.is_open = self.hardware.acquired = False
            os.close(self.notifyme_w)
            self.hardware.closes += 1


def MappedArray(request, stream, write=True):
    return contextlib.nullcontext(types.SimpleNamespace(array=request))
