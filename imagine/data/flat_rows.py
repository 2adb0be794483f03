"""Benchmarks with one question to a JSON row: CrossPoint-Bench, MindCube, and people's own."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path

from imagine.data.data_map import DataMap
from imagine.data.options import LETTERS, read_gold_letter, read_options, split_inline
from imagine.data.paths import decode_base64, image_below, tidy
from imagine.data.question import AnswerKind, Dataset, Item, Question, Shown, Truth
from imagine.data.rows import (
    BadRow,
    Row,
    Vocabulary,
    first,
    json_rows,
    question_text,
    read_box,
    read_rows,
    required,
    text_of,
)
from imagine.errors import ImagineError
from imagine.geometry.arrays import Box
from imagine.images import assert_readable

RowReader = Callable[[Path, Row, int, str, int], Item]
"""From the dataset's root, a row, its number, and its file and line."""
CROSSPOINT_POINTING = ("fine-grained grounding", "correspondence-pointing")
MINDCUBE_SETTINGS = ("around", "rotation", "among", "translation")


_FIELDS = {
    "crosspoint": "idx type level images question options choices answer",
    "mindcube": "id images question options choices gt_answer",
    "own": "id scene task category camera image images hidden question options choices answer",
    "vlmevalkit": "index question answer hint category l2-category image image_path " + " ".join(LETTERS.lower()),
}


def read_flat(
    benchmark: str,
    root: Path,
    path: Path,
    read: RowReader,
    data_map: DataMap,
    rows: Iterable[tuple[int, Row | BadRow]] | None = None,
) -> Dataset:
    dataset, vocabulary = (
        Dataset(benchmark, root),
        Vocabulary(_FIELDS[benchmark].split(), {"photo": ("images", "image", "image_path")}),
    )
    rows = json_rows(path) if rows is None else rows
    read_rows(
        dataset, path, rows, lambda row, number: [functools.partial(read, root, row, number)], vocabulary, data_map
    )
    return dataset


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _photos(root: Path, written: object, *folders: str) -> tuple[Shown, ...]:
    return tuple(Shown(image_below(root, name, *folders), "photo") for name in _listed(written))


def _place(written: object) -> str:
    """Questions on the same first image share a scene."""
    return tidy(_listed(written)[0])


def text_and_options(row: Row) -> tuple[str, dict[str, str]]:
    if (listed := first(row, "options", "choices")) is not None:
        return question_text(row), read_options(listed)
    text, options = split_inline(question_text(row))
    if not options:
        raise BadRow("has no options. List them in 'options', or end the question with 'A. one B. two'.")
    return text, options


def crosspoint_item(root: Path, row: Row, number: int, file: str, line: int) -> Item:
    category, written = str(required(row, "type")).strip(), required(row, "images")
    kind: AnswerKind = "point" if category.lower() in CROSSPOINT_POINTING else "choice"
    answer: str | bytes
    options: dict[str, str]
    if kind == "point":
        text, options, answer = question_text(row), {}, decode_base64(str(required(row, "answer")))
        try:
            assert_readable(answer, "its answer mask")
        except ImagineError as error:
            raise BadRow(str(error)) from error
    else:
        text, options = text_and_options(row)
        answer = read_gold_letter(required(row, "answer"), options)
    question = Question(
        id=text_of(row, "idx") or str(number),
        scene=_place(written),
        task="pointing" if kind == "point" else "choice",
        category=category,
        text=text,
        images=_photos(root, written, "image", ""),
        kind=kind,
        options=options,
        level=text_of(row, "level") or None,
    )
    return Item(question, Truth(answer), file, line)


def mindcube_item(root: Path, row: Row, number: int, file: str, line: int) -> Item:
    name, written = text_of(row, "id") or str(number), required(row, "images")
    setting = next((setting for setting in MINDCUBE_SETTINGS if setting in name.lower()), "other")
    text, options = text_and_options(row)
    images = _photos(root, written, "", "data")
    # A place's photos share a folder, where they have one.
    scene = _place(written).rpartition("/")[0] if _place(written).count("/") > 1 else _place(written)
    question = Question(name, scene, "choice", setting, text, images, options=options)
    gold = read_gold_letter(required(row, "gt_answer"), options)
    return Item(question, Truth(gold), file, line, in_overall=setting != "translation")


def own_item(root: Path, row: Row, number: int, file: str, line: int) -> Item:
    written, gold = required(row, "images", "image"), required(row, "answer")
    kind: AnswerKind = "box" if isinstance(gold, list) else "choice"
    answer: str | Box
    options: dict[str, str]
    if kind == "box":
        text, options, answer = question_text(row), {}, read_box(gold)
    else:
        text, options = text_and_options(row)
        answer = read_gold_letter(gold, options)
    question = Question(
        id=text_of(row, "id") or str(number + 1),
        scene=text_of(row, "scene") or _place(written),
        task=text_of(row, "task").lower() or ("grounding" if kind == "box" else "choice"),
        category=text_of(row, "category") or "uncategorised",
        text=text,
        images=tuple(_with_camera(image, text_of(row, "camera").lower()) for image in _photos(root, written)),
        kind=kind,
        options=options,
    )
    hidden = _photos(root, row["hidden"]) if first(row, "hidden") else ()
    return Item(question, Truth(answer, hidden), file, line)


def _with_camera(image: Shown, camera: str) -> Shown:
    if camera == "satellite":
        return Shown(image.path, "satellite")
    if camera not in ("", "cvusa", "equirect", "pinhole"):
        raise BadRow(f"the camera '{camera}' is unknown. Use cvusa, equirect, pinhole or satellite.")
    return Shown(image.path, "photo", camera or "auto")
