"""Fields, woods and single trees."""

import cv2
import numpy as np

from imagine.geometry.arrays import Array, range_of
from imagine.geometry.footprints import Rect
from imagine.town.noise import smooth_field
from imagine.town.plan import REACH_M, Material, Plant
from imagine.town.site import FIELD_LAYER, Site

WOODLAND_TREES_PER_HECTARE = 230
PLANTED_REACH_M = 130


def lay_fields(site: Site) -> None:
    covers = [Material.GRASS, Material.DRY_GRASS, Material.SOIL, Material.CROP]
    for _ in range(16 if site.plan.style == "country" else 4):
        size_m = site.rng.uniform(25, 130, 2)
        bearing_deg = site.plan.roads[0].bearings_deg[REACH_M]
        field = Rect.at(site.rng.uniform(-140, 140, 2), size_m[0], size_m[1], bearing_deg)
        site.pave(field.corners_m(), site.rng.choice(covers), FIELD_LAYER)


def lay_plants(site: Site) -> None:
    rng = site.rng
    clearance_m = cv2.distanceTransform(1 - site.taken, cv2.DIST_L2, 3) * site.grid.metres_per_pixel
    field = smooth_field(rng, site.grid.size, cells=9)
    wooded = field < np.quantile(field[::8, ::8], site.draw(site.style.woodland_share))
    wooded &= clearance_m > site.draw((1, 7))
    outlines, _ = cv2.findContours(wooded.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for outline in outlines:
        site.pave(site.grid.to_metres(outline[:, 0]), Material.LEAF_LITTER, FIELD_LAYER)

    def scatter(per_hectare: float, allowed: Array) -> Array:
        count = int(per_hectare * (2 * PLANTED_REACH_M / 100) ** 2)
        spots_m = rng.uniform(-PLANTED_REACH_M, PLANTED_REACH_M, (count, 2))
        return spots_m[allowed[site.grid.cells(spots_m)] & (range_of(spots_m) < PLANTED_REACH_M)]

    kinds, shares = ("broadleaf", "conifer", "bare"), rng.dirichlet([2.0, 0.5, 0.2])
    usual_height_m = site.draw((9, 18) if site.plan.style == "woods" else (6, 15))
    singles = scatter(site.draw(site.style.trees_per_hectare), clearance_m > 1.8)
    for x_m, y_m in np.concatenate([singles, scatter(WOODLAND_TREES_PER_HECTARE, wooded), _avenue(site)]):
        kind, height_m = str(rng.choice(kinds, p=shares)), usual_height_m * site.draw((0.55, 1.4))
        radius_m = height_m * site.draw((0.16, 0.26) if kind == "conifer" else (0.28, 0.48))
        site.plan.plants.append(Plant(x_m, y_m, height_m, radius_m, kind))
    scrub = scatter(site.draw((0, 1)) ** 3 * 120 * (1.1 - site.style.lot_chance), clearance_m > 0.8)
    edge = scatter(site.draw((0, 500)), wooded & (clearance_m < 9))
    for x_m, y_m in np.concatenate([scrub, edge]):
        height_m = site.draw((0.6, 3.2))
        if range_of([x_m, y_m]) < 90:
            site.plan.plants.append(Plant(x_m, y_m, height_m, height_m * site.draw((0.5, 1)), "shrub"))


def _avenue(site: Site) -> Array:
    """Trees in a row beside the main road, in some scenes."""
    road, spots_m = site.plan.roads[0], []
    for side in (-1, 1):
        if site.chance(0.15):
            for index in range(REACH_M - 100, REACH_M + 100, int(site.draw((8, 18)))):
                spot = road.frame(index).part(side * (road.width_m / 2 + site.verge_m + 1.2), 0, 0.5, 0.5)
                if site.is_free(spot):
                    spots_m.append(spot.centre_m)
    return np.array(spots_m).reshape(-1, 2)
