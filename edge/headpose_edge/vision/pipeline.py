"""The steps from a frame to faces that the estimator and the tracker share."""

from collections.abc import Iterable, Sequence
from itertools import chain
from math import dist
from pathlib import Path
from time import perf_counter

from ..kernels.loader import kernels
from ..model.format import Model, load_model
from .eyes import read_eyes
from .pose import pose_reader
from .reading import Place, Reading, read_one
from .rotation import face_offset
from .sampling import Raster
from .search import CascadeSearch
from .settings import VisionSettings

# Log odds of a face, chosen on validation photos: what each pass of the aligner must reach.
_ALIGNER_FLOORS = (-3.0, -2.0)
_SECOND_LOOK = 2.0  # a first reading this far below the floor gets no second
_SURE_MARGIN = 5.0  # a face this far above the floor in merit is not read again from other places
_SMALLEST_FACE = 12  # pixels
_OWN = 0.45  # face sizes around a centre in which no other face can be
_FURTHER_PATIENCE = 0.28  # the share of a search's patience that is left for smaller faces
_LARGER = 1.15


class Pipeline:
    _leeway = 0.0  # log odds by which a find may fall short of the floor, if it is checked again

    def __init__(
        self, model: Model | Path | str | None = None, settings: VisionSettings | None = None
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        self.settings = settings or VisionSettings()
        self.stage_seconds = {"search": 0.0, "align": 0.0, "pose": 0.0}
        self._pose = pose_reader(self.model)
        self.classes = self._pose.classes
        kernels.load()  # now, so that no frame waits for a compiler
        if self.settings.yunet is None:
            self._search = CascadeSearch(self.model.detector, self.settings)
        else:
            from .yunet import YunetSearch

            self._search = YunetSearch(self.settings)  # type: ignore[assignment]

    def _find(
        self,
        raster: Raster,
        parts: Sequence[list[float]],
        known: Sequence[Reading] = (),
        effort: float = 1.0,
        hints: Sequence[Place] = (),
    ) -> list[Reading]:
        """Search for faces other than the `known`, at the `hints` first, and read each pose."""
        start = perf_counter()
        places, patience = self._search.propose(raster, parts)
        proposed = chain(hints, map(Place._make, places.tolist()))
        found = self._examine(raster, proposed, known, effort * patience + len(hints))
        heads = list(known)
        for reading in sorted(found, key=_merit, reverse=True):
            if is_another_head(reading, heads):
                heads.append(reading)
        self.stage_seconds["search"] += perf_counter() - start
        found = sorted(heads[len(known) :], key=lambda reading: -reading.size)
        return found[: self.settings.max_faces - len(known)]

    def _read_eyes(self, raster: Raster, reading: Reading, mirror: bool = False) -> float | None:
        return read_eyes(self.model.eyes, raster, reading, mirror) if self.model.eyes else None

    def _examine(
        self, raster: Raster, places: Iterable[Place], known: Sequence[Reading], patience: float
    ) -> list[Reading]:
        """Try the places in turn until too many in a row fail. One head may be read twice."""
        found, sure, misses = [], list(known), 0
        for place in places:
            if misses >= patience:
                break
            # A passenger in view must not make a driver harder to find.
            if misses >= patience * _FURTHER_PATIENCE and any(
                place.size < _LARGER * face.size for face in sure
            ):
                continue
            if not is_apart(place, sure):
                continue
            aligned = self._align(raster, place, sure)
            if reading := aligned and self._confirm(raster, aligned):
                found.append(reading)
                if _merit(reading) > self._pose.floor + _SURE_MARGIN:
                    sure.append(reading)
            misses = 0 if reading else misses + 1
        return found

    def _align(
        self, raster: Raster, place: Place | Reading, others: Sequence[Reading]
    ) -> Reading | None:
        for floor in _ALIGNER_FLOORS:
            place = reading = read_one(self.model.aligner, raster, place)
            if reading.face < floor or not is_apart(reading, others):
                return None
        return reading

    def _confirm(self, raster: Raster, place: Reading) -> Reading | None:
        reading, floor = self._pose.read(raster, place), self._pose.floor - self._leeway
        if reading.face < floor - _SECOND_LOOK:
            return None
        reading = self._pose.read(raster, reading, mirror=True)
        return reading if reading.face > floor and is_plausible(reading, raster) else None


def _merit(reading: Reading) -> float:
    """An ear or a hairline can look like a face, but seldom like one whose pose is clear."""
    return reading.face + reading.trust


def is_another_head(reading: Reading, faces: Sequence[Reading]) -> bool:
    """Whether this is more than a part of one of these faces, or another view of its head."""
    return all(
        is_apart(reading, [face])
        and is_apart(face, [reading])
        and dist(_head_centre(reading), _head_centre(face)) > _OWN * max(reading.size, face.size)
        for face in faces
    )


def _head_centre(reading: Reading) -> tuple[float, float]:
    right, down = face_offset(reading.facing_x, reading.facing_y)
    return reading.x - right * reading.size, reading.y - down * reading.size


def is_plausible(reading: Reading, raster: Raster) -> bool:
    return (
        0 < reading.x < raster.width
        and 0 < reading.y < raster.height
        and _SMALLEST_FACE < reading.size < 2 * max(raster.width, raster.height)
    )


def is_apart(place: Place | Reading, faces: Sequence[Reading]) -> bool:
    """Whether the place's centre lies outside all of these faces."""
    return all(
        max(abs(place.x - face.x), abs(place.y - face.y)) > _OWN * face.size for face in faces
    )
