"""Vehicles, people and street furniture."""

import numpy as np

from imagine.geometry.arrays import range_of
from imagine.geometry.footprints import Rect
from imagine.town.plan import REACH_M, Fixture, Road, Vehicle
from imagine.town.site import Site

VEHICLE_SIZES_M = {"saloon": (4.6, 1.8), "hatchback": (4.0, 1.75), "suv": (4.7, 1.9), "van": (5.4, 2.0)}
CAMERA_CLEARANCE_M = 1.4


def park(site: Site, place: Rect) -> None:
    kind = str(site.rng.choice(list(VEHICLE_SIZES_M), p=[0.33, 0.3, 0.27, 0.1]))
    rect = place.part(0, 0, *VEHICLE_SIZES_M[kind], site.rng.normal(0, 2) + 180 * site.chance(0.5))
    others = np.array([vehicle.rect.centre_m for vehicle in site.plan.vehicles]).reshape(-1, 2)
    if rect.distance_m() > CAMERA_CLEARANCE_M and not (rect.distance_m(others) < 1.5).any():
        site.plan.vehicles.append(Vehicle(rect, kind))


def lay_traffic(site: Site) -> None:
    parked_share = site.draw(site.style.parked_share)
    for road in site.plan.roads:
        near = np.flatnonzero(range_of(road.centreline_m) < 95)
        for side in (-1, 1):
            kerbside_m = max(road.width_m / 2 - 1, 2.9)
            for index in near[::6]:
                if site.chance(parked_share):
                    park(site, road.frame(index).part(side * kerbside_m, 0, 0, 0))
        _furnish(site, road)
    main = site.plan.roads[0]
    for _ in range(site.rng.poisson(5 if site.plan.style == "retail" else 1.5)):
        lane_m = site.side() * site.draw((1.3, max(main.width_m / 2 - 1.6, 1.4)))
        park(site, main.frame(REACH_M + int(site.rng.normal(0, 25))).part(lane_m, 0, 0, 0))


def _furnish(site: Site, road: Road) -> None:
    def place(index: int, across_m: float, kind: str, length_m: float = 0.3) -> None:
        rect = road.frame(index).part(across_m, 0, length_m, 0.3)
        on_a_road = any(
            range_of(other.centreline_m - rect.centre_m).min() < other.width_m / 2 for other in site.plan.roads
        )
        if range_of(rect.centre_m) < 110 and not on_a_road:
            site.plan.fixtures.append(Fixture(rect, kind))

    edge_m, count = road.width_m / 2, len(road.centreline_m)
    if site.chance(0.65):
        kind, side = str(site.rng.choice(["pole", "lamp"])), site.side()
        for index in range(int(site.draw((0, 30))), count, int(site.draw((25, 45)))):
            place(index, side * (edge_m + 0.9), kind)
    for _ in range(int(site.draw((0, 60 if site.plan.style == "street" else 14)))):
        kind = str(site.rng.choice(["sign", "bin", "person"]))
        place(int(site.draw((0, count))), site.side() * (edge_m + site.draw((0.4, site.verge_m + 0.5))), kind)
    if site.plan.style in ("country", "woods") and site.chance(0.35):
        kind, side = str(site.rng.choice(["rail", "fence"])), site.side()
        for index in range(0, count, 4):
            place(index, side * (edge_m + (0.8 if kind == "rail" else 4)), kind, 4.1)
