"""Each building's measurements, written on the map. A small model reads words far better than it judges sizes."""

import numpy as np

from imagine.geometry.arrays import Array
from imagine.geometry.grid import Grid
from imagine.geometry.scene import Scene, Solid
from imagine.views.notes import colour_name, percent_across
from imagine.views.render.canvas import INK, PAPER, Canvas

_TEXT_SIZE, _LINE_HEIGHT, _MARGIN = 23, 25, 5
_CLEAR_AT_BOTTOM = 36
_STEP = 12
_MOST_TAGS, _LEAST_CONFIDENCE = 11, 0.45
_BEYOND_THE_EDGE = 1.2
"""A building just off the map is tagged at its edge."""


def _lines(solid: Solid, scene: Scene) -> list[str]:
    """The measurements follow the name on its own line: a small model reads on along a line, but seldom down."""
    place = f"{percent_across(solid, scene.camera)}%" if scene.camera and solid.image_box else ""
    name = f"{colour_name(solid.colour) if solid.colour else ''} {place}".strip() or "building"
    facts = ", ".join(filter(None, [f"{solid.range_m:.0f} m", solid.roof_form]))
    return [f"{name}: {facts}", f"{solid.footprint.area_m2:.0f} sq m"]


def _free_spot(wanted: Array, half: Array, taken: list[tuple[Array, Array]], size: int) -> Array:
    """The nearest centre at which a tag covers no other."""
    steps = np.arange(-20, 21) * _STEP
    spots = wanted + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    spots = spots.clip(half + 2, np.array([size, size - _CLEAR_AT_BOTTOM]) - half - 2)
    cost = np.hypot(*(spots - wanted).T)
    for centre, other_half in taken:
        cost += size * (np.abs(spots - centre) < half + other_half + 3).all(axis=1)
    return spots[cost.argmin()]


def _tagged(scene: Scene, grid: Grid) -> list[Solid]:
    """Those that fill most of the photo, since questions are about what it shows well."""

    def shown_area(solid: Solid) -> float:
        x1, y1, x2, y2 = solid.image_box or (0, 0, 0, 0)
        return (x2 - x1) * (y2 - y1) * solid.confidence

    found = [
        solid
        for solid in scene.solids
        if solid.kind == "building"
        and not solid.dreamt
        and solid.confidence >= _LEAST_CONFIDENCE
        and solid.range_m < _BEYOND_THE_EDGE * (grid.span_m / 2 + grid.centre_m[1])
    ]
    return sorted(found, key=shown_area, reverse=True)[:_MOST_TAGS]


def tag_buildings(canvas: Canvas, scene: Scene, grid: Grid, keep_clear: float) -> None:
    """`keep_clear` is the half-width left free in the middle of each building, for its badge."""
    buildings, last = _tagged(scene, grid), np.array([grid.size, grid.size - _CLEAR_AT_BOTTOM]) - 4
    middles = [grid.to_pixels(solid.footprint.centre_m).clip(4, last) for solid in buildings]
    # The camera and the north arrow.
    taken = [(grid.to_pixels([0, -1]), np.array([30.0, 28.0]))]
    taken += [(np.array([grid.size / 2, 24]), np.array([38.0, 22.0]))]
    taken += [(middle, np.full(2, keep_clear)) for middle in middles]
    tags = []
    for solid, middle in zip(buildings, middles, strict=True):
        lines = _lines(solid, scene)
        half = np.array([max(canvas.text_width(line, _TEXT_SIZE) for line in lines), len(lines) * _LINE_HEIGHT]) / 2
        half += _MARGIN
        centre = _free_spot(middle, half, taken, grid.size)
        taken.append((centre, half))
        tags.append((lines, centre, half))
        canvas.line([middle, centre], INK, 2)
        canvas.disc(middle, 4, INK, INK)
    for lines, centre, half in tags:
        corners = centre + half * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        canvas.fill(corners, PAPER)
        canvas.line(corners, INK, 1.5, closed=True)
        for row, line in enumerate(lines):
            canvas.text(corners[0] + [_MARGIN, _MARGIN + (row + 0.5) * _LINE_HEIGHT], line, _TEXT_SIZE, anchor="lm")
