"""Reading text files however an editor saved them."""

import codecs
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from imagine import limits
from imagine.errors import ImagineError
from imagine.mishaps import refuse_pointer

_KEY_PART = r"""(?:[\w-]++|"[^"\n]{0,99}"|'[^'\n]{0,99}')[ \t]*+\.[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}){{{limits.NESTING}}}", re.MULTILINE)
"""tomllib's time grows with the square of a dotted key's length."""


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
            start = file.read(64)
        refuse_pointer(start, path)
        return path.open(encoding=_encoding(start))
    except OSError as error:
        raise ImagineError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def not_unicode(path: Path) -> ImagineError:
    with path.open(encoding="utf-8", errors="replace") as file:
        line = next((number for number, text in enumerate(lines_of(file, path), start=1) if "\ufffd" in text), 1)
    return ImagineError(f"{path}:{line}: is not UTF-8 text. Save the file again with the UTF-8 encoding.")


def lines_of(file: TextIO, path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(limits.LINE_CHARACTERS + 1), ""), start=1):
        if len(line) > limits.LINE_CHARACTERS:
            raise ImagineError(
                f"{path}:{number}: has over {limits.LINE_CHARACTERS:,} characters. Put one row to a line."
            )
        yield line


def read_text(path: Path, most_bytes: int = limits.FILE_BYTES) -> str:
    with open_text(path) as file:
        if path.stat().st_size > most_bytes:
            raise ImagineError(f"{path}: is over {most_bytes // 10**6} MB, which is the limit. Split it.")
        try:
            return "".join(lines_of(file, path))
        except UnicodeError as error:
            raise not_unicode(path) from error


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        inner = (part.values() if isinstance(part, dict) else part for part in level if isinstance(part, dict | list))
        if not (level := [part for parts in inner for part in parts if isinstance(part, dict | list)]):
            return False
    return True


def _too_deep(path: Path) -> ImagineError:
    return ImagineError(f"{path}: is nested over {limits.NESTING} deep, or holds too long a number. Simplify it.")


def read_json_object(path: Path, most_bytes: int = limits.FILE_BYTES) -> dict[str, Any]:
    try:
        value = json.loads(read_text(path, most_bytes))
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise ImagineError(f"{path}: is empty. Restore it, or download it again.") from error
        place = f"{error.msg}, at {error.doc[max(error.pos - 10, 0) : error.pos + 20]!a}"
        advice = "JSON has no comments, and no comma after the last entry"
        raise ImagineError(
            f"{path}:{error.lineno}: is not valid JSON ({place}). Correct that line: {advice}."
        ) from error
    except (RecursionError, ValueError) as error:
        raise _too_deep(path) from error
    if not isinstance(value, dict):
        raise ImagineError(f"{path}: must hold one JSON object, between {{ and }}.")
    if is_too_deep(value):
        raise _too_deep(path)
    return value


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, limits.SETTINGS_BYTES)
    if _DEEP_KEY.search(text):
        raise _too_deep(path)
    try:
        value = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"at line (\d+)", str(error))
        # Escaped, so that a curly quote or a no-break space shows.
        line = ascii(text.split("\n")[int(at[1]) - 1 if at else -1][:80])
        raise ImagineError(f"{path}: is not valid TOML: {error}. Correct that line: {line}") from error
    except (RecursionError, ValueError) as error:
        raise _too_deep(path) from error
    if is_too_deep(value):
        raise _too_deep(path)
    return value


def refuse_other_format(path: Path, found: object, known: int) -> None:
    if type(found) is int and found > known:
        raise ImagineError(f"{path}: has format {found}, and this imagine reads up to {known}. Upgrade imagine.")
    if found != known:
        raise ImagineError(f"{path}: has format {found!r}, where {known} was expected. Restore or correct the file.")
