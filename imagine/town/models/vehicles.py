"""Cars and vans, lofted through cross-sections."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from imagine.geometry import meshes
from imagine.geometry.arrays import Array, towards
from imagine.town.plan import Vehicle
from imagine.town.surfaces import Finish, Workshop

PAINTS = ((230, 230, 230), (170, 174, 178), (28, 28, 32), (80, 84, 90), (150, 26, 26), (36, 58, 112))
# Height and waist in metres; then, from the tail (-1) to the nose (1), where the rear window
# starts and ends, and where the windscreen starts and ends.
PROFILES = {
    "saloon": (1.44, 0.93, (-0.72, -0.42, 0.14, 0.48)),
    "hatchback": (1.5, 0.95, (-0.95, -0.72, 0.16, 0.55)),
    "suv": (1.76, 1.1, (-0.96, -0.84, 0.2, 0.48)),
    "van": (2.25, 1.25, (-0.97, -0.95, 0.5, 0.74)),
}


def add_vehicle(shop: Workshop, vehicle: Vehicle, ground_m: float) -> None:
    paint = shop.vary(PAINTS[shop.rng.integers(len(PAINTS))], 0.12)
    looks: dict[str, tuple[ArrayLike, Finish]] = {
        "body": (paint, Finish.GLOSS),
        "glass": ((22, 28, 32), Finish.GLASS),
        "rubber": ((20, 20, 21), Finish.PLAIN),
        "metal": ((190, 192, 196), Finish.GLOSS),
        "tail lights": ((170, 20, 18), Finish.GLOSS),
    }
    for part, triangles in _parts(vehicle.kind, vehicle.rect.length_m / 2, vehicle.rect.width_m / 2).items():
        placed = vehicle.rect.to_world(triangles)
        placed[..., 2] += ground_m
        shop.add(placed, *looks[part])


@functools.cache
def _parts(kind: str, half_length_m: float, half_width_m: float) -> dict[str, Array]:
    height_m, waist_m, cabin = PROFILES[kind]
    pillar = (cabin[1] + cabin[2]) / 2
    stations = np.array(sorted([-1, -0.985, *cabin, cabin[1] + 0.06, pillar - 0.02, pillar + 0.02, 0.85, 0.96, 1]))
    waists = waist_m * np.interp(stations, [-1, -0.96, cabin[3], 0.85, 0.96, 1], [0.8, 1, 1, 0.9, 0.8, 0.62])
    rises = np.interp(stations, cabin, [0, 1, 1, 0])
    widths = half_width_m * np.interp(stations, [-1, -0.95, -0.6, 0.6, 0.9, 1], [0.82, 0.95, 1, 1, 0.92, 0.72])
    tops = waists + rises * (height_m - waist_m - 0.07)
    across = np.outer(widths, [0.92, 1, 1, 0.95, 0.9, 0.68, 0])
    across[:, 4:] *= 1 - 0.14 * rises[:, None]
    levels = np.column_stack(
        [waists * 0 + 0.22, waists * 0.42, waists * 0.75, waists, tops + 0.01, tops + 0.05, tops + 0.07]
    )
    half = np.stack([across, np.broadcast_to(stations[:, None] * half_length_m, across.shape), levels], axis=-1)
    panels = meshes.sheet(half).reshape(len(stations) - 1, 6, 2, 3, 3)
    middles = (stations[:-1] + stations[1:]) / 2
    glazed = np.zeros(panels.shape[:2], dtype=bool)
    first_window = pillar if kind == "van" else cabin[1] + 0.06
    glazed[:, 3] = (middles > first_window) & (middles < cabin[3]) & (np.abs(middles - pillar) > 0.02)
    glazed[:, 5] = np.diff(rises) != 0
    caps = [meshes.fan(np.vstack([ring, ring[0] * [0, 1, 1]])) for ring in (half[0], half[-1])]

    def lamp(x: float, end: int, z_m: float, radii_m: tuple[float, float, float]) -> Array:
        return meshes.ellipsoid([x * half_width_m, end * (half_length_m - 0.06), z_m], radii_m, 14)

    def disc(x_m: float, y_m: float, radius_m: float) -> Array:
        ring = towards(np.linspace(0, 360, 15)) * radius_m + [y_m, 0.33]
        return np.column_stack([np.full(15, x_m), ring])

    axles_m, side_m = (-0.6 * half_length_m, 0.62 * half_length_m), half_width_m + 0.01
    halves = {
        "body": [panels[~glazed].reshape(-1, 3, 3), *caps],
        "glass": [panels[glazed].reshape(-1, 3, 3)],
        "rubber": [lamp(0, 1, 0.45, (0.55, 0.1, 0.14)), lamp(0, -1, 0.32, (0.75, 0.1, 0.1))]
        + [meshes.fan(disc(side_m, y_m, 0.37)) for y_m in axles_m]
        + [meshes.sheet(np.stack([disc(side_m, y_m, 0.34), disc(side_m - 0.25, y_m, 0.34)])) for y_m in axles_m],
        "metal": [lamp(0.6, 1, waist_m * 0.68, (0.2, 0.09, 0.08)), lamp(0, -1, 0.62, (0.27, 0.1, 0.07))]
        + [meshes.fan(disc(side_m + 0.01, y_m, 0.2)) for y_m in axles_m],
        "tail lights": [lamp(0.7, -1, waist_m * 0.86, (0.2, 0.1, 0.1))],
    }
    right = {name: np.concatenate(parts) for name, parts in halves.items()}
    return {name: np.concatenate([part, part * [-1, 1, 1]]).astype(np.float32) for name, part in right.items()}
