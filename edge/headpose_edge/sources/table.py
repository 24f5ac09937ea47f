"""Rows of a CSV file, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from ..errors import InputError

MAX_BYTES = 128 * 2**20
MAX_ROWS = 1_000_000

BLANKS = {"-", "na", "n/a", "#n/a", "nan", "none", "null"}
TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}
TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", ",": ".", "°": None})

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 50
_OPEN_QUOTE = 'a quote (") opens here and takes in the rows below; close it or remove it'
_NUMBER = re.compile(r"[-+−–]?[0-9.,]+(e[-+]?[0-9]+)?°?", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+|%")
_DEGREES_NOTE = re.compile(r"[\s_]*[(\[]?(°|deg|degrees)[)\]]?$")


def read_rows(
    path: Path, columns: Mapping[str, str], required: Sequence[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Line numbers, each with its row's filled cells. `columns` maps headings to their keys.

    The last of the `required` holds a number.
    """
    lines = _read_lines(path)
    n_above, separator, headings = _find_header(path, lines, columns, required)
    keys = [columns.get(_heading(cell)) for cell in headings]
    if len(lines) - n_above > MAX_ROWS:
        raise InputError(f"{path}: more than the limit of {MAX_ROWS:,} rows")
    wanted = [(index, key) for index, key in enumerate(keys) if key]
    first_heading = headings[keys.index(required[0])]  # it comes again in joined files
    reader = csv.reader(lines[n_above:], delimiter=separator, skipinitialspace=True)
    line = n_above
    try:
        for cells in reader:
            start, line = line + 1, n_above + reader.line_num
            if line > start and _swallows_rows(cells, separator, keys.index(required[-1])):
                raise InputError(f"{path}, line {start}: {_OPEN_QUOTE}")
            row = {
                key: text
                for index, key in wanted
                if index < len(cells) and (text := cells[index].strip())
            }
            is_comment = bool(cells) and cells[0].startswith("#") and required[-1] not in row
            if not row or is_comment or row.get(required[0], "").lower() == first_heading:
                continue
            if "".join(cells[len(keys) :]).strip():
                raise InputError(
                    f"{path}, line {line}: more cells than the header has; "
                    f"put quotes round a value that contains {separator!r}"
                )
            if len(cells) < len(keys) and line == len(lines) and lines[-1][-1] != "\n":
                raise InputError(f"{path}, line {line}: the file is cut short")
            yield line, row
    except csv.Error as error:
        problem = _OPEN_QUOTE if n_above + reader.line_num > line + 1 else error
        raise InputError(f"{path}, line {line + 1}: {problem}") from error


def _swallows_rows(cells: list[str], separator: str, number_column: int) -> bool:
    """Whether a cell of several lines holds rows, where a note would hold words."""
    inner = (line.split(separator) for cell in cells for line in cell.splitlines()[1:])
    return any(
        len(row) > number_column and _NUMBER.fullmatch(row[number_column].strip(' "'))
        for row in inner
    )


def _heading(cell: str) -> str:
    """`Eyes Closed` is eyes_closed, `Speed (km/h)` is speed_km_h, and `Yaw (°)` is yaw."""
    return "_".join(_WORD.findall(_DEGREES_NOTE.sub("", cell.strip().lower())))


def _read_lines(path: Path) -> list[str]:
    with path.open("rb") as file:
        too_large = (
            path.stat().st_size > MAX_BYTES or len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES
        )
    if too_large:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB")
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").readlines()
    except UnicodeDecodeError as error:
        raise InputError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"') from error


def _find_header(
    path: Path, lines: list[str], columns: Mapping[str, str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The header's line number, the separator, and the headings in small letters."""
    for number, line in enumerate(islice(lines, _MAX_TITLE_LINES), start=1):
        for separator in _SEPARATORS:
            text = line[: csv.field_size_limit() - 1].lstrip("# ")
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            keys = [columns.get(_heading(cell)) for cell in cells]
            if set(required) <= set(keys):
                if twice := next((key for key in keys if key and keys.count(key) > 1), None):
                    raise InputError(f"{path}, line {number}: two columns give the {twice}")
                return number, separator, [cell.strip().lower() for cell in cells]
    raise InputError(f"{path}: no header line with the columns {' and '.join(required)}")
