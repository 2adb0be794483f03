"""What the benchmark scripts share: intervals over scenes, and the town's truth."""

import argparse
import json
from pathlib import Path

import numpy as np

from imagine.geometry.footprints import Rect
from imagine.town.dataset import record_path, scene_name, write_town

RESAMPLES = 5000


def with_interval(values, statistic=np.mean, scenes=None, digits=3):
    """The statistic, with a 95% bootstrap interval over scenes: by default each value is a scene's."""
    values = np.asarray(values, dtype=float)
    scenes = np.arange(len(values)) if scenes is None else np.asarray(scenes)
    groups = [values[scenes == scene] for scene in np.unique(scenes)]
    draws = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    low, high = np.percentile([statistic(np.concatenate([groups[i] for i in draw])) for draw in draws], [2.5, 97.5])
    return f"{statistic(values):.{digits}f} ({low:.{digits}f} to {high:.{digits}f}), n = {len(values)}"


def town_arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("town", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--scenes", type=int, default=40)
    return parser.parse_args()


def town_scenes(root: Path, split: str, count: int, subset: str = "cvusa"):
    """Each scene's index, name and truth. Scenes that the folder lacks are written first."""
    write_town(root, split, count, [subset])
    for index in range(count):
        name = scene_name(split, index)
        yield index, name, json.loads(record_path(root, subset, name).read_text(encoding="utf-8"))


def outlines_of(building):
    return [Rect(**footprint).corners_m() for footprint in building["footprints"]]
