"""Where faces are in the picture. Place is all that we compare: nobody is recognised."""

from collections.abc import Sequence
from math import hypot, inf

from ..face import Face
from .settings import Region

Box = Sequence[float]  # x, y, w, h
Shape = tuple[int, ...]  # a frame's: height first

_MOST_GROWTH = 2.0


def distance(one: Box, other: Box) -> float:
    """Between the centres, in face sizes. It is infinite for faces of very different sizes."""
    (x, y, w, h), (other_x, other_y, other_w, other_h) = one, other
    small, large = (w, other_w) if w < other_w else (other_w, w)
    if small <= 0 or large > _MOST_GROWTH * small:
        return inf
    across, down = x - other_x + (w - other_w) / 2, y - other_y + (h - other_h) / 2
    return 2 * hypot(across, down) / (small + large)


def is_inside(face: Face, region: Region, shape: Shape) -> bool:
    """Whether the face's centre, or the point of the picture nearest to it, is in the region."""
    x, y, w, h = face.box
    left, top, width, height = region
    across = min(max((x + w / 2) / shape[1], 0.0), 0.999)
    down = min(max((y + h / 2) / shape[0], 0.0), 0.999)
    return left <= across <= left + width and top <= down <= top + height


def touches(face: Face, region: Region, shape: Shape) -> bool:
    x, y, w, h = face.box
    left, top, width, height = region
    return (
        x < (left + width) * shape[1]
        and x + w > left * shape[1]
        and y < (top + height) * shape[0]
        and y + h > top * shape[0]
    )


def is_ignored(face: Face, regions: tuple[Region, ...], shape: Shape) -> bool:
    """A face much larger than a poster is somebody standing in front of it."""
    share = face.box[2] * face.box[3] / (shape[0] * shape[1])
    return any(
        is_inside(face, region, shape) and share <= 2 * region[2] * region[3] for region in regions
    )
