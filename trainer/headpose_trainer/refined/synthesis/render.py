"""The kernels that draw a tile, or one of its eyes, as a real camera might have seen it."""

from math import pi

import numpy as np
from numba import float32, float64, int64, uint8

from headpose_edge.kernels.jit import kernel, reads, writes

from .camera import bend_tones, blur, cast_shadow, expose, light_scene
from .canvas import (
    ACROSS_X,
    ACROSS_Y,
    DOWN_X,
    DOWN_Y,
    FACE_SIZE,
    FACE_X,
    FACE_Y,
    LEAN,
    ORIGIN_X,
    ORIGIN_Y,
    between,
    blot,
    chance,
    paint_scenery,
    place_head,
    ramp,
    shade_at,
    step,
    stroke,
)
from .occlusion import draw_hand, draw_lenses, occlude, paint_cloth


@step
def _warp(
    pixels: np.ndarray,
    extent: np.ndarray,
    box: np.ndarray,
    view: np.ndarray,
    cropping: float,
    behind: np.ndarray,
    out: np.ndarray,
) -> None:
    """Sample the tile. Its border is moved and filled at random, so that it tells nothing."""
    tile, width, side = pixels[extent[0] :], extent[2], len(out)
    left, top = float32(0), float32(0)
    right, bottom = float32(width - 1.001), float32(extent[1] - 1.001)
    x, y, size = box[0], box[1], box[2]
    if chance(0.35 * cropping):
        left = float32(max(left, min(x - size * between(0.32, 0.8), right - 1)))
        right = float32(min(right, max(x + size * between(0.32, 0.8), left)))
        top = float32(max(top, min(y - size * between(0.35, 0.8), bottom - 1)))
        bottom = float32(min(bottom, max(y + size * between(0.36, 0.8), top)))
    fill = np.random.random()
    bounce = float32(fill < 0.3)
    covered = fill > 0.5
    if chance(0.08 * cropping):  # a face partly outside the frame
        cut = size * between(0.15, 0.4)
        edge = np.random.randint(4)
        left = float32(min(max(left, x - cut), right)) if edge == 0 else left
        right = float32(max(min(right, x + cut), left)) if edge == 1 else right
        top = float32(min(max(top, y - cut), bottom)) if edge == 2 else top
        bottom = float32(max(min(bottom, y + cut), top)) if edge == 3 else bottom
    fade = float32(1 if chance(0.5) else 1 / (size * between(0.03, 0.25))) * float32(covered)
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
        shares[i] = ramp(max(abs(over_u), abs(over_v)) * fade)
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


@step
def _photograph(
    size: float,
    strength: float,
    most_blur: float,
    noise: np.ndarray,
    spare: np.ndarray,
    out: np.ndarray,
    patch: np.ndarray,
) -> None:
    if chance(0.75 * strength):
        bend_tones(between(-0.7, 0.9), out)
    if chance(0.4 * strength):
        cast_shadow(size, out)
    if chance(0.3 * strength):
        blur(size * between(0.004, most_blur), spare, out)
    expose(size, strength, noise, spare, out)
    flat, pixels = out.reshape(out.size), patch.reshape(out.size)
    for i in range(len(flat)):
        pixels[i] = np.int32(min(max(flat[i] + float32(0.5), float32(0)), float32(255)))


_TILES = (reads(uint8), reads(int64, 2), reads(float64, 2))
_DRAWING = (reads(float64, 2), reads(uint8, 3), reads(float32), float64, int64, writes(uint8, 3))


@kernel(*_TILES, *_DRAWING, fastmath=True)
def render_faces(
    pixels: np.ndarray,
    extents: np.ndarray,
    boxes: np.ndarray,
    views: np.ndarray,
    scenery: np.ndarray,
    noise: np.ndarray,
    augmentation: float,
    seed: int,
    patches: np.ndarray,
) -> None:
    """Draw a patch for each view. `augmentation` scales the chance of each kind of damage."""
    np.random.seed(seed)
    side = patches.shape[1]
    out, spare = np.empty((side, side), np.float32), np.empty((side, side), np.float32)
    for index in range(len(patches)):
        view = views[index]
        head = place_head(view)
        paint_scenery(scenery, spare)
        # A face that is covered, cut and blurred all at once would teach that anything is a face.
        is_covered = chance(0.5 * augmentation)
        cropping, most_blur = (0.15, 0.022) if is_covered else (1.2, 0.026)
        _warp(pixels, extents[index], boxes[index], view, cropping * augmentation, spare, out)
        occlude(view, scenery, augmentation, is_covered, spare, out)
        if chance(0.8 * augmentation):
            light_scene(head, view, spare, out)
        if not is_covered and chance(0.13 * augmentation):  # a face of about 20 pixels
            blur(view[FACE_SIZE] * between(0.022, 0.04), spare, out)
            most_blur = 0.01
        _photograph(view[FACE_SIZE], augmentation, most_blur, noise, spare, out, patches[index])


@step
def _light_eye_in_infrared(
    view: np.ndarray, is_open: bool, paint: np.ndarray, out: np.ndarray
) -> None:
    """An iris is pale in infrared and the white is dull, which leaves only the pupil distinct."""
    size, x, y = view[FACE_SIZE], view[FACE_X], view[FACE_Y]
    bend_tones(between(0.3, 1), out)
    darkest, pupil = float32(256), (x, y)
    for dx in range(-3, 4):
        for dy in range(-1, 2):
            point = (x + dx * 0.014 * size, y + dy * 0.01 * size)
            if shade_at(out, point) < darkest:
                darkest, pupil = shade_at(out, point), (np.floor(point[0]), np.floor(point[1]))
    skin = shade_at(out, (x, y + 0.1 * size))
    paint[:] = skin * between(0.55, 0.95)
    opening = size * between(0.018, 0.03) if is_open else size * 0.04
    blot(out, paint, (x, pupil[1]), (size * 0.075, opening), view[LEAN], False, between(0.2, 0.75))
    if is_open:
        shade = between(0, 0.4) * skin if chance(0.55) else between(skin, 255)
        stroke(out, pupil, pupil, size * between(0.009, 0.02), shade, 0)
        glint = (pupil[0] + size * between(-0.012, 0.012), pupil[1] + size * between(0, 0.014))
        stroke(out, glint, glint, size * between(0, 0.009), 255, 0)


@step
def _hide_eye(view: np.ndarray, scenery: np.ndarray, paint: np.ndarray, out: np.ndarray) -> None:
    size, x, y = view[FACE_SIZE], view[FACE_X], view[FACE_Y]
    centre = (x + size * between(-0.03, 0.03), y + size * between(-0.02, 0.03))
    radii, kind = (size * between(0.13, 0.18), size * between(0.09, 0.14)), np.random.random()
    if kind < 0.45:
        paint_scenery(scenery, paint)
        draw_lenses([centre], radii, view[LEAN], size, min(between(0.94, 1.1), 1), paint, out)
    elif kind < 0.7:
        bearing = between(-0.3, pi + 0.3)
        back = size * between(0.12, 0.5)
        tip = (x - back * np.cos(bearing), y - back * np.sin(bearing))
        skin = min(shade_at(out, (x, y + 0.1 * size)) * between(0.7, 1.3), 255)
        draw_hand(tip, float64(bearing), size, skin, out)
    else:
        paint_cloth(scenery, paint)
        blot(out, paint, centre, (radii[0] * between(1, 3), radii[1]), view[LEAN], True, 1.0)


@kernel(*_TILES, reads(float64), *_DRAWING, fastmath=True)
def render_eyes(
    pixels: np.ndarray,
    extents: np.ndarray,
    boxes: np.ndarray,
    closures: np.ndarray,
    views: np.ndarray,
    scenery: np.ndarray,
    noise: np.ndarray,
    augmentation: float,
    seed: int,
    patches: np.ndarray,
) -> np.ndarray:
    """As `render_faces`, for tiles that are centred on an eye. Says which eyes it has hidden."""
    np.random.seed(seed)
    side, hidden = patches.shape[1], np.zeros(len(patches), np.bool_)
    out, spare = np.empty((side, side), np.float32), np.empty((side, side), np.float32)
    for index in range(len(patches)):
        view = views[index]
        size, x, y = view[FACE_SIZE], view[FACE_X], view[FACE_Y]
        paint_scenery(scenery, spare)
        _warp(pixels, extents[index], boxes[index], view, 0.0, spare, out)
        if chance(0.18 * augmentation) and closures[index] >= 0:
            _light_eye_in_infrared(view, closures[index] < 0.3, spare, out)
        if chance(0.08 * augmentation):  # a mask's upper edge
            paint_cloth(scenery, spare)
            centre = (x, y + size * between(0.26, 0.35))
            blot(out, spare, centre, (size, 0.2 * size), between(-25, 25), True, 1.0)
        if chance(0.07 * augmentation):
            _hide_eye(view, scenery, spare, out)
            hidden[index] = True
        elif chance(0.25 * augmentation):
            # From above, the upper rim of glasses comes down to the eye.
            centre = (x + size * between(-0.05, 0.05), y + size * between(-0.02, 0.075))
            radii = (size * between(0.12, 0.18), size * between(0.07, 0.12))
            paint_scenery(scenery, spare)
            draw_lenses([centre], radii, view[LEAN], size, between(0, 0.3), spare, out)
        if chance(0.15 * augmentation):  # night, which is when drivers doze
            expose(size, 5.0, noise, spare, out)
            out *= between(1, 4)
        _photograph(size, augmentation, 0.016, noise, spare, out, patches[index])
    return hidden
