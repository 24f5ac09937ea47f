"""A CSV file that lists photos and their angles."""

import os
import re
from contextlib import suppress
from math import inf
from pathlib import Path
from unicodedata import normalize

from headpose_edge.errors import InputError
from headpose_edge.sources.table import BLANKS, TOTALS, TYPOGRAPHY, read_rows

from .dataset import MODEL_LABELS, Dataset
from .photo import Photo

SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["test", "testing", "val", "valid", "validation"], "test"),
}

_GROUPS = ("age", "gender", "race")
_BOX = ("x", "y", "w", "h")
_EYES = ("eye1_x", "eye1_y", "eye2_x", "eye2_y")
_LIMITS = {
    **{"yaw": 180, "pitch": 180, "roll": 180, "spread": 360},
    **dict.fromkeys(_BOX + _EYES, 100_000),
}
_SHARES = ("eyes_closed", "eyes_hidden")
_COLUMNS = {
    **{name: name for name in ("split", *_LIMITS, *_SHARES, *_GROUPS)},
    **dict.fromkeys(["file", "filename", "file_name", "path", "image"], "file"),
    **dict.fromkeys(["subject", "subject_id", "person", "person_id"], "subject"),
}
_YES_NO = {"yes": "1", "true": "1", "no": "0", "false": "0"}
_THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2}[,.]\d{3}")
_SQUARE_TOLERANCE = 0.02


def read_manifest(path: Path) -> Dataset:
    """File names are relative to the manifest. With no subject, each photo is its own."""
    photos = []
    foreign_boxes = False
    folder = path.parent
    unsplit_lines = []
    for line, row in read_rows(path, _COLUMNS, required=("file", "yaw")):
        if row.get("file", "").lower().rstrip(":") in TOTALS:
            continue
        try:
            box = _read_box(row)
            photos.append(_read_photo(folder, row, box and square_round(*box)))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
        if box and abs(box[2] - box[3]) > max(1, _SQUARE_TOLERANCE * box[3]):
            foreign_boxes = True
        if "split" not in row:
            unsplit_lines.append(line)
    if not photos:
        raise InputError(f"{path}: no rows below the header")
    # Merged cells are saved as blanks, which would put test photos into training.
    if 0 < len(unsplit_lines) < sum(photo.split == "train" for photo in photos):
        raise InputError(f"{path}, line {unsplit_lines[0]}: no split; fill in train or test")
    return Dataset(
        path,
        "manifest",
        photos,
        foreign_boxes=foreign_boxes,
        labels="model" if path.name == MODEL_LABELS else "given",
    )


def square_round(x: float, y: float, w: float, h: float) -> tuple[float, float, float, float]:
    """A face's width shrinks as it turns, which would give the label away; its height does not."""
    return x + (w - h) / 2, y, h, h


def _read_photo(
    folder: Path, row: dict[str, str], box: tuple[float, float, float, float] | None
) -> Photo:
    yaw = _read_number(row, "yaw")
    if yaw is None or "file" not in row:
        raise InputError(f"no {'yaw' if 'file' in row else 'file'}; fill it in or delete the row")
    if "\0" in row["file"]:
        raise InputError("the file name has a NUL character")
    split = SPLITS.get(row.get("split", "train").lower())
    if split is None:
        raise InputError(f"split must be train or test, not {row['split']!r}")
    name = row["file"].replace("\\", "/")
    hidden = _read_share(row, "eyes_hidden")
    return Photo(
        path=_locate(folder, name),
        subject=_tidy(row["subject"]).casefold() if "subject" in row else name,
        yaw=yaw,
        pitch=_read_number(row, "pitch"),
        roll=_read_number(row, "roll"),
        box=box,
        split=split,
        spread=_read_number(row, "spread"),
        groups={group: _tidy(row[group]) for group in _GROUPS if group in row},
        eyes_closed=_read_share(row, "eyes_closed"),
        eyes_hidden=None if hidden is None else hidden >= 0.5,
        eyes=_read_four(row, _EYES),
    )


def _locate(folder: Path, name: str) -> Path:
    """An accent may be one character in the manifest and two on the disk, as macOS writes it."""
    if name.isascii():
        return folder / name
    spellings = (name, normalize("NFC", name), normalize("NFD", name))
    paths = [folder / os.fsdecode(each.encode()) for each in spellings]
    return next(filter(os.path.exists, paths), paths[0])


def _tidy(text: str) -> str:
    """One person typed in two ways would land in two folds."""
    return " ".join(normalize("NFKC", text).split())


def _read_box(row: dict[str, str]) -> tuple[float, float, float, float] | None:
    box = _read_four(row, _BOX)
    if box and min(box[2:]) < 4:
        raise InputError(f"the box is {box[2]:g} by {box[3]:g}; give x, y, w and h in pixels")
    return box


def _read_four(
    row: dict[str, str], keys: tuple[str, ...]
) -> tuple[float, float, float, float] | None:
    numbers = [number for key in keys if (number := _read_number(row, key)) is not None]
    if not numbers:
        return None
    if len(numbers) < 4:
        raise InputError(f"give all of {', '.join(keys[:3])} and {keys[3]}, or none")
    return numbers[0], numbers[1], numbers[2], numbers[3]


def _read_share(row: dict[str, str], key: str) -> float | None:
    text = row.get(key, "-").lower()
    if text in BLANKS:
        return None
    with suppress(ValueError):
        if 0 <= (share := float(_YES_NO.get(text, text).translate(TYPOGRAPHY))) <= 1:
            return share
    raise InputError(f"{key} must be a number from 0 to 1, not {text[:40]!r}")


def _read_number(row: dict[str, str], key: str) -> float | None:
    text = row.get(key)
    if text is None or text.lower() in BLANKS:
        return None
    # Beside a yaw with a decimal comma, a point may group thousands too.
    in_pixels = key in _BOX + _EYES
    if in_pixels and "," in text + row.get("yaw", "") and _THOUSANDS_OR_DECIMAL.fullmatch(text):
        raise InputError(f"{key} {text!r} is ambiguous; write it in whole pixels, with digits only")
    try:
        number = float(text.translate(TYPOGRAPHY))
    except ValueError:
        number = inf
    if not abs(number) <= _LIMITS[key]:
        raise InputError(f"{key} must be a number within ±{_LIMITS[key]}, not {text[:40]!r}")
    return number
