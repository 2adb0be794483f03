"""From what was perceived in a photo to its scene."""

import numpy as np

from imagine.geometry.arrays import Array
from imagine.geometry.cloud import lift
from imagine.geometry.ground import recover_ground
from imagine.geometry.labels import UNKNOWN
from imagine.geometry.percepts import Percept
from imagine.geometry.scene import PHOTO_GRID, Evidence, Scene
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
    return Scene(PHOTO_GRID, ground.colours, ground.labels, evidence, tuple(solids), percept.camera)
