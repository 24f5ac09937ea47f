"""One kernel that draws a tile as a real camera might have seen it.

Lengths are in face sizes unless they say pixels; x runs right and y down from the face's centre.
"""

from collections.abc import Callable
from math import cos, exp, hypot, pi, radians, sin

import numba
import numpy as np
from numba import float32, float64, int64, uint8, uint64

from headpose_edge.kernels.jit import Kernel, kernel, reads, writes
from headpose_edge.vision.rotation import FACE_DEPTH

# A row of `views`: the tile's affine sampling grid, then where the face lands in the patch.
ORIGIN_X, ORIGIN_Y, ACROSS_X, ACROSS_Y, DOWN_X, DOWN_Y = range(6)
FACE_X, FACE_Y, FACE_SIZE, FACING_X, FACING_Y, LEAN = range(6, 12)

_step: Callable[[Kernel], Kernel] = numba.njit(fastmath=True, error_model="numpy")


@_step
def _between(low: float, high: float) -> np.float32:
    return float32(low + (high - low) * np.random.random())


@_step
def _chance(probability: float) -> bool:
    return np.random.random() < probability


@_step
def _ramp(value: np.float32) -> np.float32:
    return min(max(value, float32(0)), float32(1))


@_step
def _paint_scenery(scenery: np.ndarray, out: np.ndarray) -> None:
    side = len(out)
    picture = scenery[np.random.randint(len(scenery))]
    top, left = np.random.randint(len(picture) - side), np.random.randint(len(picture) - side)
    gain = _between(0, 0.15) if _chance(0.25) else _between(0.4, 1)
    level = _between(0, 255) * (float32(1) - gain)
    for row in range(side):
        line = picture[top + row, left:]
        for i in range(side):
            out[row, i] = line[i] * gain + level


@_step
def _warp(
    pixels: np.ndarray,
    extent: np.ndarray,
    box: np.ndarray,
    view: np.ndarray,
    behind: np.ndarray,
    out: np.ndarray,
) -> None:
    """Sample the tile. Its border is moved and filled at random, so that it tells nothing."""
    tile, width, side = pixels[extent[0] :], extent[2], len(out)
    left, top = float32(0), float32(0)
    right, bottom = float32(width - 1.001), float32(extent[1] - 1.001)
    x, y, size = box[0], box[1], box[2]
    if _chance(0.45):
        left = float32(max(left, min(x - size * _between(0.32, 0.7), right - 1)))
        right = float32(min(right, max(x + size * _between(0.32, 0.7), left)))
        top = float32(max(top, min(y - size * _between(0.35, 0.7), bottom - 1)))
        bottom = float32(min(bottom, max(y + size * _between(0.36, 0.7), top)))
    fill = np.random.random()
    bounce = float32(fill < 0.3)
    covered = fill > 0.5
    if _chance(0.1):  # a face partly outside the frame
        cut = size * _between(0.15, 0.4)
        edge = np.random.randint(4)
        left = float32(min(max(left, x - cut), right)) if edge == 0 else left
        right = float32(max(min(right, x + cut), left)) if edge == 1 else right
        top = float32(min(max(top, y - cut), bottom)) if edge == 2 else top
        bottom = float32(max(min(bottom, y + cut), top)) if edge == 3 else bottom
    fade = float32(1 if _chance(0.5) else 1 / (size * _between(0.03, 0.25))) * float32(covered)
    across_x, across_y = float32(view[ACROSS_X]), float32(view[ACROSS_Y])
    us, vs = np.empty(side * side, np.float32), np.empty(side * side, np.float32)
    for row in range(side):
        u = float32(view[ORIGIN_X] + row * view[DOWN_X])
        v = float32(view[ORIGIN_Y] + row * view[DOWN_Y])
        row_us, row_vs = us[row * side :], vs[row * side :]
        for i in range(side):
            row_us[i] = u + float32(np.int32(i)) * across_x
            row_vs[i] = v + float32(np.int32(i)) * across_y
    shares, spots = np.empty(side * side, np.float32), np.empty(side * side, np.uint32)
    for i in range(side * side):
        over_u = us[i] - min(max(us[i], left), right)
        over_v = vs[i] - min(max(vs[i], top), bottom)
        shares[i] = _ramp(max(abs(over_u), abs(over_v)) * fade)
        u = min(max(us[i] - over_u - bounce * over_u, left), right)
        v = min(max(vs[i] - over_v - bounce * over_v, top), bottom)
        column, line = np.int32(u), np.int32(v)
        spots[i], us[i], vs[i] = line * width + column, u - float32(column), v - float32(line)
    beside, below, diagonal = tile[1:], tile[width:], tile[width + 1 :]
    for i in range(side * side):
        at = spots[i]
        spots[i] = tile[at] | beside[at] << 8 | below[at] << 16 | diagonal[at] << 24
    flat, backdrop = out.reshape(side * side), behind.reshape(side * side)
    for i in range(side * side):
        a, b = float32(uint8(spots[i])), float32(uint8(spots[i] >> 8))
        c, d = float32(uint8(spots[i] >> 16)), float32(uint8(spots[i] >> 24))
        upper, lower = a + (b - a) * us[i], c + (d - c) * us[i]
        value = upper + (lower - upper) * vs[i]
        flat[i] = value + (backdrop[i] - value) * shares[i]


@_step
def _landmark(view: np.ndarray, x: float, y: float, z: float, drop: float) -> tuple[float, float]:
    """Where a point of an average head (y up, z forward) falls in the patch, in pixels."""
    away = hypot(view[FACING_X], view[FACING_Y]) + 1e-6
    u, v = view[FACING_X] / away, view[FACING_Y] / away
    sl, cl = sin(radians(view[LEAN])), cos(radians(view[LEAN]))
    x, y = x * cl + y * sl, y * cl - x * sl
    z -= FACE_DEPTH
    moved = (u * x + v * y) * (cos(radians(away)) - 1) + z * sin(radians(away))
    x, y = x + u * moved - drop * sl, y + v * moved - drop * cl
    return view[FACE_X] + x * view[FACE_SIZE], view[FACE_Y] - y * view[FACE_SIZE]


@_step
def _blot(
    out: np.ndarray,
    paint: np.ndarray,
    centre: tuple[float, float],
    radii: tuple[float, float],
    lean: float,
    square: bool,
    opacity: float,
) -> None:
    """Cover an ellipse or a rectangle, in pixels. A negative opacity covers all but it."""
    sl, cl = sin(radians(lean)), cos(radians(lean))
    ux, uy = float32(cl / radii[0]), float32(sl / radii[0])
    vx, vy = float32(-sl / radii[1]), float32(cl / radii[1])
    sharpness = float32(min(radii[0], radii[1]) * (0.5 if opacity > 0 else 0.15))
    base, gain = float32(max(-opacity, 0)), float32(opacity)
    for row in range(len(out)):
        y, x0 = float32(row - centre[1]), float32(centre[0])
        for i in range(len(out)):
            x = float32(np.int32(i)) - x0
            u, v = x * ux + y * uy, x * vx + y * vy
            distance = max(u * u, v * v) if square else u * u + v * v
            share = base + gain * _ramp((float32(1) - distance) * sharpness + float32(0.5))
            out[row, i] += (paint[row, i] - out[row, i]) * share


@_step
def _occlude(view: np.ndarray, scenery: np.ndarray, paint: np.ndarray, out: np.ndarray) -> None:
    size, lean, kind = view[FACE_SIZE], view[LEAN], np.random.random()
    narrowing = 0.55 + 0.45 * cos(radians(view[FACING_X]))
    _paint_scenery(scenery, paint)
    if _chance(0.55):
        paint[:] = _between(0, 30) if _chance(0.4) else _between(0, 255)
    if kind < 0.15:  # sunglasses
        paint[:] = _between(0, 50)
        radii = (size * _between(0.13, 0.18) * narrowing, size * _between(0.08, 0.14))
        opacity = min(_between(0.6, 1.3), 1)
        for eye in (-0.18, 0.18):
            _blot(out, paint, _landmark(view, eye, 0, 0.3, -0.12), radii, lean, False, opacity)
    elif kind < 0.3:  # a mask
        radii = (size * _between(0.3, 0.42) * narrowing, size * _between(0.2, 0.3))
        centre = _landmark(view, 0, -0.15, 0.22, _between(0.03, 0.14))
        _blot(out, paint, centre, radii, lean, False, 1.0)
    elif kind < 0.72:  # something straight across the eyes or the mouth
        y, drop = (0.02, -0.13) if _chance(0.5) else (-0.16, 0.12)
        depth = 0.25 * _chance(0.5)
        centre = _landmark(view, _between(-0.05, 0.05), y, depth, drop + _between(-0.07, 0.07))
        radii = (size * _between(0.25, 0.65), size * _between(0.07, 0.19))
        level = radians(view[FACING_X]) * radians(view[FACING_Y]) * -25 * _chance(0.3)
        _blot(out, paint, centre, radii, lean + level + _between(-14, 14), _chance(0.85), 1.0)
    else:  # a hand, in the face's own shade, or a phone or cup
        bearing, distance = _between(0, 2 * pi), size * _between(0.15, 0.55)
        x, y = view[FACE_X] + distance * cos(bearing), view[FACE_Y] + distance * sin(bearing)
        turn = _between(0, 180)
        if _chance(0.5):
            shade = out[len(out) // 2, len(out) // 2]
            for finger in range(4):
                paint[:] = shade * _between(0.75, 1.25)
                offset = (finger - 1.5) * size * 0.095
                centre = (x - offset * sin(radians(turn)), y + offset * cos(radians(turn)))
                _blot(out, paint, centre, (size * 0.3, size * 0.055), turn, False, 1.0)
        else:
            radii = (size * _between(0.12, 0.35), size * _between(0.08, 0.22))
            _blot(out, paint, (x, y), radii, turn, _chance(0.5), 1.0)


@_step
def _light(view: np.ndarray, paint: np.ndarray, out: np.ndarray) -> None:
    side, size = len(out), view[FACE_SIZE]
    flat = out.reshape(side * side)
    head = _landmark(view, 0, 0, -0.05, -0.05)
    outline = (size * _between(0.52, 0.66), size * _between(0.6, 0.75))
    bend = _between(-0.7, 0.9)
    kind = np.random.random()
    if kind < 0.05:  # infrared: flat bright skin, glowing pupils, and nothing lit behind
        bend = _between(0.7, 1)
        paint[:] = 255
        for eye in (-0.18, 0.18):
            if eye * view[FACING_X] < 8:
                pupil = _landmark(view, eye, 0.02, 0.26, -0.13)
                _blot(out, paint, pupil, (size * 0.025, size * 0.025), 0.0, False, 0.9)
        paint[:] = _between(0, 10)
        _blot(out, paint, head, outline, view[LEAN], False, -1.0)
    elif kind < 0.1:  # backlight
        gain, veil = _between(0.15, 0.5), _between(0, 50)
        for i in range(len(flat)):
            flat[i] = flat[i] * gain + veil
        paint[:] = 255
        _blot(out, paint, head, outline, view[LEAN], False, -1.0)
    for i in range(len(flat)):
        flat[i] += bend * flat[i] * (float32(1) - flat[i] * float32(1 / 255))
    if _chance(0.5):  # light from one side, or the edge of a shadow
        bearing, slope = _between(0, 2 * pi), exp(_between(-0.3, 2.2)) / size
        across, down = float32(slope * cos(bearing)), float32(slope * sin(bearing))
        start = float32(0.5 - (across + down) * side * _between(0.25, 0.75))
        dim, bright = _between(0.3, 1), _between(0.9, 1.35)
        for row in range(side):
            for i in range(side):
                share = _ramp(start + down * float32(row) + across * float32(np.int32(i)))
                out[row, i] = min(out[row, i] * (dim + (bright - dim) * share), float32(255))


@_step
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


@_step
def _blur(size: float, spare: np.ndarray, out: np.ndarray) -> None:
    """Defocus, motion, or a face of few pixels; now and then sharpening instead."""
    sigma = size * _between(0.004, 0.028)
    along = np.random.randint(6)
    for vertical in (False, True):
        variance = sigma**2 * (2.0 if along == vertical else 0.0 if along < 2 else 1.0)
        passes = int(variance / 0.6) + 1
        for _ in range(passes):
            _smear(out, spare, vertical, float32(-0.15 if along == 5 else variance / passes / 2))
            if along == 5:
                break


@kernel(
    reads(uint8),
    reads(int64, 2),
    reads(float64, 2),
    reads(float64, 2),
    reads(uint8, 3),
    reads(float32),
    float64,
    int64,
    writes(uint8, 3),
    fastmath=True,
)
def render(
    pixels: np.ndarray,
    extents: np.ndarray,
    boxes: np.ndarray,
    views: np.ndarray,
    scenery: np.ndarray,
    noise: np.ndarray,
    hardship: float,
    seed: int,
    patches: np.ndarray,
) -> None:
    """Draw a patch for each view. `hardship` scales the chance of each kind of damage."""
    np.random.seed(seed)
    side = patches.shape[1]
    out, spare = np.empty((side, side), np.float32), np.empty((side, side), np.float32)
    for index in range(len(patches)):
        view = views[index]
        _paint_scenery(scenery, spare)
        _warp(pixels, extents[index], boxes[index], view, spare, out)
        if _chance(0.4 * hardship):
            _occlude(view, scenery, spare, out)
        if _chance(0.8 * hardship):
            _light(view, spare, out)
        if _chance(0.3 * hardship):
            _blur(view[FACE_SIZE], spare, out)
        gain, grain = float32(1), _between(0, 2.5) * float32(_chance(0.5 * hardship))
        if _chance(0.2 * hardship):
            gain, grain = _between(0.12, 0.5), _between(0.3, 2.6) * float32(view[FACE_SIZE] / 50)
        grains = noise[uint64(np.random.randint(len(noise) - side * side)) :]
        flat, patch = out.reshape(side * side), patches[index].reshape(side * side)
        for i in range(len(flat)):
            value = flat[i] * gain + grains[i] * grain + float32(0.5)
            patch[i] = np.int32(min(max(value, float32(0)), float32(255)))
