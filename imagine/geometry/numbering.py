"""Which of a scene's objects get a number. More than a dozen would clutter the pictures."""

from collections.abc import Callable
from dataclasses import replace

from imagine.geometry.scene import Scene, Solid

# How many of each kind, and out to what range.
_MARKED = {"building": (9, 1000), "vehicle": (2, 20), "tree": (3, 30)}
_MOST_MARKS = 10
_LEAST_CONFIDENCE = 0.4


def numbered(scene: Scene, shown: Callable[[Solid], bool]) -> Scene:
    """The nearest that were seen and are `shown`: buildings first, and each kind from left to right."""
    chosen: list[int] = []
    solids = scene.solids
    for kind, (count, reach_m) in _MARKED.items():
        fit = [i for i, s in enumerate(solids) if s.kind == kind and not s.dreamt and s.range_m < reach_m and shown(s)]
        fit = [i for i in fit if solids[i].confidence >= _LEAST_CONFIDENCE]
        fit.sort(key=lambda i: solids[i].range_m / max(solids[i].confidence, 0.1))
        chosen += sorted(fit[: min(count, _MOST_MARKS - len(chosen))], key=lambda i: solids[i].bearing_deg)
    marks = {index: number for number, index in enumerate(chosen, start=1)}
    return replace(scene, solids=tuple(replace(solid, mark=marks.get(i)) for i, solid in enumerate(solids)))
