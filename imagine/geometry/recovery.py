"""From what was perceived in a photo to its scene."""

from dataclasses import replace

import numpy as np

from imagine.geometry.albedo import material_colours
from imagine.geometry.arrays import Array, Colour
from imagine.geometry.cloud import lift
from imagine.geometry.ground import recover_ground
from imagine.geometry.labels import UNKNOWN, Label
from imagine.geometry.percepts import Percept
from imagine.geometry.rasters import median_colour
from imagine.geometry.scene import PHOTO_GRID, Evidence, Scene, Solid
from imagine.geometry.solids import recover_buildings, recover_plants, recover_vehicles


def recover_scene(photo: Array, percept: Percept) -> Scene:
    cloud = lift(photo, percept)
    ground = recover_ground(photo, percept, cloud, PHOTO_GRID)

    def ground_m(points_m: Array) -> Array:
        return ground.heights_m[PHOTO_GRID.cells(points_m)]

    solids = [
        solid
        for recover in (recover_buildings, recover_vehicles, recover_plants)
        for solid in recover(percept, cloud, ground_m)
    ]
    evidence = np.where(ground.labels == UNKNOWN, Evidence.UNKNOWN, Evidence.SEEN).astype(np.uint8)
    return Scene(
        PHOTO_GRID, ground.colours, ground.labels, evidence, _recoloured(solids, ground.exposure_gain), percept.camera
    )


def _recoloured(solids: list[Solid], gain: float) -> tuple[Solid, ...]:
    leaves = [solid.colour for solid in solids if solid.is_plant and solid.colour]

    def corrected(colour: Colour | None, is_plant: bool = False) -> Colour | None:
        if colour is None:
            return None
        exposed = np.array([colour]) * gain
        if is_plant:
            exposed = material_colours(exposed, np.median(leaves, axis=0) * gain, Label.VEGETATION)
        return median_colour(exposed.clip(0, 255))

    return tuple(
        replace(s, colour=corrected(s.colour, s.is_plant), roof_colour=corrected(s.roof_colour)) for s in solids
    )
