"""Seconds for one panorama's views, with the models loaded and an empty cache.

python eval/benchmarks/view_speed.py PANORAMA...

The first panorama only loads the models.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from imagine.settings import ViewSettings
from imagine.views.folder import write_view_folder
from imagine.views.studio import Studio


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["IMAGINE_CACHE"] = scratch
        studio, rows = Studio(ViewSettings(depth="builtin", refiner="builtin")), []
        for path in map(Path, sys.argv[1:]):
            moments = [time.perf_counter()]
            photo = studio.photo(path)
            moments.append(time.perf_counter())
            for stage in (studio.seen_scene, studio.scene):
                stage(photo)
                moments.append(time.perf_counter())
            write_view_folder(path, Path(scratch) / "views", studio)
            moments.append(time.perf_counter())
            rows.append([*(moments[i + 1] - moments[i] for i in range(4)), moments[-1] - moments[0]])
    for name, seconds in zip(
        ("perception", "scene", "dream", "pictures and files", "all"), zip(*rows[1:], strict=True), strict=True
    ):
        print(f"{name}: median {statistics.median(seconds):.2f} s, at most {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
