"""VLMEvalKit's TSV, in which most other spatial benchmarks are distributed."""

import ast
import csv
import functools
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from imagine import limits
from imagine.data.data_map import DataMap
from imagine.data.flat_rows import read_flat, text_and_options
from imagine.data.guessing import is_image
from imagine.data.options import LETTERS, read_gold_letter
from imagine.data.paths import embedded_image, image_below
from imagine.data.question import Dataset, Item, Question, Shown, Truth
from imagine.data.rows import BadRow, Row, question_text, required, text_of
from imagine.errors import ImagineError
from imagine.text_files import lines_of, not_unicode, open_text

LONGEST_REFERENCE = 64
"""An `image` no longer than this is another row's `index`."""
_MAX_TITLE_LINES = 10


def read_vlmevalkit(path: Path, data_map: DataMap) -> Dataset:
    images_by_index: dict[str, list[Path] | BadRow] = {}
    try:
        rows = [(line, _without_images(row, images_by_index)) for line, row in table_rows(path, data_map)]
    except UnicodeError as error:
        raise not_unicode(path) from error
    except csv.Error as error:
        raise ImagineError(f"{path}: is not a readable table ({error}). Download it again.") from error
    return read_flat(
        "vlmevalkit", path.parent, path, functools.partial(_item, path.stem, images_by_index), data_map, rows
    )


def table_rows(path: Path, data_map: DataMap | None = None) -> Iterator[tuple[int, Row | BadRow]]:
    question_column = data_map.fields.get("question", "question") if data_map else None
    csv.field_size_limit(limits.LINE_CHARACTERS)
    with open_text(path) as file:
        lines = lines_of(file, path)
        for above, text in enumerate(itertools.islice(lines, _MAX_TITLE_LINES), start=1):
            separator = max("\t,;|", key=text.count)
            header = [name.strip().lower() for name in next(csv.reader([text], delimiter=separator), [])]
            if len(header) > 2 and (question_column in header or (question_column is None and all(header[1:3]))):
                reader, line = csv.reader(lines, delimiter=separator), above + 1
                break
        else:
            raise ImagineError(
                f"{path}:1: has no header with a 'question' column. Name the columns image, question, A, B and answer."
            )
        if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
            raise ImagineError(f"{path}:{above}: has two columns called '{repeated[0]}'. Remove one.")
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                yield line, BadRow("has more cells than the header. Quote any text that holds the separator.")
            elif any(cell.strip() for cell in cells):
                yield line, dict(zip(header, cells, strict=False))
            line = above + reader.line_num + 1


def _entries(cell: str) -> list[str]:
    """A cell holds one value, or a list written as Python or JSON would."""
    if not cell.startswith("["):
        return [cell] if cell else []
    try:
        return [str(entry) for entry in ast.literal_eval(cell)]
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise BadRow("its list of images cannot be read. Write it as ['first', 'second'].") from error


def _without_images(row: Row | BadRow, images_by_index: dict[str, list[Path] | BadRow]) -> Row | BadRow:
    """Moves embedded images to files, so that the table is never in memory as a whole."""
    if isinstance(row, BadRow):
        return row
    cell = text_of(row, "image")
    # Only its end is looked at, since it may hold megabytes of base64.
    if is_image(cell.rstrip("]'\" ")[-LONGEST_REFERENCE:]):
        return {**row, "image": "", "image_path": row["image"]}
    if len(cell) <= LONGEST_REFERENCE:
        return row
    images: list[Path] | BadRow
    try:
        images = [embedded_image(entry) for entry in _entries(cell)]
    except BadRow as error:
        images = error
    images_by_index.setdefault(text_of(row, "index"), images)
    return {**row, "image": images}


def _images(table: str, images_by_index: dict[str, list[Path] | BadRow], root: Path, row: Row) -> list[Path]:
    found = row.get("image", "")
    if isinstance(found, str) and found.strip():
        references = [entry.removesuffix(".0") for entry in _entries(found.strip())]
        missing = BadRow(f"its image is row {found}'s, which has none. Correct the 'image' cell.")
        parts = [images_by_index.get(reference, missing) for reference in references]
    else:
        parts = [] if isinstance(found, str) else [found]
    images: list[Path] = []
    for part in parts:
        if isinstance(part, BadRow):
            raise part
        images += part
    if images:
        return images
    names = _entries(str(required(row, "image_path", "image")).strip())
    return [image_below(root, name, "", f"images/{table}", "images") for name in names]


def _item(
    table: str,
    images_by_index: dict[str, list[Path] | BadRow],
    root: Path,
    row: Row,
    number: int,
    file: str,
    line: int,
) -> Item:
    options = {letter: text for letter in LETTERS if (text := text_of(row, letter.lower()))}
    text, options = (
        (question_text(row), options) if len(options) > 1 else text_and_options({"question": question_text(row)})
    )
    paths, hint = _images(table, images_by_index, root, row), text_of(row, "hint")
    question = Question(
        id=text_of(row, "index") or str(number),
        scene=paths[0].relative_to(root).as_posix() if paths[0].suffix else paths[0].name[:16],
        task="choice",
        category=text_of(row, "category") or "uncategorised",
        text=f"Hint: {hint}\n{text}" if hint else text,
        images=tuple(Shown(path, "photo") for path in paths),
        options=options,
        level=text_of(row, "l2-category") or None,
    )
    return Item(question, Truth(read_gold_letter(required(row, "answer"), options)), file, line)
