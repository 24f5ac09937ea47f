"""What light, a lens and a sensor do to a patch."""

from math import cos, exp, pi, sin

import numpy as np
from numba import float32, uint64

from .canvas import (
    EYE_X,
    EYE_Y,
    FACE_SIZE,
    FACING_X,
    LEAN,
    between,
    blot,
    chance,
    project,
    ramp,
    step,
    stroke,
)


@step
def light_scene(head: np.ndarray, view: np.ndarray, paint: np.ndarray, out: np.ndarray) -> None:
    """Now and then, a lamp that lights the head alone, or a window behind it."""
    size, kind = view[FACE_SIZE], np.random.random()
    outline = (size * between(0.52, 0.7), size * between(0.62, 0.8))
    if kind < 0.06:  # infrared: flat bright skin, glowing pupils, and nothing lit behind
        bend_tones(between(0.6, 1), out)
        for eye in (-EYE_X, EYE_X):
            if eye * view[FACING_X] < 8 and chance(0.7):
                pupil = project(head, eye, EYE_Y, 0)
                stroke(out, pupil, pupil, size * 0.02, 240, 0)
        paint[:] = between(0, 10)
    elif kind < 0.11:  # backlight
        out *= between(0.15, 0.5)
        out += between(0, 50)
        paint[:] = 255
    else:
        return
    blot(out, paint, project(head, 0, 0.1, -0.3), outline, view[LEAN], False, -1.0)


@step
def bend_tones(bend: np.float32, out: np.ndarray) -> None:
    flat = out.reshape(out.size)
    for i in range(len(flat)):
        flat[i] += bend * flat[i] * (float32(1) - flat[i] * float32(1 / 255))


@step
def cast_shadow(size: float, out: np.ndarray) -> None:
    """Light from one side, or the edge of a shadow. Sunlight may burn the lit side out."""
    side = len(out)
    bearing, slope = between(0, 2 * pi), exp(between(-0.3, 2.4)) / size
    across, down = float32(slope * cos(bearing)), float32(slope * sin(bearing))
    start = float32(0.5 - (across + down) * side * between(0.25, 0.75))
    dim, bright = between(0.25, 1), between(0.9, 2.2 if chance(0.2) else 1.35)
    for row in range(side):
        for i in range(side):
            share = ramp(start + down * float32(row) + across * float32(np.int32(i)))
            out[row, i] = min(out[row, i] * (dim + (bright - dim) * share), float32(255))


@step
def _smear(out: np.ndarray, spare: np.ndarray, vertical: bool, strength: np.float32) -> None:
    side = len(out)
    flat, before = out.reshape(side * side), spare.reshape(side * side)
    for i in range(len(flat)):
        before[i] = flat[i]
    gap = side if vertical else 1
    middle, after, result = before[gap:], before[2 * gap :], flat[gap:]
    for i in range(len(flat) - 2 * gap):
        result[i] = middle[i] + strength * (before[i] + after[i] - float32(2) * middle[i])
    if not vertical:
        for row in range(side):
            out[row, 0], out[row, side - 1] = spare[row, 0], spare[row, side - 1]


@step
def blur(sigma: float, spare: np.ndarray, out: np.ndarray) -> None:
    """Defocus, motion, or a face of few pixels; now and then sharpening instead."""
    kind = np.random.randint(6)
    is_motion, is_upright, is_sharpening = kind < 2, kind == 1, kind == 5
    for vertical in (False, True):
        if is_sharpening:
            _smear(out, spare, vertical, float32(-0.15))
            continue
        variance = sigma**2 * (2.0 * (vertical == is_upright) if is_motion else 1.0)
        passes = int(variance / 0.6) + 1
        for _ in range(passes):
            _smear(out, spare, vertical, float32(variance / passes / 2))


@step
def expose(
    size: float, strength: float, noise: np.ndarray, spare: np.ndarray, out: np.ndarray
) -> None:
    """Darken and add grain. The grain of a small or compressed picture is coarser."""
    gain, grain = float32(1), between(0, 2.5) * float32(chance(0.5 * strength))
    if chance(0.2 * strength):
        gain, grain = between(0.12, 0.5), between(0.3, 2.6) * float32(min(size / 50, 1.2))
    grains = noise[uint64(np.random.randint(len(noise) - out.size)) :]
    flat = out.reshape(out.size)
    for i in range(len(flat)):
        flat[i] = flat[i] * gain + grains[i] * grain
    if chance(0.08 * strength):
        blur(size * between(0.008, 0.02), spare, out)
