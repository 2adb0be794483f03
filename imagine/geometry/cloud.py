"""The coloured point cloud that a depth map lifts a photo to."""

from dataclasses import dataclass

import cv2
import numpy as np

from imagine.geometry.arrays import Array, bearing_of, range_of
from imagine.geometry.cameras import unproject
from imagine.geometry.labels import Label, is_ground
from imagine.geometry.percepts import Percept

FARTHEST_M = 120
_STEEPEST_RANGE_STEP = 0.22


@dataclass(frozen=True)
class Cloud:
    """One point a pixel of the percept: arrays are (rows, columns, ...), and `kept` says which count."""

    points_m: Array
    colours: Array
    kept: Array
    range_m: Array
    bearing_deg: Array


def lift(photo: Array, percept: Percept) -> Cloud:
    """Drops the sky, the far distance, and the points that float between an object's edge and what is behind it."""
    camera = percept.own_camera
    points_m = np.nan_to_num(unproject(camera, percept.depth_m), nan=10.0 * FARTHEST_M)
    range_m = range_of(points_m)
    log_range = np.log(np.maximum(range_m, 0.1))
    step = cv2.morphologyEx(log_range, cv2.MORPH_GRADIENT, np.ones((3, 3), dtype=np.uint8))
    floating = (step > _STEEPEST_RANGE_STEP) & ~is_ground(percept.labels)
    kept = (percept.labels != Label.SKY) & (range_m < FARTHEST_M) & ~floating
    colours = cv2.resize(photo, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    return Cloud(points_m, colours, kept, range_m, bearing_of(points_m))
