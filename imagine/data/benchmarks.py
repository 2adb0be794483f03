"""Recognising a benchmark from a path. A new one is a reader and a line in `_BY_FIELDS`."""

import glob
import itertools
from pathlib import Path

from imagine.data import flat_rows
from imagine.data.checking import number_duplicates
from imagine.data.cvsbench.download import HubCopy
from imagine.data.cvsbench.layout import FILES, SUBSETS
from imagine.data.cvsbench.reader import QuestionFile, list_files, question_files, read_cvsbench
from imagine.data.data_map import DataMap
from imagine.data.question import Dataset
from imagine.data.rows import BadRow, json_rows
from imagine.data.selection import Selection
from imagine.data.vlmevalkit import read_vlmevalkit
from imagine.errors import ImagineError
from imagine.mishaps import refuse_packaging, unfinished_download_in

SPLITS = ("test", "train", "tune", "val")
TOWN_MARKER = "town.json"
_TABLES, _JSON = (".tsv", ".csv"), (".jsonl", ".json", ".ndjson")
_FOLDERS_SEARCHED = 200
_BY_FIELDS = [
    ({"type", "idx"}, "crosspoint", flat_rows.crosspoint_item),
    ({"gt_answer"}, "mindcube", flat_rows.mindcube_item),
    (set(), "own", flat_rows.own_item),
]


def read_dataset(path: Path, split: str | None, selection: Selection, data_map: DataMap | None = None) -> Dataset:
    """Without a `split`: `test`, or the only one that is there."""
    path, data_map = path.expanduser().absolute(), data_map or DataMap()
    if not path.exists():
        for begun in path.parent.glob(f"{glob.escape(path.name)}.*"):
            refuse_packaging(begun)
        raise ImagineError(f"{path}: no such file or folder. --data takes 'town', 'cvsbench', or a dataset's path.")
    root = _cvsbench_root(path) or (path if data_map.files and path.is_dir() else None)
    if root:
        files = list_files(root, everywhere=bool(data_map.files or data_map.prefixes))
        only = path.relative_to(root).as_posix() if path.is_relative_to(root) and path != root else ""
        dataset = read_cvsbench(root, files, _chosen_files(root, files, split, selection, data_map, only), data_map)
        dataset.synthetic = (root / TOWN_MARKER).exists()
    else:
        dataset = _read_file(_question_file_in(path) if path.is_dir() else path, data_map)
        if dataset.items:
            selection.refuse_absent_tasks((item.question.subset, item.question.task) for item in dataset.items)
    number_duplicates(dataset)
    return dataset


def is_town(data: str) -> bool:
    return data == "town" or (Path(data).expanduser() / TOWN_MARKER).exists()


def read_hub_copy(copy: HubCopy, split: str | None, selection: Selection, data_map: DataMap) -> Dataset:
    """Downloads the question files alone."""
    wanted = _chosen_files(copy.root, copy.files, split, selection, data_map)
    copy.fetch(copy.root / file.path for file in wanted)
    dataset = read_cvsbench(copy.root, copy.files, wanted, data_map)
    dataset.revision = dataset.fingerprint["revision"] = copy.revision
    number_duplicates(dataset)
    return dataset


def _holds_cvsbench(folder: Path) -> bool:
    return any((folder / stem).parent.is_dir() for _, _, stem in FILES)


def _cvsbench_root(path: Path) -> Path | None:
    """The path itself, a folder above it, or the one folder that an archive was unpacked into."""
    if _holds_cvsbench(path):
        return path
    for above in itertools.islice(path.parents, 3):
        within = path.relative_to(above).as_posix()
        if _holds_cvsbench(above) and any(stem.startswith(within) or within.startswith(stem) for _, _, stem in FILES):
            return above
    below = (
        [folder for folder in path.iterdir() if _holds_cvsbench(folder) and folder.name != "__MACOSX"]
        if path.is_dir()
        else []
    )
    return below[0] if len(below) == 1 else None


def _chosen_files(
    root: Path, files: list[str], split: str | None, selection: Selection, data_map: DataMap, only: str = ""
) -> list[QuestionFile]:
    by_split = {
        name: found
        for name in SPLITS
        if (found := [f for f in question_files(files, name, data_map) if f.path.startswith(only)])
    }
    split = split or (next(iter(by_split)) if len(by_split) == 1 else "test")
    if split not in by_split:
        others = (
            f"Pass --split {' or '.join(by_split)}."
            if by_split
            else unfinished_download_in(root) or "If they have other names, give those under [files] in a --data-map."
        )
        example = f"{'|'.join(SUBSETS)}/g2s/Ground2Sat_VQA_{split}.jsonl"
        raise ImagineError(f"{root}: has no question files of the {split} split, such as {example}. {others}")
    selection.refuse_absent_tasks((file.subset, file.task) for file in by_split[split])
    return [file for file in by_split[split] if selection.wants_task(file.subset, file.task)]


def _question_file_in(folder: Path) -> Path:
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    for suffixes in ((".jsonl", ".ndjson", ".tsv"), _JSON + _TABLES):
        found = [path for path in files if path.suffix.lower() in suffixes]
        if len(found) == 1:
            return found[0]
        if found:
            names = ", ".join(path.name for path in found[:8])
            raise ImagineError(f"{folder}: holds several question files ({names}). Point --data at one of them.")
    if unfinished := unfinished_download_in(folder):
        raise ImagineError(unfinished)
    if deeper := _dataset_below(folder):
        raise ImagineError(f"{folder}: the dataset lies deeper. Use --data {deeper}")
    for path in files:
        refuse_packaging(path)
    raise ImagineError(
        f"{folder}: is not a dataset. It needs CVSBench's cvusa or fov folder, or a .jsonl or .tsv file of questions."
    )


def _dataset_below(folder: Path) -> Path | None:
    for depth in ("[!.]*/", "[!.]*/[!.]*/", "[!.]*/[!.]*/[!.]*/"):
        for inner in sorted(itertools.islice(folder.glob(depth), _FOLDERS_SEARCHED)):
            if _holds_cvsbench(inner) or any(next(inner.glob(f"[!.]*{end}"), None) for end in (".jsonl", ".tsv")):
                return inner
    return None


def _read_file(path: Path, data_map: DataMap) -> Dataset:
    refuse_packaging(path)
    if path.suffix.lower() in _TABLES:
        return read_vlmevalkit(path, data_map)
    if path.suffix.lower() not in _JSON:
        raise ImagineError(f"{path}: is not a question file. Those end in .jsonl, .json or .tsv.")
    rows = (data_map.renamed(dict(row)) for _, row in json_rows(path) if not isinstance(row, BadRow))
    fields = {field for row in itertools.islice(rows, 5) for field in row}
    benchmark, read = next((name, read) for telltale, name, read in _BY_FIELDS if telltale <= fields)
    # MindCube keeps its questions in a folder `raw`, beside its images.
    root = path.parents[1] if benchmark == "mindcube" and path.parent.name == "raw" else path.parent
    return flat_rows.read_flat(benchmark, root, path, read, data_map)
