"""A plan's true labels as a satellite would see them, without rendering."""

import numpy as np

from imagine.geometry.arrays import Array, towards
from imagine.geometry.grid import Grid
from imagine.geometry.labels import Label
from imagine.town.plan import PAVED, Plan

_OVERSAMPLING = 4


def true_layout(plan: Plan, grid: Grid) -> Array:
    """ROAD, GROUND, BUILDING or VEGETATION. Vehicles are left out."""
    fine = grid.resized(grid.size * _OVERSAMPLING)
    layout = np.where(np.isin(plan.materials(fine), PAVED), Label.ROAD, Label.GROUND).astype(np.uint8)
    circle = towards(np.arange(0, 360, 20))
    for plant in plan.plants:
        fine.fill(layout, circle * plant.radius_m + [plant.x_m, plant.y_m], int(Label.VEGETATION))
    layout[fine.mask(outline for building in plan.buildings for outline in building.outlines_m())] = Label.BUILDING
    return layout[_OVERSAMPLING // 2 :: _OVERSAMPLING, _OVERSAMPLING // 2 :: _OVERSAMPLING].copy()
