"""Roads, with their junctions, pavements and paint. The first road passes under the camera."""

import numpy as np

from imagine.geometry.arrays import Array, range_of, towards
from imagine.town.plan import REACH_M, Material, Road
from imagine.town.site import PAINT_LAYER, ROAD_LAYER, VERGE_LAYER, Site


def lay_roads(site: Site) -> None:
    width_m, bearing_deg = site.draw(site.style.road_width_m), site.draw((0, 360))
    lane_offset_m = site.draw((-1, 1)) * max(width_m / 2 - 2.6, 0.4)
    main = _wind(site, towards(bearing_deg + 90) * lane_offset_m, bearing_deg, width_m, behind_m=REACH_M)
    site.plan.roads.append(main)
    count = site.rng.integers(*site.style.side_roads, endpoint=True)
    first_m = site.draw((-35, 35)) if site.chance(0.6) else site.draw((-80, 80))
    for offset_m in first_m + np.array([0, 1, -1])[:count] * site.draw((60, 90)):
        index = REACH_M + int(offset_m)
        turn_deg = site.side() * 90 + site.rng.normal(0, 10)
        site.plan.roads.append(
            _wind(
                site,
                main.centreline_m[index],
                main.bearings_deg[index] + turn_deg,
                min(width_m, site.draw((5, 8))),
                behind_m=150 if site.chance(0.35) else 0,
            )
        )
    _surface(site)


def _wind(site: Site, start_m: Array, bearing_deg: float, width_m: float, behind_m: int) -> Road:
    steps = np.arange(-behind_m, REACH_M)
    bend_deg_per_m = site.rng.normal(0, 0.55) * site.chance(0.2 if site.plan.style == "street" else 0.5)
    bearings_deg = bearing_deg + bend_deg_per_m * 55 * np.tanh(steps / 55)
    points_m = np.cumsum(towards(bearings_deg), axis=0)
    return Road(points_m - points_m[behind_m] + start_m, bearings_deg, width_m)


def strip(road: Road, left_m: float, right_m: float, span: slice = slice(None, None, 2)) -> Array:
    """The outline of a band between two offsets from the centreline."""
    centre_m, rightward = road.centreline_m[span], towards(road.bearings_deg[span] + 90)
    return np.concatenate([centre_m + rightward * left_m, (centre_m + rightward * right_m)[::-1]])


def _surface(site: Site) -> None:
    paved = site.chance(site.style.pavement_chance)
    lawn_m = site.draw((0.8, 2.5)) * (site.plan.style != "street" and site.chance(0.6))
    site.verge_m = lawn_m + site.draw((1.3, 2.8)) if paved else site.draw((0.3, 2.5))
    shoulder = site.rng.choice([Material.GRAVEL, Material.SOIL, Material.DRY_GRASS, Material.GRASS])
    for road in site.plan.roads:
        half_m = road.width_m / 2
        whole = strip(road, -half_m - site.verge_m, half_m + site.verge_m)
        site.take(whole)
        site.pave(whole, Material.CONCRETE if paved else shoulder, VERGE_LAYER)
        if paved:
            site.pave(strip(road, -half_m - lawn_m, half_m + lawn_m), Material.GRASS, VERGE_LAYER)
            site.pave(strip(road, -half_m - 0.25, half_m + 0.25), Material.KERB, VERGE_LAYER)
        site.pave(strip(road, -half_m, half_m), Material.ASPHALT, ROAD_LAYER)
    main = site.plan.roads[0]
    for _ in range(site.rng.integers(6)):
        repair = main.frame(REACH_M + int(site.draw((-40, 40))))
        patch = repair.part(site.draw((-1.5, 1.5)), 0, site.draw((1, 14)), site.draw((0.3, 2.2)))
        site.pave(patch.corners_m(), Material.PATCHED_ASPHALT, ROAD_LAYER)
    if site.chance(0.35 if site.plan.style in ("suburb", "street", "campus") else 0.9):
        _paint(site, main)


def _paint(site: Site, road: Road) -> None:
    def line(offset_m: float, material: Material, dashed: bool) -> None:
        spans = [slice(at, at + 4) for at in range(0, 2 * REACH_M - 4, 10)] if dashed else [slice(None)]
        for span in spans:
            if not dashed or range_of(road.centreline_m[span][0]) < 110:
                site.pave(strip(road, offset_m - 0.06, offset_m + 0.06, span), material, PAINT_LAYER)

    if site.chance(0.5):
        for offset_m in (-0.15, 0.15):
            line(offset_m, Material.YELLOW_PAINT, dashed=site.chance(0.2))
    else:
        line(0, Material.WHITE_PAINT, dashed=site.chance(0.8))
    edged = site.chance(0.7)
    for side in (-1, 1):
        if edged:
            line(side * (road.width_m / 2 - 0.35), Material.WHITE_PAINT, dashed=False)
        if road.width_m > 11:
            line(side * road.width_m / 4, Material.WHITE_PAINT, dashed=True)
    if site.chance(0.15):
        crossing = road.frame(REACH_M + int(site.draw((-25, 25))))
        for across_m in np.arange(-road.width_m / 2 + 0.7, road.width_m / 2 - 0.4, 1.0):
            site.pave(crossing.part(across_m, 0, 3, 0.5).corners_m(), Material.WHITE_PAINT, PAINT_LAYER)
