"""Casting rays at triangles with Open3D, which needs neither a display nor a GPU for it."""

from dataclasses import dataclass

import cv2
import numpy as np

from imagine.geometry.arrays import Array, unit
from imagine.native import open3d

_CLEARANCE_M = 0.03


@dataclass(frozen=True)
class Hits:
    """An image of rays: every array is (rows, columns, ...)."""

    distance_m: Array
    """`inf` for a miss."""
    triangle: Array
    """The index of what was hit; 0 for a miss."""
    points_m: Array
    """The ray's origin for a miss."""
    normals: Array
    """Unit vectors on the ray's side of the surface."""

    @property
    def found(self) -> Array:
        return np.isfinite(self.distance_m)


class Caster:
    def __init__(self, triangles_m: Array) -> None:
        self._tensor = open3d().core.Tensor.from_numpy
        self._scene = open3d().t.geometry.RaycastingScene()
        corners = np.ascontiguousarray(triangles_m, dtype=np.float32).reshape(-1, 3)
        indices = np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)
        self._scene.add_triangles(self._tensor(corners), self._tensor(indices))

    def _rays(self, origins_m: Array, directions: Array) -> object:
        return self._tensor(np.concatenate(np.broadcast_arrays(origins_m, directions), -1, dtype=np.float32))

    def cast(self, origins_m: Array, directions: Array) -> Hits:
        """Origins and unit directions broadcast to (rows, columns, 3)."""
        result = self._scene.cast_rays(self._rays(origins_m, directions))
        distance_m = result["t_hit"].numpy()
        found = np.isfinite(distance_m)
        normals = result["primitive_normals"].numpy()
        facing = np.where(np.einsum("...i,...i", normals, directions) > 0, np.float32(-1), np.float32(1))
        points_m = origins_m + directions * np.where(found, distance_m, 0)[..., None]
        triangle = np.where(found, result["primitive_ids"].numpy(), 0).astype(np.intp)
        return Hits(distance_m, triangle, points_m.astype(np.float32), normals * facing[..., None])

    def sunlit(self, hits: Hits, sun: Array) -> Array:
        """1 where a point sees the sun (a unit vector, or one a ray), else 0."""
        found = hits.found
        starts = (hits.points_m + hits.normals * _CLEARANCE_M)[found]
        lit = np.ones(found.shape, dtype=np.float32)
        if len(starts):
            directions = np.broadcast_to(sun, hits.normals.shape)[found]
            lit[found] = ~self._scene.test_occlusions(self._rays(starts, directions)).numpy()
        return lit

    def openness(self, hits: Hits, rng: np.random.Generator, reach_m: float, blur: float = 1.6) -> Array:
        """Ambient occlusion, from 0 (enclosed) to 1: one random ray for every four pixels, smoothed."""
        normals = hits.normals[::2, ::2]
        scatter = unit(rng.standard_normal(normals.shape, dtype=np.float32))
        probes = self._rays(hits.points_m[::2, ::2] + normals * _CLEARANCE_M, unit(normals + 0.95 * scatter))
        blocked = self._scene.test_occlusions(probes, tfar=reach_m).numpy() & hits.found[::2, ::2]
        smooth = cv2.GaussianBlur(1 - blocked.astype(np.float32), (0, 0), blur)
        return cv2.resize(smooth, hits.distance_m.shape[::-1])
