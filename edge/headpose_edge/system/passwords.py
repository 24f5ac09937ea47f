"""Passwords kept in files of their own."""

from pathlib import Path

from ..errors import InputError


def read_password(path: Path, setting: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise InputError(f"{setting} {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{setting} {path}: not UTF-8 text") from error
