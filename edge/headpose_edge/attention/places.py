"""Where faces are in the picture. Place is all that we compare: nobody is recognised."""

from math import hypot, inf
from typing import NamedTuple

from ..face import Face
from .settings import Region
from .view import View


class Place(NamedTuple):
    """A face's centre, from the picture's centre, and its size, all in widths of the picture."""

    x: float
    y: float
    size: float

    def toward(self, other: "Place", share: float) -> "Place":
        x, y, size = self
        return Place(
            x + share * (other.x - x), y + share * (other.y - y), size + share * (other.size - size)
        )


def place_of(face: Face, view: View) -> Place:
    x, y, w, h = face.box
    width = view.width
    return Place((x + w / 2) / width - 0.5, (y + (h - view.height) / 2) / width, max(w, 1) / width)


def distance(one: Place, other: Place, most_growth: float = 2.0) -> float:
    """Between the centres, in face sizes. It is infinite for faces of very different sizes."""
    if not 1 / most_growth <= one.size / other.size <= most_growth:
        return inf
    return 2 * hypot(one.x - other.x, one.y - other.y) / (one.size + other.size)


def region_of(place: Place, view: View) -> Region:
    aspect = view.width / view.height
    half = place.size / 2
    return place.x + 0.5 - half, (place.y - half) * aspect + 0.5, place.size, place.size * aspect


def is_inside(place: Place, region: Region, view: View, reach: float = 0.0) -> bool:
    """Whether the centre is in the region, or within `reach` face sizes of it.

    A centre beyond the picture's edge counts as on the edge.
    """
    x, y, w, h = region_of(place, view)
    left, top, width, height = region
    across, down = min(max(x + w / 2, 0.0), 0.999), min(max(y + h / 2, 0.0), 0.999)
    return (
        left - reach * w <= across <= left + width + reach * w
        and top - reach * h <= down <= top + height + reach * h
    )


def is_ignored(place: Place, regions: tuple[Region, ...], view: View) -> bool:
    """A face much larger than a poster is somebody standing in front of it."""
    _, _, w, h = region_of(place, view)
    return any(
        is_inside(place, region, view) and w * h <= 2 * region[2] * region[3] for region in regions
    )
