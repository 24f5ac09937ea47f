"""Saying what is wrong with a setting in the file's own terms, rather than Python's."""

import difflib
import re
from collections.abc import Iterable
from typing import Any

import msgspec

_BAD_CHOICE = "Invalid enum value "
_TYPE_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def in_plain_words(error: msgspec.ValidationError, settings: type) -> str:
    known = _known_keys(settings)
    problem, _, place = str(error).partition(" - at `$")
    key = place.strip("`.").replace("[...]", ".NAME")
    key = re.sub(r"^broker\[(\d+)\]", lambda match: f"broker[{int(match[1]) + 1}]", key)
    table = f"{key}." if key else ""
    if match := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        name = match[1] if match[1].isprintable() else repr(match[1])
        return f"unknown setting {table}{name}{_suggestion(key, name, known)}"
    if match := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"{table}{match[1]} is missing"
    if problem.startswith(_BAD_CHOICE):
        choices = known.get(re.sub(r"\[\d+\]", "", key), ())
        problem = (
            f"{problem.removeprefix(_BAD_CHOICE)} is not one of {', '.join(map(str, choices))}"
        )
    problem = re.sub(r"`([\w |]+)`", _name_types, problem).replace("Expected", "expected")
    return f"{key}: {problem}" if key else problem


def _name_types(match: re.Match[str]) -> str:
    names = [name for name in match[1].split(" | ") if name != "null"]
    return " or ".join(_TYPE_WORDS.get(name, name) for name in names)


def _suggestion(table: str, name: str, known: Iterable[str]) -> str:
    """The same name elsewhere, as when a top-level key stands below a table, or a similar one."""
    table = re.sub(r"\[\d+\]", "", table)
    name = name.lower().replace("-", "_")
    places = [key.rpartition(".")[::2] for key in known]
    siblings = [key for place, key in places if place == table]
    if name not in siblings:
        for place, key in places:
            if key == name:
                return f" (it belongs {f'in [{place}]' if place else 'above the first table'})"
    similar = difflib.get_close_matches(name, siblings, n=1)
    return f" (did you mean {similar[0]}?)" if similar else ""


def _known_keys(settings: type) -> dict[str, tuple[Any, ...]]:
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

    visit("", msgspec.inspect.type_info(settings))
    return known
