"""What the drawing kernels share: chance, shapes, and where a head lies in a patch.

A head's own axes are x to the picture's right when it faces the camera, y up and z forward, in
face sizes, from just behind the tip of the nose. A `head` is a 3×4 matrix that takes those to
the patch's x and y in pixels, and to the depth toward the camera in pixels.
"""

from collections.abc import Callable
from math import cos, hypot, radians, sin, sqrt

import numpy as np
from numba import float32
from numba.extending import register_jitable

from headpose_edge.kernels.jit import Kernel

# A row of `views`: the tile's affine sampling grid, then where the face lands in the patch.
ORIGIN_X, ORIGIN_Y, ACROSS_X, ACROSS_Y, DOWN_X, DOWN_Y = range(6)
FACE_X, FACE_Y, FACE_SIZE, FACING_X, FACING_Y, LEAN = range(6, 12)

# An average head, read off averaged photos.
EYE_X, EYE_Y = 0.18, 0.155
EAR = (0.44, 0.06, -0.5)
SKULL_CENTRE, SKULL_RADII = (0.0, 0.2, -0.48), (0.48, 0.6, 0.56)
PITCH_DROP = 0.17  # a face box does not rise with the nose, so the head sinks in it

Point = tuple[float, float]
Vector = tuple[float, float, float]

step: Callable[[Kernel], Kernel] = register_jitable(fastmath=True, error_model="numpy")


@step
def between(low: float, high: float) -> np.float32:
    return float32(low + (high - low) * np.random.random())


@step
def chance(probability: float) -> bool:
    return np.random.random() < probability


@step
def ramp(value: np.float32) -> np.float32:
    return min(max(value, float32(0)), float32(1))


@step
def place_head(view: np.ndarray) -> np.ndarray:
    away = hypot(view[FACING_X], view[FACING_Y]) + 1e-6
    u, v = view[FACING_X] / away, view[FACING_Y] / away
    sideways, toward = sin(radians(away)), cos(radians(away))
    sl, cl = sin(radians(view[LEAN])), cos(radians(view[LEAN]))
    size, head = view[FACE_SIZE], np.empty((3, 4))
    for axis, (x, y, z) in enumerate(((cl, -sl, 0.0), (sl, cl, 0.0), (0.0, 0.0, 1.0))):
        along = u * x + v * y
        moved = along * (toward - 1) + z * sideways
        head[0, axis], head[1, axis] = size * (x + u * moved), -size * (y + v * moved)
        head[2, axis] = size * (z * toward - along * sideways)
    drop = PITCH_DROP * size * sideways * (u * sl + v * cl)
    head[0, 3], head[1, 3], head[2, 3] = view[FACE_X] - drop * sl, view[FACE_Y] + drop * cl, 0
    return head


@step
def project(head: np.ndarray, x: float, y: float, z: float) -> Point:
    return (
        head[0, 0] * x + head[0, 1] * y + head[0, 2] * z + head[0, 3],
        head[1, 0] * x + head[1, 1] * y + head[1, 2] * z + head[1, 3],
    )


@step
def cast_ellipsoid(head: np.ndarray, centre: Vector, radii: Vector, side: int) -> np.ndarray:
    """For each pixel, the x, y and z that it sees on an ellipsoid, and how much of it is covered.

    The points are on the unit sphere, so they also serve as normals.
    """
    size = sqrt(head[0, 0] ** 2 + head[1, 0] ** 2 + head[2, 0] ** 2)
    axes = np.empty((3, 3))  # what a pixel across, down and nearer adds to the point
    for axis in range(3):
        for i in range(3):
            axes[i, axis] = head[i, axis] / (size * size * radii[axis])
    axes[2] /= sqrt(np.sum(axes[2] ** 2))
    for i in range(2):
        axes[i] -= np.sum(axes[i] * axes[2]) * axes[2]
    (ax, ay, az), (bx, by, bz), (cx, cy, cz) = axes.astype(np.float32)
    x0, y0 = project(head, centre[0], centre[1], centre[2])
    sharpness = float32(0.4 * size * min(radii[0], radii[2]))
    seen = np.empty((4, side, side), np.float32)
    for row in range(side):
        down = float32(row - y0)
        xs, ys, zs, shares = seen[0, row], seen[1, row], seen[2, row], seen[3, row]
        for i in range(side):
            across = float32(np.int32(i)) - float32(x0)
            x, y, z = across * ax + down * bx, across * ay + down * by, across * az + down * bz
            inside = float32(1) - x * x - y * y - z * z
            depth = np.sqrt(max(inside, float32(0)))
            xs[i], ys[i], zs[i] = x + depth * cx, y + depth * cy, z + depth * cz
            shares[i] = ramp(inside * sharpness + float32(0.5))
    return seen.reshape(4, side * side)


@step
def paint_scenery(scenery: np.ndarray, out: np.ndarray) -> None:
    side = len(out)
    picture = scenery[np.random.randint(len(scenery))]
    room = len(picture) - side + 1
    top, left = np.random.randint(room), np.random.randint(room)
    gain = between(0, 0.15) if chance(0.25) else between(0.4, 1)
    level = between(0, 255) * (float32(1) - gain)
    for row in range(side):
        line = picture[top + row, left:]
        for i in range(side):
            out[row, i] = line[i] * gain + level


@step
def blot(
    out: np.ndarray,
    paint: np.ndarray,
    centre: Point,
    radii: Point,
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
            share = base + gain * ramp((float32(1) - distance) * sharpness + float32(0.5))
            out[row, i] += (paint[row, i] - out[row, i]) * share


@step
def stroke(
    out: np.ndarray, start: Point, end: Point, radius: float, shade: float, rounding: float
) -> None:
    """A line with round ends, in pixels. `rounding` darkens its edges, as a finger's are."""
    dx, dy = float32(end[0] - start[0]), float32(end[1] - start[1])
    inverse = float32(1 / (dx * dx + dy * dy + 1e-6))
    opacity, edge = float32(min(2 * radius, 1)), float32(max(radius, 0.5) + 0.5)
    middle, fall = float32(shade), float32(shade * rounding / (edge * edge))
    top = max(int(min(start[1], end[1]) - edge), 0)
    for row in range(top, min(int(max(start[1], end[1]) + edge) + 1, len(out))):
        y, x0, line = float32(row - start[1]), float32(start[0]), out[row]
        for i in range(len(line)):
            x = float32(np.int32(i)) - x0
            along = ramp((x * dx + y * dy) * inverse)
            u, v = x - along * dx, y - along * dy
            square = u * u + v * v
            share = opacity * ramp(edge - np.sqrt(square))
            line[i] += (middle - fall * square - line[i]) * share


@step
def shade_at(out: np.ndarray, point: Point) -> np.float32:
    """The mean of the 3×3 pixels nearest to a point."""
    x, y = min(max(int(point[0]), 1), len(out) - 2), min(max(int(point[1]), 1), len(out) - 2)
    return float32(out[y - 1 : y + 2, x - 1 : x + 2].mean())
