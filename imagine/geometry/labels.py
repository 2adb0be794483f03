"""What a pixel or a patch of ground can be."""

from enum import IntEnum

import numpy as np

from imagine.geometry.arrays import Array

ROOF_FORMS = ("flat", "gabled", "hipped", "arched")


class Label(IntEnum):
    SKY = 0
    ROAD = 1
    GROUND = 2
    BUILDING = 3
    VEGETATION = 4
    VEHICLE = 5
    CLUTTER = 6
    """Poles, signs, fences and people: they block the view, and are left off the map."""


UNKNOWN = 255
"""In a ground raster: a cell that nothing is known about."""


def is_ground(labels: Array) -> Array:
    return np.logical_or(labels == Label.ROAD, labels == Label.GROUND)
