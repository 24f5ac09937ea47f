"""The steps from a frame to faces that the estimator and the tracker share."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from math import ceil, dist
from pathlib import Path
from time import perf_counter

import numpy as np

from ..kernels.loader import kernels
from ..model.format import Model, load_model
from .eyes import read_eyes
from .pose import pose_reader
from .reading import Place, Reading, read
from .rotation import face_offset
from .sampling import Raster
from .search import CascadeSearch
from .settings import VisionSettings

# Log odds of a face, chosen on validation photos: what each pass of the aligner must reach.
_ALIGNER_FLOORS = (-3.0, -2.0, -1.5)
_SECOND_LOOK = 2.0  # a first reading this far below the floor gets no second
_SURE_MARGIN = 5.0  # a face this far above the floor in merit is not read again from other places
_SMALLEST_FACE = 12  # pixels
_OWN = 0.45  # face sizes around a centre in which a doubtful face is a part of this one
_TAKEN = 0.25  # the same, for any face
_FURTHER_PATIENCE = 0.28  # the share of a search's patience that is left for smaller faces
_LARGER = 1.15
_LARGEST_BATCH = 8  # places for one call of the aligner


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
        places, patience, coarse = self._search.propose(raster, parts)
        proposed, tries = chain(hints, places.tolist()), effort * patience + len(hints)
        if hints or not coarse:  # a hint may be smaller than the faces that were searched for
            coarse = raster
        found = self._examine(raster, coarse, proposed, known, tries)
        heads = list(known)
        for reading in sorted(found, key=_merit, reverse=True):
            if self._is_another_head(reading, heads):
                heads.append(reading)
        self.stage_seconds["search"] += perf_counter() - start
        found = sorted(heads[len(known) :], key=lambda reading: -reading.size)
        return found[: self.settings.max_faces - len(known)]

    def _read_eyes(self, raster: Raster, reading: Reading, thorough: bool = False) -> float | None:
        return read_eyes(self.model.eyes, raster, reading, thorough) if self.model.eyes else None

    def _examine(
        self,
        raster: Raster,
        coarse: Raster,
        places: Iterable[Sequence[float]],
        known: Sequence[Reading],
        patience: float,
    ) -> list[Reading]:
        """Try the places in turn until too many in a row fail. One head may be read twice."""
        found, sure, misses, batch_size = [], list(known), 0, 1

        def is_worth_trying(place: Place) -> bool:
            # A passenger in view must not make a driver harder to find.
            is_late = misses >= patience * _FURTHER_PATIENCE
            if is_late and any(place.size < _LARGER * face.size for face in sure):
                return False
            return is_apart(place, sure, _TAKEN)

        worth_trying = filter(is_worth_trying, map(Place._make, places))
        while batch := list(islice(worth_trying, min(batch_size, max(ceil(patience) - misses, 0)))):
            # The first places often hold a face, which spares those near it.
            batch_size = min(2 * batch_size, _LARGEST_BATCH)
            for aligned in self._align(coarse, batch, sure):
                misses += 1
                if not (aligned and is_apart(aligned, sure, _TAKEN)):
                    continue
                if reading := self._confirm(raster, aligned):
                    found.append(reading)
                    misses = 0
                    if self._is_sure(reading):
                        sure.append(reading)
        return found

    def _align(
        self, raster: Raster, places: list[Place], faces: Sequence[Reading]
    ) -> list[Reading | None]:
        """Each place as the aligner leaves it; None if it is no face, or one of these."""
        rows, turns = np.array(places), list(range(len(places)))
        for floor in _ALIGNER_FLOORS:
            readings = map(Reading._make, read(self.model.aligner, raster, rows).tolist())
            kept = {
                turn: reading
                for turn, reading in zip(turns, readings, strict=True)
                if reading.face >= floor and is_apart(reading, faces, _TAKEN)
            }
            if not kept:
                break
            rows, turns = np.array([*kept.values()]), [*kept]
        return [kept.get(turn) for turn in range(len(places))]

    def _confirm(self, raster: Raster, place: Reading) -> Reading | None:
        reading, floor = self._pose.step(raster, place), self._pose.floor - self._leeway
        if reading.face < floor - _SECOND_LOOK:
            return None
        reading = self._pose.step(raster, reading, mirror=True)
        return reading if reading.face > floor and is_plausible(reading, raster) else None

    def _is_sure(self, reading: Reading) -> bool:
        return _merit(reading) > self._pose.floor + _SURE_MARGIN

    def _is_another_head(self, reading: Reading, faces: Sequence[Reading]) -> bool:
        """Whether this is more than a part of one of these faces, or another view of its head."""
        for face in faces:
            own = _OWN * max(reading.size, face.size)
            if dist(_head_centre(reading), _head_centre(face)) <= own:
                return False
            # Two faces can be cheek to cheek, but a part of one is never sure.
            share = _TAKEN if self._is_sure(reading) and self._is_sure(face) else _OWN
            if not (is_apart(reading, [face], share) and is_apart(face, [reading], share)):
                return False
        return True


def _merit(reading: Reading) -> float:
    """An ear or a hairline can look like a face, but seldom like one whose pose is clear."""
    return reading.face + reading.trust


def _head_centre(reading: Reading) -> tuple[float, float]:
    right, down = face_offset(reading.facing_x, reading.facing_y)
    return reading.x - right * reading.size, reading.y - down * reading.size


def is_plausible(reading: Reading, raster: Raster) -> bool:
    return (
        0 < reading.x < raster.width
        and 0 < reading.y < raster.height
        and _SMALLEST_FACE < reading.size < 2 * max(raster.width, raster.height)
    )


def is_apart(place: Place | Reading, faces: Sequence[Reading], share: float = _OWN) -> bool:
    """Whether the place's centre is further than this share of its size from each of the faces."""
    for face in faces:  # `all` on a generator would cost more than the test
        if max(abs(place.x - face.x), abs(place.y - face.y)) <= share * face.size:
            return False
    return True
