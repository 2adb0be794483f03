"""Metres from the town's true disparity, under a random scale and shift with 2% noise.

python eval/benchmarks/disparity.py --split val --scenes 20

The error is a picture's median relative error, on everything within 60 m.
"""

import argparse

import numpy as np
from measuring import with_interval

from imagine.geometry.cameras import Panorama, Pinhole
from imagine.geometry.disparity import Disparity
from imagine.geometry.percepts import Percept
from imagine.perception.depth_models import with_depth_from
from imagine.town.photography import Pose, depth_of, look_from_street
from imagine.town.plan import REACH_M
from imagine.town.world import build_world, scene_rng


def disguised(depth_m, rng):
    scale = rng.uniform(5, 500)
    return Disparity(scale * (rng.normal(1, 0.02, depth_m.shape) / depth_m + rng.uniform(-0.05, 0.3)))


def error(world, camera, pose, rng):
    sight = look_from_street(world, camera, pose)
    true_m = depth_of(sight, camera)
    # The "photo" is the true depth itself, which lets the stand-in model see through any reprojection.
    photo = np.minimum(true_m, 1e5)

    def model(view):
        if isinstance(camera, Pinhole):
            return disguised(view, rng)
        focal = view.shape[1] / 2
        up = round(focal * np.tan(np.radians(camera.horizon_row * camera.deg_per_row)) * 1.15)
        rows, columns = np.indices(view.shape) + 0.5
        return disguised(view.clip(0.3) * focal / np.sqrt(focal**2 + (columns - focal) ** 2 + (rows - up) ** 2), rng)

    percept = Percept(camera, np.full_like(true_m, 20), sight.labels, *[None] * 5)
    found_m = with_depth_from(model, photo, percept).depth_m
    return np.median(np.abs(found_m[true_m < 60] / true_m[true_m < 60] - 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="val")
    parser.add_argument("--scenes", type=int, default=20)
    arguments = parser.parse_args()
    errors = {"panoramas": [], "photos": []}
    for index in range(arguments.scenes):
        rng = scene_rng(arguments.split, "cvusa", index)
        world = build_world("cvusa", rng)
        along_road = Pose(heading_deg=world.plan.roads[0].bearings_deg[REACH_M] + rng.normal(0, 25))
        errors["panoramas"].append(error(world, Panorama.cvusa(), Pose(), rng))
        errors["photos"].append(error(world, Pinhole.from_fov(480, 320, 70), along_road, rng))
    for name, values in errors.items():
        print(f"{name}: mean {with_interval(values)}; worst {max(values):.3f}")


if __name__ == "__main__":
    main()
