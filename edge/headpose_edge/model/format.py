"""Reading and writing the model file, which docs/model-format.md specifies."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgpack
import msgspec
import numpy as np

from ..errors import ModelError
from ..kernels.constants import LANES
from ..system.atomic import write_atomically
from . import BUNDLED_NAMES
from .bprl import BprlForest
from .cascade import Cascade
from .mblbp import MblbpForest
from .refined import EYE_OUTPUTS, FACE_OUTPUTS, MAX_LAYERS, MAX_WIDTH, RefinedForest
from .stage import ClassStage, Stage, aligned, require

FORMAT = "headpose-forest"
VERSION = 2
CONVENTION = "degrees; +yaw to picture right; +pitch up; +roll clockwise"
MAX_BYTES = 64 * 2**20
BUNDLED = {name: Path(__file__).parent / "bundled" / f"{name}.msgpack" for name in BUNDLED_NAMES}

_CLASSES: dict[str, Any] = {
    stage.kind: stage for stage in (Cascade, RefinedForest, MblbpForest, BprlForest)
}
_KINDS_BY_ROLE = {
    "detector": ("cascade",),
    "aligner": ("refined",),
    "pose": ("refined", "mblbp", "bprl"),
    "eyes": ("refined",),
}
_DIGEST_BYTES = 32
_Length = Annotated[int, msgspec.Meta(ge=0, le=MAX_BYTES)]


class FileFacts(NamedTuple):
    version: int
    size: int  # bytes
    checksum: str


@dataclass(frozen=True, eq=False)
class Model:
    detector: Cascade
    aligner: RefinedForest
    pose: RefinedForest | ClassStage
    provenance: dict[str, dict[str, Any]]  # by stage: how it was trained, as JSON values
    eyes: RefinedForest | None = None

    @property
    def stages(self) -> dict[str, Stage]:
        return {role: stage for role in _KINDS_BY_ROLE if (stage := getattr(self, role))}

    @cached_property
    def file(self) -> FileFacts:
        """Of the file that it was read from, or else of the one that saving it would write."""
        return _describe_file(encode_model(self), VERSION)

    @property
    def checksum(self) -> str:
        return self.file.checksum


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    type: Literal["|i1", "|u1", "<i2", "<u2", "<i4", "<u4"]
    shape: Annotated[list[_Length], msgspec.Meta(min_length=1, max_length=4)]
    data: bytes


class _StoredStage(msgspec.Struct, forbid_unknown_fields=True):
    kind: str
    tables: dict[str, int | _Table | tuple[str, ...]]


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    format: str
    version: int
    convention: str
    provenance: dict[str, dict[str, Any]]
    stages: dict[str, _StoredStage]
    checksum: bytes


def load_model(name_or_path: str | Path | None = None) -> Model:
    """Load a bundled model by name, or a file. Raises ModelError, naming the file."""
    name = "default" if name_or_path is None else name_or_path
    path = BUNDLED[name] if isinstance(name, str) and name in BUNDLED else Path(name)
    try:
        require(path.is_file(), "no such file")
        require(path.stat().st_size <= MAX_BYTES, f"larger than the {MAX_BYTES >> 20} MB limit")
        return decode_model(path.read_bytes())
    except OSError as error:
        raise ModelError(f"model {path}: {error.strerror}") from error
    except ModelError as error:
        raise ModelError(f"model {path}: {error}") from error


def save_model(model: Model, path: Path) -> None:
    data = encode_model(model)
    try:
        require(len(data) <= MAX_BYTES, f"would be larger than the {MAX_BYTES >> 20} MB limit")
        write_atomically(path, data)
    except OSError as error:
        raise ModelError(f"model {path}: {error.strerror}") from error


def encode_model(model: Model) -> bytes:
    stages = {role: _store_stage(stage) for role, stage in model.stages.items()}
    document = _Document(
        FORMAT, VERSION, CONVENTION, model.provenance, stages, bytes(_DIGEST_BYTES)
    )
    return seal(msgpack.packb(msgspec.to_builtins(document, builtin_types=[bytes])))


def seal(data: bytes) -> bytes:
    """Set the checksum, which is the file's last bytes and covers all that come before."""
    body = data[:-_DIGEST_BYTES]
    return body + hashlib.sha256(body).digest()


def decode_model(data: bytes) -> Model:
    _check_version(data)
    require(seal(data) == data, "cut short or altered (its checksum does not match)")
    try:
        document = msgspec.convert(msgpack.unpackb(data), _Document, builtin_types=[bytes])
        msgspec.json.encode(document.provenance)
    except (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        raise ModelError(f"malformed ({error!r})") from error
    require(document.convention == CONVENTION, "it uses another angle convention")
    require(
        document.stages.keys() | {"eyes"} == _KINDS_BY_ROLE.keys(),
        "its stages must be detector, aligner, pose and perhaps eyes",
    )
    stages = {role: _build_stage(role, stored) for role, stored in document.stages.items()}
    model = Model(**stages, provenance=document.provenance)
    vars(model)["file"] = _describe_file(data, document.version)
    return model


def _describe_file(data: bytes, version: int) -> FileFacts:
    return FileFacts(version, len(data), data[-_DIGEST_BYTES:].hex())


def _check_version(data: bytes) -> None:
    """Read the first two entries alone, since a later version may change all the rest."""
    reader = msgpack.Unpacker(max_buffer_size=64)
    reader.feed(data[:64])
    try:
        reader.read_map_header()
        *names, version = (reader.unpack() for _ in range(4))
    except (ValueError, TypeError, msgpack.UnpackException):
        names, version = [], None
    require(names == ["format", FORMAT, "version"], f"not a {FORMAT} model, or cut short")
    require(
        version in range(1, VERSION + 1),
        f"format version {version!r}, but this release reads up to {VERSION}: upgrade {FORMAT}",
    )


def _store_stage(stage: Stage) -> _StoredStage:
    tables = {field.name: getattr(stage, field.name) for field in fields(stage)}
    for name, table in tables.items():
        if isinstance(table, np.ndarray):
            tables[name] = _Table(table.dtype.str, list(table.shape), table.tobytes())  # type: ignore[arg-type]
    return _StoredStage(stage.kind, tables)


def _build_stage(role: str, stored: _StoredStage) -> Any:
    try:
        require(stored.kind in _KINDS_BY_ROLE[role], f"unknown kind {stored.kind!r}")
        stage_class = _CLASSES[stored.kind]
        tables = {name: _read_table(name, table) for name, table in stored.tables.items()}
        if stage_class is RefinedForest:
            tables = _unstated_tables(np.size(tables.get("biases", 0))) | tables
            outputs = EYE_OUTPUTS if role == "eyes" else FACE_OUTPUTS
            is_named = isinstance(tables["outputs"], tuple) and tables["outputs"] == outputs
            require(is_named, f"its outputs must be {', '.join(outputs)}")
        names = [field.name for field in fields(stage_class)]
        require(tables.keys() == set(names), f"its tables must be {', '.join(names)}")
        return stage_class(**tables)
    except ModelError as error:
        raise ModelError(f"{role} stage: {error}") from error


def _unstated_tables(n_biases: int) -> dict[str, Any]:
    """What a refined forest has where it does not say, as none of version 1 does."""
    gains = np.ones(LANES + min(n_biases, MAX_LAYERS * MAX_WIDTH), np.int32)
    return {"cell_shift": 0, "gains": gains, "outputs": FACE_OUTPUTS}


def _read_table(name: str, table: object) -> Any:
    if not isinstance(table, _Table):
        return table
    require(
        prod(table.shape) * np.dtype(table.type).itemsize == len(table.data)
        and prod(max(length, 1) for length in table.shape) <= MAX_BYTES,
        f"{name} does not match its shape",
    )
    return aligned(np.frombuffer(table.data, table.type).reshape(table.shape))
