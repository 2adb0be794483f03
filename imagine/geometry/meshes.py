"""Simple solids as triangle soups: arrays (triangles, 3 corners, xyz) in metres."""

import functools

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from imagine.geometry.arrays import Array, towards, unit
from imagine.geometry.footprints import Rect


def quads(corners: ArrayLike) -> Array:
    """Two triangles for each quadrilateral of (..., 4, 3)."""
    return np.asarray(corners, dtype=np.float32).reshape(-1, 4, 3)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)


def sheet(points: Array) -> Array:
    """The surface through a lattice of points (rows, columns, 3)."""
    return quads(np.stack([points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]], axis=2))


def at_height(outline_m: Array, z_m: float) -> Array:
    return np.column_stack([outline_m, np.full(len(outline_m), z_m)])


def fan(outline: Array) -> Array:
    """The convex polygon (corners, 3)."""
    return np.stack([np.broadcast_to(outline[0], outline[2:].shape), outline[1:-1], outline[2:]], axis=1)


def walls(rect: Rect, bottom_m: float, top_m: float) -> Array:
    ring = rect.corners_m()[[0, 1, 2, 3, 0]]
    return sheet(np.stack([at_height(ring, bottom_m), at_height(ring, top_m)]))


def cuboid(rect: Rect, bottom_m: float, top_m: float) -> Array:
    return np.concatenate([walls(rect, bottom_m, top_m), quads(at_height(rect.corners_m(), top_m))])


def roof(rect: Rect, form: str, eaves_m: float, rise_m: float, overhang_m: float = 0) -> tuple[Array, Array]:
    """The covering, and the end walls under it. The ridge runs along the rectangle's length."""
    half_width, half_length = rect.width_m / 2 + overhang_m, rect.length_m / 2 + overhang_m
    if form == "flat":
        return quads(at_height(rect.corners_m(), eaves_m)), np.empty((0, 3, 3), dtype=np.float32)
    across = np.cos(np.linspace(np.pi, 0, 11)) if form == "arched" else np.array([-1.0, 0, 1])
    lift = np.sqrt(np.maximum(1 - across**2, 0))
    inset = lift * min(half_width, half_length * 0.95) * (form == "hipped")

    def profile(end: int, reach_m: float, spread_m: float) -> Array:
        local = np.column_stack([across * spread_m, end * (reach_m - inset), eaves_m + lift * rise_m])
        return rect.to_world(local)

    edges = [profile(end, half_length, half_width) for end in (1, -1)]
    covering = sheet(np.stack(edges))
    if form == "hipped":
        return np.concatenate([covering, *map(fan, edges)]), np.empty((0, 3, 3), dtype=np.float32)
    return covering, np.concatenate([fan(profile(end, rect.length_m / 2, rect.width_m / 2)) for end in (1, -1)])


def tube(start_m: ArrayLike, end_m: ArrayLike, radius_m: float, end_radius_m: float | None = None) -> Array:
    """Six-sided and open at both ends."""
    start, end = np.asarray(start_m, dtype=float), np.asarray(end_m, dtype=float)
    x, y, z = unit(end - start)
    side = unit(np.array([-y, x, 0]) if abs(z) < 0.9 else np.array([0, -z, y]))
    up = np.array([y * side[2] - z * side[1], z * side[0] - x * side[2], x * side[1] - y * side[0]])
    ring = towards(np.arange(7) * 60) @ np.stack([side, up])
    return sheet(np.stack([start + ring * radius_m, end + ring * (end_radius_m or radius_m)]))


@functools.cache
def unit_sphere(points: int) -> Array:
    """Evenly covered by a golden-angle spiral, with every triangle facing outward."""
    index = np.arange(points) + 0.5
    z = 1 - 2 * index / points
    corners = np.column_stack([towards(index * 137.508) * np.sqrt(1 - z**2)[:, None], z])
    triangles = corners[ConvexHull(corners).simplices]
    inward = np.linalg.det(triangles) < 0
    triangles[inward] = triangles[inward, ::-1]
    return triangles.astype(np.float32)


def ellipsoid(centre_m: ArrayLike, radii_m: ArrayLike, points: int = 24) -> Array:
    return unit_sphere(points) * np.asarray(radii_m, dtype=np.float32) + np.asarray(centre_m, dtype=np.float32)
