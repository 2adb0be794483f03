"""Writing the town in CVSBench's layout, scene by scene, so that it is read like the real thing."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image

from imagine.data.benchmarks import TOWN_MARKER
from imagine.data.cvsbench.layout import FILES
from imagine.errors import ImagineError
from imagine.files import write_json, write_text
from imagine.geometry.arrays import Array
from imagine.images import save_image
from imagine.terminal import progress
from imagine.text_files import read_json_object
from imagine.town.cvusa import cvusa_scene
from imagine.town.fov import fov_scene
from imagine.town.sheet import truth_path
from imagine.town.world import SPLITS, build_world, scene_rng

VERSION = 1
"""Raise it whenever a seed gives another scene or other questions."""
MOST_SCENES = 100_000
_MAKERS = {"cvusa": cvusa_scene, "fov": fov_scene}


def scene_name(split: str, index: int) -> str:
    """Seven digits, of which the first tells the split."""
    return f"{SPLITS.index(split) + 1}{index:06d}"


def record_path(root: Path, subset: str, name: str) -> Path:
    return root / "truth" / subset / f"{name}.json"


def write_town(root: Path, split: str, scenes: int, subsets: Sequence[str] = tuple(_MAKERS)) -> None:
    """At least `scenes` of each subset. Scenes that are already there are kept."""
    marker = root / TOWN_MARKER
    if not marker.exists() and any((root / subset).exists() for subset in _MAKERS):
        raise ImagineError(f"{root}: already holds another dataset, which would be overwritten. Use another --out.")
    if marker.exists() and read_json_object(marker).get("version") != VERSION:
        raise ImagineError(f"{root}: holds another version of the town. Use another --out.")
    if scenes > MOST_SCENES:
        raise ImagineError(f"A split has at most {MOST_SCENES:,} scenes. Ask for fewer.")
    write_json(marker, {"synthetic": True, "version": VERSION})
    with FileLock(root / ".lock"):
        wanted = [(subset, index) for index in range(scenes) for subset in subsets]
        missing = [(s, i) for s, i in wanted if not record_path(root, s, scene_name(split, i)).exists()]
        with progress("Building the town", len(missing)) as advance:
            for subset, index in missing:
                _write_scene(root, split, subset, index)
                advance()
        _write_question_files(root, split, subsets)


def _write_scene(root: Path, split: str, subset: str, index: int) -> None:
    rng, name = scene_rng(split, subset, index), scene_name(split, index)
    sheet = _MAKERS[subset](build_world(subset, rng), name, rng)
    for path, image in sheet.images.items():
        save_image(root / path, image)
    # Last, because it marks the scene as whole.
    write_json(record_path(root, subset, name), sheet.truth | {"rows": sheet.rows})


def _write_question_files(root: Path, split: str, subsets: Sequence[str]) -> None:
    lines: dict[str, list[str]] = defaultdict(list)
    for subset in subsets:
        for path in sorted((root / "truth" / subset).glob(f"{scene_name(split, 0)[0]}*.json")):
            for stem, rows in read_json_object(path)["rows"].items():
                lines[stem] += (json.dumps(row) + "\n" for row in rows)
    for subset, _, stem in FILES:
        if subset in subsets:
            write_text(root / f"{stem}_{split}.jsonl", "".join(lines[stem]))


def true_depth(root: Path, photo: Path) -> Array | None:
    path = root / truth_path(photo.relative_to(root).as_posix(), "depth") if photo.is_relative_to(root) else None
    if path is None or not path.exists():
        return None
    with Image.open(path) as image:
        stored = np.asarray(image, dtype=np.float32)
    return np.where(stored > 0, stored / 256, np.inf)
