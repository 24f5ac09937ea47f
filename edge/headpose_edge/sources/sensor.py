"""A Pi camera's sensor: which of its modes to use, and how wide it sees."""

import logging
import re
from typing import Any

log = logging.getLogger(__name__)

SensorMode = dict[str, Any]

# Degrees across each sensor behind its module's own lens, from Raspberry Pi's specifications.
MODULE_FOVS = {"ov5647": 53.5, "imx219": 62.2, "imx708": 66.0, "imx708_wide": 102.0, "imx500": 66.3}

_RAW_FORMAT = re.compile(r"(?:S[RGB]{4}|R)([0-9]+)")  # Bayer or monochrome, and the bit depth


def probe_modes(camera: Any) -> list[SensorMode]:
    """The modes that can be set up, each tried with one small buffer.

    picamera2's `sensor_modes` takes four raw buffers of each mode's full size, which a 512 MB
    board may not have, and gives up at the first failure.
    """
    if not hasattr(camera, "_raw_modes"):  # its insides may change
        return [mode for mode in camera.sensor_modes if "crop_limits" in mode]
    modes = []
    for listed in camera._raw_modes:
        if not (raw := _RAW_FORMAT.match(listed["format"])):
            continue
        mode = {"size": listed["size"], "bit_depth": int(raw[1])}
        try:
            camera.configure(configuration(camera, (320, 240), mode, buffer_count=1))
            controls = camera.camera_controls
            mode["fps"] = 1e6 / controls["FrameDurationLimits"][0]
            mode["crop_limits"] = controls["ScalerCrop"][1]
        except (RuntimeError, OSError, KeyError):
            log.debug("skipped the sensor mode %s", listed, exc_info=True)
        else:
            modes.append(mode)
    return modes


def configuration(
    camera: Any, size: tuple[int, int], mode: SensorMode | None, **options: Any
) -> Any:
    if mode:
        options["sensor"] = {"output_size": mode["size"], "bit_depth": mode["bit_depth"]}
    # A preview has full-range luma, where a small video has 16 to 235.
    return camera.create_preview_configuration(
        main={"size": size, "format": "YUV420"}, raw=None, **options
    )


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
