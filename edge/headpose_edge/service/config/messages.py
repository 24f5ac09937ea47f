"""Saying what is wrong with a setting in the file's own terms, rather than Python's."""

import difflib
import re
from collections.abc import Iterable
from typing import Any, get_type_hints

import msgspec

_BAD_CHOICE = "Invalid enum value "
_SLIPS = {
    "[“”„\u2018\u2019]": 'use straight quotes (")',
    r"[^\S \t]": "that is a special space; type an ordinary one",
    "(?i)(true|false|yes|no|on|off) *(#|$)": "write true or false, in small letters",
    r",\d": "write decimals with a point",
    "`": "remove the ``` lines",
    ":": "write key = value",
    "[A-Za-z/~]": "text needs quotes",
}
_TYPE_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def in_plain_words(error: msgspec.ValidationError, layout: type, given: dict[str, Any]) -> str:
    known = _known_keys(layout)
    problem, _, place = str(error).partition(" - at `$")
    place = place.strip("`.")
    general_key = re.sub(r"\[\d+\]", "", place).replace("[...]", ".NAME")
    key = re.sub(r"\[(\d+)\]", lambda match: f"[{int(match[1]) + 1}]", place)
    if "[...]" in key:
        key = key.replace("[...]", f".{_faulty_entry(layout, given, key.partition('[')[0])}")
    table = f"{key}." if key else ""
    if match := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        name = match[1] if match[1].isprintable() else repr(match[1])
        return f"unknown setting {table}{name}{_suggestion(general_key, name, known)}"
    if match := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"{table}{match[1]} is missing"
    if problem.startswith(_BAD_CHOICE):
        choices = known.get(general_key, ())
        problem = (
            f"{problem.removeprefix(_BAD_CHOICE)} is not one of {', '.join(map(str, choices))}"
        )
    problem = re.sub(r"`([\w |]+)`", _name_types, problem).replace("Expected", "expected")
    if problem.startswith("expected text, got") and not problem.endswith(("list", "table")):
        problem += "; put it in quotes"
    return f"{key}: {problem}" if key else problem


def toml_advice(error: Exception, text: str) -> str:
    """The likely cause of a syntax error. It never quotes the line, which may hold a password."""
    place = re.search(r"line (\d+), column (\d+)", str(error))
    if not place:
        return ""
    rest = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :]
    return next((f"; {advice}" for start, advice in _SLIPS.items() if re.match(start, rest)), "")


def _faulty_entry(layout: type, given: dict[str, Any], table: str) -> str:
    """msgspec does not say which of a table's freely named entries it was reading."""
    for name, entry in given[table].items():
        try:
            msgspec.convert(
                {name: entry}, get_type_hints(layout, include_extras=True)[table], strict=False
            )
        except msgspec.ValidationError:
            return name
    return "NAME"


def _name_types(match: re.Match[str]) -> str:
    names = [name for name in match[1].split(" | ") if name != "null"]
    return " or ".join(_TYPE_WORDS.get(name, name) for name in names)


def _suggestion(table: str, name: str, known: Iterable[str]) -> str:
    """The same name elsewhere, as when a top-level key stands below a table, or a similar one."""
    name = name.lower().replace("-", "_")
    places = [key.rpartition(".")[::2] for key in known]
    siblings = [key for place, key in places if place == table]
    if name not in siblings:
        for place, key in places:
            if key == name:
                return f" (it belongs {f'in [{place}]' if place else 'above the first table'})"
    similar = difflib.get_close_matches(name, siblings, n=1)
    return f" (did you mean {similar[0]}?)" if similar else ""


def _known_keys(layout: type) -> dict[str, tuple[Any, ...]]:
    """Every dotted key, with its choices where it has a fixed set."""
    known: dict[str, tuple[Any, ...]] = {}

    def visit(key: str, kind: Any) -> None:
        known[key] = getattr(kind, "values", known.get(key, ()))
        for member in getattr(kind, "fields", ()):
            visit(f"{key}.{member.name}".lstrip("."), member.type)
        for inner in getattr(kind, "types", ()):
            visit(key, inner)
        if hasattr(kind, "item_type"):
            visit(key, kind.item_type)
        if hasattr(kind, "value_type"):
            visit(f"{key}.NAME", kind.value_type)

    visit("", msgspec.inspect.type_info(layout))
    return known
