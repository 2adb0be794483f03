"""Reading text files however an editor saved them."""

import codecs
import json
import tomllib
from pathlib import Path
from typing import Any, TextIO

from imagine.errors import ImagineError


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in start[:2]:
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return "utf-8-sig"


def open_text(path: Path) -> TextIO:
    """UTF-8 or UTF-16, with any line endings. Reading it may raise UnicodeError: see `not_unicode`."""
    try:
        with path.open("rb") as file:
            encoding = _encoding(file.read(4))
        return path.open(encoding=encoding)
    except OSError as error:
        raise ImagineError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def not_unicode(path: Path) -> ImagineError:
    content = path.read_bytes()
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        return ImagineError(f"{path}:{line}: is not UTF-8 text. Save the file again with the UTF-8 encoding.")
    return ImagineError(f"{path}: is not UTF-8 text. Save the file again with the UTF-8 encoding.")


def read_text(path: Path) -> str:
    with open_text(path) as file:
        try:
            return file.read()
        except UnicodeError as error:
            raise not_unicode(path) from error


def read_json_object(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise ImagineError(f"{path}:{error.lineno}: is not valid JSON ({error.msg}). Correct that line.") from error
    except (RecursionError, ValueError) as error:
        raise ImagineError(f"{path}: is nested too deeply, or holds too long a number, to be read.") from error
    if not isinstance(value, dict):
        raise ImagineError(f"{path}: must hold one JSON object, between {{ and }}.")
    return value


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ImagineError(f"{path}: is not valid TOML: {error}. Correct that line.") from error


def refuse_other_format(path: Path, found: object, known: int) -> None:
    if type(found) is int and found > known:
        raise ImagineError(f"{path}: has format {found}, and this imagine reads up to {known}. Upgrade imagine.")
    if found != known:
        raise ImagineError(f"{path}: has format {found!r}, where {known} was expected. Restore or correct the file.")
