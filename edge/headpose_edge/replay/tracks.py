"""The faces in each frame of a recording, and a cache of them.

Decoding and tracking are nearly all of a replay's work, and no threshold changes their result.
"""

import gzip
import hashlib
import os
import zlib
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import structs

from ..attention import View
from ..face import Face
from ..service.config.loading import Config
from ..sources.recorded import Recording
from ..vision.tracker import Tracker
from .prefetch import prefetched

LEAST_CACHED_FRAMES = 2000  # fewer are soon decoded again
MOST_CACHED = 8  # recordings

_BATCH = 256
_VIEW_CHECK_SECONDS = 0.5


class Sighting(msgspec.Struct, array_like=True, gc=False):
    seconds: float
    width: int
    height: int
    fov: float
    faces: list[Face]
    obstruction: str | None = None

    def view(self) -> View:
        return View(self.width, self.height, self.fov, lambda: self.obstruction)


class _Ending(msgspec.Struct):
    warnings: list[str]


class CacheMiss(Exception):
    """The cache is absent or damaged."""


Step = tuple[Sighting, View]


class Tracks:
    def __init__(self, recording: Recording, tracker: Tracker, config: Config) -> None:
        self._recording, self._tracker = recording, tracker
        self._checks_view = config.profile == "vehicle"
        self._path = _cache_folder() / f"{_key(recording, tracker, config)}.gz"
        self.cached_warnings: list[str] = []

    def recalled(self) -> Generator[Step, None, None]:
        decoder = msgspec.json.Decoder(list[Sighting] | _Ending)
        try:
            with gzip.open(self._path) as file:
                batch = None
                for line in file:  # to the end, where gzip has its checksum
                    if isinstance(batch := decoder.decode(line), list):
                        for sighting in batch:
                            yield sighting, sighting.view()
        except (OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
            raise CacheMiss from error
        if not isinstance(batch, _Ending):
            raise CacheMiss
        self.cached_warnings = batch.warnings

    def tracked(self) -> Generator[Step, None, None]:
        writer = _Writer(self._path)
        try:
            for sighting, view in self._track():
                yield sighting, view
                writer.add(sighting)
            writer.keep(_Ending(self._recording.warnings))
        finally:
            writer.discard()

    def _track(self) -> Iterator[Step]:
        recording, check_due = self._recording, 0.0
        with prefetched((frame, recording.fov) for frame in recording.frames()) as frames:
            for frame, fov in frames:
                view = View.of(frame.pixels, fov)
                faces = self._tracker.update(frame.pixels, frame.seconds)
                sighting = Sighting(frame.seconds, view.width, view.height, fov, faces)
                # Other settings ask about other frames. Checking them all would be slow, so a
                # clear picture with a face in it is taken to stay clear for a moment.
                if self._checks_view and (not faces or frame.seconds >= check_due):
                    sighting.obstruction = view.obstruction()
                    check_due = 0.0 if sighting.obstruction else frame.seconds + _VIEW_CHECK_SECONDS
                yield sighting, view


class _Writer:
    """A full or read-only disk costs only the next replay's speed."""

    def __init__(self, path: Path) -> None:
        self._path, self._draft = path, path.with_suffix(f".{os.getpid()}.tmp")
        self._encoder = msgspec.json.Encoder(enc_hook=np.generic.item)
        self._batch: list[Sighting] = []
        self._n_frames = 0
        self._failed = not path.is_absolute()

    def add(self, sighting: Sighting) -> None:
        self._batch.append(sighting)
        self._n_frames += 1
        if len(self._batch) >= _BATCH and self._n_frames >= LEAST_CACHED_FRAMES:
            self._write(self._batch)
            self._batch = []

    def keep(self, ending: _Ending) -> None:
        if self._n_frames < LEAST_CACHED_FRAMES:
            return
        self._write(self._batch)
        self._write(ending)
        with suppress(OSError):
            if not self._failed:
                self._draft.replace(self._path)
            by_age = sorted(self._path.parent.iterdir(), key=lambda path: -path.stat().st_mtime)
            for path in by_age[MOST_CACHED:]:
                path.unlink()

    def discard(self) -> None:
        with suppress(OSError):
            self._draft.unlink()

    def _write(self, content: object) -> None:
        if self._failed:
            return
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with gzip.open(self._draft, "ab", compresslevel=1) as file:
                file.write(self._encoder.encode(content) + b"\n")
        except OSError:
            self._failed = True


def _cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(home, "headpose", "replay")


def _key(recording: Recording, tracker: Tracker, config: Config) -> str:
    """Everything that the tracks depend on, this package's own code included."""
    files = [*recording.files, *sorted(Path(__file__).parents[1].rglob("*.py"))]
    if config.vision.yunet:
        files.append(Path(config.vision.yunet))
    facts: list[Any] = [structs.replace(config.camera, source=0), config.vision]
    facts.append(config.profile == "vehicle")
    facts.append(tracker.model.checksum)
    for file in files:
        with suppress(OSError):
            stat = file.stat()
            facts.append((file.name, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
