"""Changing values in a TOML text, and nothing else in it."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ...errors import InputError

Key = tuple[str, ...]
Changes = Mapping[Key, Any]  # None removes the key


def edit(text: str, changes: Changes) -> str:
    if text and not text.endswith("\n"):
        text += "\n"
    for key, value in changes.items():
        text = _edit_one(text, key, value)
    return text


def _edit_one(text: str, key: Key, value: Any) -> str:
    wanted = tomllib.loads(text)
    _put(wanted, key, value)
    if wanted == tomllib.loads(text):
        return text
    # Among dotted keys, a table that tomlkit adds swallows the keys below it. So read back.
    for inline in (False, True):
        with suppress(TOMLKitError, tomllib.TOMLDecodeError):
            document = tomlkit.parse(text)
            _put(document, key, value, inline)
            edited = _mend_comments(text, document.as_string())
            if _without_empty_tables(tomllib.loads(edited)) == _without_empty_tables(wanted):
                return edited
    raise InputError(f"cannot change {'.'.join(key)} as the file writes it; give it a [table]")


def _put(table: Any, key: Key, value: Any, inline: bool = False) -> None:
    name, *rest = key
    if rest and name in table:
        _put(table[name], tuple(rest), value, inline)
    elif value is None:
        table.pop(name, None)
    else:
        for inner in reversed(rest):
            outer = tomlkit.inline_table() if inline else {}
            outer[inner] = value
            value = outer
        table[name] = value


def _without_empty_tables(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {name: _without_empty_tables(entry) for name, entry in value.items() if entry != {}}


def _mend_comments(before: str, after: str) -> str:
    """tomlkit files a comment under the table above it, though it is about the one below.

    So it would part the two with what it adds, and delete the comment with the table above.
    """
    old, new = before.split("\n"), after.split("\n")
    start = _common_length(old, new)
    end = _common_length(old[start:][::-1], new[start:][::-1])
    head, tail = old[:start], old[len(old) - end :]
    removed, added = old[start : len(old) - end], new[start : len(new) - end]
    if not removed and tail and tail[0].lstrip().startswith("["):
        while head and _is_comment(head[-1]):
            tail.insert(0, head.pop())
        while head and not head[-1].strip():
            head.pop()
        added = [*"\n".join(added).strip("\n").split("\n"), ""]
        if head and (added[0].startswith("[") or _is_comment(head[-1])):
            head.append("")
    lost = [line for line in removed if _is_comment(line) and line not in added]
    if lost and not added and tail and tail[0]:
        lost.append("")
    return "\n".join([*head, *lost, *added, *tail])


def _common_length(first: list[str], second: list[str]) -> int:
    differing = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")
