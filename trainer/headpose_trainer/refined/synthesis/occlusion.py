"""Things that people wear or hold before their faces, drawn in the head's own axes."""

from math import cos, pi, radians, sin

import numpy as np
from numba import float32, float64

from .canvas import (
    EAR,
    EYE_X,
    EYE_Y,
    FACE_SIZE,
    FACE_X,
    FACE_Y,
    FACING_X,
    FACING_Y,
    LEAN,
    SKULL_CENTRE,
    SKULL_RADII,
    Point,
    between,
    blot,
    cast_ellipsoid,
    chance,
    paint_scenery,
    place_head,
    project,
    ramp,
    shade_at,
    step,
    stroke,
)


@step
def paint_cloth(scenery: np.ndarray, paint: np.ndarray) -> None:
    """Black, pale or any shade; plain, faintly textured or printed."""
    paint_scenery(scenery, paint)
    kind = np.random.random()
    level = between(5, 50) if kind < 0.3 else between(160, 255) if kind < 0.7 else between(40, 200)
    pattern = between(0.3, 1.3) if chance(0.3) else between(0, 0.15)
    flat, mean = paint.reshape(paint.size), float32(paint.mean())
    for i in range(len(flat)):
        flat[i] = min(max(level + (flat[i] - mean) * pattern, float32(0)), float32(255))


@step
def _paint_print(scenery: np.ndarray, paint: np.ndarray) -> None:
    """A bold pattern, which has stronger edges than the eyes above it."""
    paint_scenery(scenery, paint)
    flat, mean = paint.reshape(paint.size), float32(paint.mean())
    level, gain = between(60, 200), between(30, 100) / float32(paint.std() + 1)
    for i in range(len(flat)):
        flat[i] = min(max(level + (flat[i] - mean) * gain, float32(5)), float32(255))


@step
def _lamp() -> tuple[np.float32, np.float32, np.float32]:
    return between(-0.3, 0.3), between(0, 0.4), between(0, 0.35)


@step
def _near_sides(head: np.ndarray) -> list[float]:
    """The sides of the head, -1 and 1, that are not turned away."""
    return [side for side in (-1.0, 1.0) if side * head[2, 0] > -0.12 * abs(head[2, 2])]


@step
def draw_mask(head: np.ndarray, size: float, paint: np.ndarray, out: np.ndarray) -> None:
    """From under the eyes to below the chin and nearly to the ears, jutting out over the nose."""
    centre = (
        float64(between(-0.03, 0.03)),
        float64(between(-0.17, -0.05)),
        float64(between(-0.4, -0.28)),
    )
    radii = (
        np.float64(between(0.38, 0.47)),
        np.float64(between(0.38, 0.5)),
        np.float64(between(0.42, 0.64)),
    )
    bridge = between(-0.06, 0.03) if chance(0.12) else between(0.05, 0.18)
    top = float32((bridge - centre[1]) / radii[1])
    slope, peak, tilt = between(-0.08, 0.3), between(0, 0.17), between(-0.06, 0.06)
    back = between(-0.35, 0.55) if chance(0.9) else float32(-1)
    pleats = between(0.05, 0.35) * float32(chance(0.55))
    folds, sag = between(2.2, 5), between(-0.25, 0.25)
    seam = between(-0.3, 0.3) * float32(chance(0.3))
    hem, shadow = between(-0.3, 0.3) * float32(chance(0.5)), between(0, 0.3)
    lamp_x, lamp_y, lamp_z = _lamp()
    if chance(0.2):  # under flat light
        lamp_x, lamp_y, lamp_z, shadow = float32(0), float32(0), float32(0.1), float32(0)
    sharpness = float32(size * radii[1])
    xs, ys, zs, shares = cast_ellipsoid(head, centre, radii, len(out))
    flat, cloth = out.reshape(out.size), paint.reshape(out.size)
    for i in range(len(flat)):
        x, y, z = xs[i], ys[i], zs[i]
        below = top - slope * x * x - peak * ramp(abs(x) * float32(3)) + tilt * x - y
        fold = (y + sag * x * x + float32(4)) * folds
        light = float32(0.8) + lamp_x * x + lamp_y * y + lamp_z * z
        light += pleats * (fold - np.floor(fold) - float32(0.5))
        light += seam * (ramp(x * float32(12)) - float32(0.5)) + hem * ramp(
            float32(1) - below * float32(9)
        )
        cover = shares[i] * ramp((z - back) * sharpness)
        skin = flat[i] * (float32(1) - shadow * cover * ramp(float32(1) + below * float32(12)))
        share = cover * ramp(below * sharpness + float32(0.5))
        flat[i] = skin + (min(cloth[i] * light, float32(255)) - skin) * share
    shade = between(180, 255) if chance(0.6) else between(0, 60)
    width = size * between(0.004, 0.016) * chance(0.6)  # hair often hides the straps
    for side in _near_sides(head):
        for y, rise in ((bridge - 0.1, 0.1), (-0.3, -0.12)):
            start = project(head, side * (0.4 if rise > 0 else 0.36), y, -0.3 + 0.45 * back)
            stroke(out, start, project(head, side * EAR[0], EAR[1] + rise, EAR[2]), width, shade, 0)
    valve = project(head, 0.22 if chance(0.5) else -0.22, -0.17, 0.07)
    if chance(0.08):
        stroke(out, valve, valve, size * between(0.04, 0.08), between(0, 255), 0.5)


@step
def draw_cap(head: np.ndarray, size: float, paint: np.ndarray, out: np.ndarray) -> None:
    """A woollen hat, or a cap whose peak shades the eyes."""
    brow, peaked = between(0.29, 0.45), chance(0.65)
    grown = between(1.03, 1.14)
    radii = (SKULL_RADII[0] * grown, SKULL_RADII[1] * grown, SKULL_RADII[2] * grown)
    rim, tip = float32((brow - SKULL_CENTRE[1]) / radii[1]), between(0.05, 0.3)
    shadow, length = between(0.1, 0.6) * float32(peaked), between(2, 6)
    lamp_x, lamp_y, lamp_z = _lamp()
    xs, ys, zs, shares = cast_ellipsoid(head, SKULL_CENTRE, radii, len(out))
    flat, cloth = out.reshape(out.size), paint.reshape(out.size)
    for i in range(len(flat)):
        above = ys[i] - rim + tip * (float32(1) - zs[i])
        light = float32(0.75) + lamp_x * xs[i] + lamp_y * ys[i] + lamp_z * zs[i]
        skin = flat[i] * (float32(1) - shadow * shares[i] * ramp(float32(1.3) + above * length))
        share = shares[i] * ramp(above * float32(0.6 * size) + float32(0.5))
        flat[i] = skin + (min(cloth[i] * light, float32(255)) - skin) * share
    if peaked:
        radii = (
            float64(between(0.38, 0.46)),
            float64(between(0.04, 0.08)),
            float64(between(0.36, 0.5)),
        )
        _, ys, zs, shares = cast_ellipsoid(head, (0.0, brow + 0.03, 0.0), radii, len(out))
        for i in range(len(flat)):
            share = shares[i] * ramp(zs[i] * float32(8) + float32(3))
            flat[i] += (cloth[i] * (float32(0.65) + float32(0.3) * ys[i]) - flat[i]) * share


@step
def draw_lenses(
    centres: list[Point],
    radii: Point,
    lean: float,
    size: float,
    tint: float,
    paint: np.ndarray,
    out: np.ndarray,
) -> np.float32:
    """Rimmed lenses that take `tint` of the light and mirror `paint`. Gives the rim's shade."""
    shade = between(0, 50) if chance(0.75) else between(60, 240)
    width = float32(size * between(0.004, 0.02))
    glare = between(0.1, 0.7) * float32(chance(0.45)) * float32(1 - 0.5 * tint)
    floor, boxy = between(40, 200), between(0, 0.85)
    sl, cl = sin(radians(lean)), cos(radians(lean))
    ux, uy = float32(cl / radii[0]), float32(sl / radii[0])
    vx, vy = float32(-sl / radii[1]), float32(cl / radii[1])
    scale, clear = float32(0.5 * radii[1]), float32(1 - tint)
    for x0, y0 in centres:
        reach = 1.3 * max(radii[0], radii[1]) + 2
        for row in range(max(int(y0 - reach), 0), min(int(y0 + reach), len(out))):
            y, line, mirrored = float32(row - y0), out[row], paint[row]
            for i in range(len(line)):
                x = float32(np.int32(i)) - float32(x0)
                u, v = x * ux + y * uy, x * vx + y * vy
                u, v = u * u, v * v
                outside = (u + v - boxy * min(u, v) - float32(1)) * scale
                lens = line[i] * clear + glare * max(mirrored[i] - floor, float32(0))
                line[i] += (min(lens, float32(255)) - line[i]) * ramp(float32(0.5) - outside)
                rim = ramp(width + float32(0.6) - abs(outside)) * ramp(float32(2) * width)
                line[i] += (shade - line[i]) * rim
    if chance(0.25):  # a lamp, at the same place in each lens
        dx, dy = radii[0] * between(-0.8, 0.8), radii[1] * between(-0.8, 0.8)
        radius, length = size * between(0.008, 0.028), size * between(0, 0.05)
        for x0, y0 in centres:
            stroke(out, (x0 + dx, y0 + dy), (x0 + dx + length, y0 + dy), radius, 255, 0)
    return shade


@step
def draw_glasses(
    head: np.ndarray, view: np.ndarray, tint: float, paint: np.ndarray, out: np.ndarray
) -> None:
    size, turned = view[FACE_SIZE], cos(radians(min(abs(view[FACING_X]), 78)))
    half, y = between(0.135, 0.175), EYE_Y + between(-0.04, 0.01)
    radii = (size * half * turned, size * (between(0.07, 0.12) + 0.025 * tint))
    centres = [project(head, side * (EYE_X + 0.015), y, 0.07) for side in (-1, 1)]
    slant = view[LEAN] - 25 * radians(view[FACING_X]) * radians(view[FACING_Y])
    shade = draw_lenses(centres, radii, slant, size, tint, paint, out)
    width = size * between(0.005, 0.02)
    ends = project(head, -0.05, y + 0.04, 0.08), project(head, 0.05, y + 0.04, 0.08)
    stroke(out, ends[0], ends[1], width, shade, 0)
    for side in _near_sides(head):
        hinge = project(head, side * (EYE_X + half + 0.02), y + 0.04, 0.05)
        stroke(out, hinge, project(head, side * EAR[0], EAR[1] + 0.1, EAR[2]), width, shade, 0)


@step
def draw_hand(tip: Point, bearing: float, size: float, skin: float, out: np.ndarray) -> None:
    """An open hand or a fist, with its forearm running from `tip` toward `bearing`."""
    dx, dy = size * cos(bearing), size * sin(bearing)
    length = between(0.1, 0.2) if chance(0.25) else between(0.35, 0.5)
    spread, rounding = between(0.095, 0.14), between(0.15, 0.55)
    knuckles = (tip[0] + length * dx, tip[1] + length * dy)
    wrist = (knuckles[0] + 0.3 * dx, knuckles[1] + 0.3 * dy)
    stroke(out, wrist, (wrist[0] + dx, wrist[1] + dy), 0.16 * size, skin * 0.9, rounding)
    stroke(out, (knuckles[0] + 0.1 * dx, knuckles[1] + 0.1 * dy), wrist, 0.2 * size, skin, rounding)
    for finger in (-1.5, -0.5, 0.5, 1.5):
        short = 0.05 * finger * finger * between(0, 1)
        end = (
            tip[0] + short * dx - finger * spread * dy,
            tip[1] + short * dy + finger * spread * dx,
        )
        root = (knuckles[0] - finger * 0.09 * dy, knuckles[1] + finger * 0.09 * dx)
        stroke(out, root, end, 0.052 * size, skin * between(0.92, 1.1), rounding)


@step
def _draw_yawn(head: np.ndarray, view: np.ndarray, paint: np.ndarray, out: np.ndarray) -> None:
    size, height = view[FACE_SIZE], between(0.06, 0.14)
    paint[:] = shade_at(out, project(head, 0, 0.05, 0)) * between(0.05, 0.4)
    radii = (size * between(0.09, 0.14) * (0.4 + 0.6 * cos(radians(view[FACING_X]))), size * height)
    blot(out, paint, project(head, 0, -0.15 - height, 0.0), radii, view[LEAN], False, 1.0)


@step
def _draw_bar(head: np.ndarray, view: np.ndarray, paint: np.ndarray, out: np.ndarray) -> None:
    """Something straight across the eyes or the mouth: a visor, a mirror, a wheel."""
    size, y = view[FACE_SIZE], (EYE_Y if chance(0.55) else -0.22) + between(-0.07, 0.07)
    centre = project(head, between(-0.05, 0.05), y, -0.25 * chance(0.4))
    radii = (size * between(0.25, 0.65), size * between(0.07, 0.19))
    slant = view[LEAN] + radians(view[FACING_X]) * radians(view[FACING_Y]) * -25 * chance(0.3)
    blot(out, paint, centre, radii, slant + between(-14, 14), chance(0.85), 1.0)


@step
def occlude(
    true_view: np.ndarray,
    scenery: np.ndarray,
    strength: float,
    is_covered: bool,
    paint: np.ndarray,
    out: np.ndarray,
) -> None:
    """Glasses and a cap may come to any face; a covered one gets one thing that hides more."""
    # Things are worn a little askew, or the pose would be read from the drawing, not the face.
    view = true_view.copy()
    for angle, degrees in ((FACING_X, 8.0), (FACING_Y, 8.0), (LEAN, 3.0)):
        view[angle] += np.random.normal(0, degrees)
    head = place_head(view)
    size, skin = view[FACE_SIZE], shade_at(out, project(head, 0, 0.05, 0))
    # Masks on turned heads are the hardest to find, so they come more often.
    kind = between(-0.05 - abs(view[FACING_X]) / 400, 0.52) if is_covered else 1.0
    if kind < 0.17:
        paint_cloth(scenery, paint)
        if chance(0.25):
            _paint_print(scenery, paint)
        draw_mask(head, size, paint, out)
    if 0.17 < kind < 0.2 or chance(0.1 * strength):
        paint_scenery(scenery, paint)
        tint = min(between(0.6, 1.2), 1.0) if 0.17 < kind < 0.2 else between(0, 0.15)
        draw_glasses(head, view, tint, paint, out)
    if chance(0.07 * strength):
        paint_cloth(scenery, paint)
        draw_cap(head, size, paint, out)
    bearing, distance = between(0, 2 * pi), size * between(0.15, 0.55)
    aside = (view[FACE_X] + distance * cos(bearing), view[FACE_Y] + distance * sin(bearing))
    if 0.2 < kind < 0.23:
        _draw_yawn(head, view, paint, out)
    if 0.215 < kind < 0.28:
        tip = project(head, between(-0.25, 0.25), between(-0.2, 0.12), 0.12)
        across = -(tip[0] - view[FACE_X]) / size * 3 + between(-0.9, 0.9)
        draw_hand(tip, pi / 2 - across, size, min(skin * between(0.8, 1.35), 255), out)
    elif 0.28 < kind < 0.305:
        draw_hand(aside, bearing + between(-1, 1), size, min(skin * between(0.7, 1.3), 255), out)
    elif 0.305 < kind < 0.52:
        paint_cloth(scenery, paint)
        if kind < 0.49:
            _draw_bar(head, view, paint, out)
        else:  # a phone or a cup
            radii = (size * between(0.12, 0.35), size * between(0.08, 0.22))
            blot(out, paint, aside, radii, between(0, 180), chance(0.5), 1.0)
