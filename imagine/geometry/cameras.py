"""Street-level cameras. Each stands `height_m` above the origin and faces north."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from imagine.geometry.arrays import Array, bearing_of, range_of, unit

CVUSA_SIZE = (1232, 224)
CVUSA_HORIZON_ROW = 131
STREET_VIEW_HEIGHT_M = 2.5
HAND_HELD_HEIGHT_M = 1.7


def pixel_centres(width: int, height: int) -> Array:
    """(height, width, 2) float32, x first."""
    columns, rows = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    return np.stack([columns, rows], axis=-1) + 0.5


@dataclass(frozen=True)
class Pinhole:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    height_m: float = HAND_HELD_HEIGHT_M
    pitch_deg: float = 0.0
    """Positive looks up."""

    @classmethod
    def from_fov(
        cls,
        width: int,
        height: int,
        fov_deg: float,
        height_m: float = HAND_HELD_HEIGHT_M,
        pitch_deg: float = 0,
    ) -> Self:
        """`fov_deg` spans the width."""
        focal = width / 2 / math.tan(math.radians(fov_deg) / 2)
        return cls(width, height, focal, focal, width / 2, height / 2, height_m, pitch_deg)

    @property
    def fov_deg(self) -> float:
        return math.degrees(math.atan(self.cx / self.fx) + math.atan((self.width - self.cx) / self.fx))

    @property
    def horizon_row(self) -> float:
        return self.cy + self.fy * math.tan(math.radians(self.pitch_deg))

    @property
    def pixels_per_radian(self) -> float:
        return self.fy

    def resized(self, width: int, height: int) -> Self:
        across, down = width / self.width, height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * across,
            fy=self.fy * down,
            cx=self.cx * across,
            cy=self.cy * down,
        )

    def _axes(self) -> Array:
        """Rows: the image's right, down and optical axis, in the world."""
        sin, cos = math.sin(math.radians(self.pitch_deg)), math.cos(math.radians(self.pitch_deg))
        return np.array([[1, 0, 0], [0, sin, -cos], [0, cos, sin]], dtype=np.float32)

    def directions(self, pixels: Array) -> Array:
        """Unit world vectors (..., 3) through pixels (..., 2)."""
        right, down = (pixels[..., 0] - self.cx) / self.fx, (pixels[..., 1] - self.cy) / self.fy
        return unit(np.stack([right, down, np.ones_like(right)], axis=-1)) @ self._axes()

    def project(self, points_m: Array) -> Array:
        """Pixels (..., 2) of world points (..., 3); NaN behind the camera."""
        local = (points_m - np.array([0, 0, self.height_m], dtype=np.float32)) @ self._axes().T
        ahead = np.where(local[..., 2] > 1e-3, local[..., 2], np.nan)
        return np.stack([self.cx + self.fx * local[..., 0] / ahead, self.cy + self.fy * local[..., 1] / ahead], axis=-1)

    def depth_per_distance(self, directions: Array) -> Array:
        """Depth runs along the optical axis."""
        return directions @ self._axes()[2]


@dataclass(frozen=True)
class Panorama:
    """A full circle with north at the centre column, and any vertical crop."""

    width: int
    height: int
    horizon_row: float
    deg_per_row: float
    height_m: float = STREET_VIEW_HEIGHT_M

    @classmethod
    def cvusa(cls, width: int = CVUSA_SIZE[0], height: int = CVUSA_SIZE[1]) -> Self:
        return cls(*CVUSA_SIZE, CVUSA_HORIZON_ROW, 360 / CVUSA_SIZE[0]).resized(width, height)

    @classmethod
    def equirect(cls, width: int, height: int) -> Self:
        """Square pixels about a central horizon: the whole sphere at 2:1."""
        return cls(width, height, height / 2, min(360 / width, 180 / height))

    @property
    def pixels_per_radian(self) -> float:
        return math.degrees(1) / self.deg_per_row

    def resized(self, width: int, height: int) -> Self:
        down = height / self.height
        return replace(
            self,
            width=width,
            height=height,
            horizon_row=self.horizon_row * down,
            deg_per_row=self.deg_per_row / down,
        )

    def directions(self, pixels: Array) -> Array:
        """Unit world vectors (..., 3) through pixels (..., 2)."""
        bearing = (pixels[..., 0] / self.width - 0.5) * (2 * math.pi)
        elevation = (self.horizon_row - pixels[..., 1]) * math.radians(self.deg_per_row)
        level = np.cos(elevation)
        return np.stack([np.sin(bearing) * level, np.cos(bearing) * level, np.sin(elevation)], axis=-1)

    def project(self, points_m: Array) -> Array:
        """Pixels (..., 2) of world points (..., 3)."""
        elevation_deg = np.degrees(np.arctan2(points_m[..., 2] - self.height_m, range_of(points_m)))
        column = (bearing_of(points_m) / 360 + 0.5) * self.width
        return np.stack([column, self.horizon_row - elevation_deg / self.deg_per_row], axis=-1)

    def depth_per_distance(self, directions: Array) -> Array:
        """Depth is the distance along the ray."""
        return np.ones(directions.shape[:-1], dtype=np.float32)


Camera = Pinhole | Panorama


def rays(camera: Camera) -> Array:
    """Unit world vectors (height, width, 3) through every pixel's centre."""
    return camera.directions(pixel_centres(camera.width, camera.height))


def unproject(camera: Camera, depth_m: Array) -> Array:
    """World points (height, width, 3) of a depth map at the camera's size; NaN where depth is not finite."""
    directions = rays(camera)
    distance_m = np.where(np.isfinite(depth_m), depth_m, np.nan) / camera.depth_per_distance(directions)
    return directions * distance_m[..., None] + np.array([0, 0, camera.height_m], dtype=np.float32)


def flat_ground_depth(camera: Camera) -> Array:
    """The depth map (height, width) of an empty, level world: `inf` from the horizon up."""
    directions = rays(camera)
    falling = -directions[..., 2]
    distance_m = np.where(falling > 1e-4, camera.height_m / np.maximum(falling, 1e-4), np.inf)
    return (distance_m * camera.depth_per_distance(directions)).astype(np.float32)
