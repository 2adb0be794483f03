"""Metres from relative disparity, which is inverse depth under an unknown scale and shift."""

from dataclasses import dataclass

import cv2
import numpy as np

from imagine.geometry.arrays import Array
from imagine.geometry.cameras import Camera, rays
from imagine.geometry.labels import Label, is_ground

FARTHEST_M = 400
_FEWEST_GROUND_PIXELS = 150
_GROUND_TILT_SPREAD = 0.012
"""Radians: how far a street's slope and the horizon's estimate together usually are from level."""
_DISTANCE_INVERSE_M = (0.001, 0.006)
"""Where a view reaches the distance, its farthest thing is from about 170 m to a kilometre away."""


@dataclass(frozen=True)
class Disparity:
    values: Array
    """(rows, columns); larger is nearer. These are not metres, nor a multiple of inverse metres."""


def _robust_fit(design: Array, values: Array) -> Array:
    """Least squares, reweighted so that kerbs, banks and wrong labels count for little."""
    weights = np.ones(len(values))
    for _ in range(12):
        solution = np.linalg.lstsq(design * weights[:, None], values * weights, rcond=None)[0]
        misses = np.abs(design @ solution - values)
        weights = 1 / np.sqrt(1 + (misses / (2 * np.median(misses) + 1e-12)) ** 2)
    return solution


def _in_metres(disparity: Disparity, scale: float, shift: float, labels: Array) -> Array:
    depth_m = 1 / np.maximum((disparity.values - shift) / scale, 1 / FARTHEST_M)
    return np.where(labels == Label.SKY, np.inf, depth_m).astype(np.float32)


def metres_from_ground(disparity: Disparity, camera: Camera, labels: Array) -> Array | None:
    """None where too little ground shows, or the disparity does not fall towards the horizon.

    On a plane, inverse depth is linear in the image, with a gradient that the camera's height fixes:
    that gives the scale. The shift is the disparity at the horizon.
    """
    directions = rays(camera)
    unit_depth = directions / camera.depth_per_distance(directions)[..., None]
    level_inverse_m = -unit_depth[..., 2] / camera.height_m
    near = level_inverse_m > 1 / 30
    ground = near & (labels == Label.ROAD)
    if ground.sum() < 0.25 * (near & is_ground(labels)).sum():
        ground = near & is_ground(labels)
    if ground.sum() < _FEWEST_GROUND_PIXELS or np.ptp(level_inverse_m[ground]) < 0.03:
        return None
    design = np.column_stack([level_inverse_m[ground], unit_depth[ground][:, 0], np.ones(ground.sum())])
    scale, _, shift = _robust_fit(design, disparity.values[ground])
    if scale <= 1e-9:
        return None
    # A slope along the view looks just like a shift. Where the view reaches the distance, that settles it.
    solid = cv2.erode((labels != Label.SKY).astype(np.uint8), np.ones((3, 3), dtype=np.uint8)) > 0
    smooth = cv2.medianBlur(disparity.values.astype(np.float32), 3)
    farthest_inverse_m = (np.percentile(smooth[solid if solid.any() else ground], 0.1) - shift) / scale
    if farthest_inverse_m < 2.5 * _GROUND_TILT_SPREAD / camera.height_m + _DISTANCE_INVERSE_M[1]:
        shift += scale * (farthest_inverse_m - np.clip(farthest_inverse_m, *_DISTANCE_INVERSE_M))
    return _in_metres(disparity, scale, shift, labels)


def metres_from_reference(disparity: Disparity, reference_m: Array, labels: Array) -> Array | None:
    """Scale and shift from another model's metres, for a photo that shows no ground. None if the two disagree."""
    solid = (labels != Label.SKY) & np.isfinite(reference_m)
    if solid.sum() < _FEWEST_GROUND_PIXELS:
        return None
    design = np.column_stack([1 / reference_m[solid], np.ones(solid.sum())])
    scale, shift = _robust_fit(design, disparity.values[solid])
    return _in_metres(disparity, scale, shift, labels) if scale > 1e-9 else None
