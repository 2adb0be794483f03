"""Trees and shrubs as clouds of leaves, finer the nearer they are."""

import functools

import numpy as np

from imagine.geometry import meshes
from imagine.geometry.arrays import Array, range_of, towards, turned, unit
from imagine.town.plan import Plant
from imagine.town.surfaces import Finish, Workshop

SHAPES_PER_KIND = 10


def add_plant(shop: Workshop, plant: Plant, ground_m: float, foliage: Array, viewer_m: Array) -> None:
    rng = shop.rng
    apparent_size = plant.radius_m / max(float(range_of(viewer_m - [plant.x_m, plant.y_m])), 1)
    count = 6000 if apparent_size > 0.25 else 1800 if apparent_size > 0.11 else 450 if apparent_size > 0.045 else 130
    leaves, shades, wood = _shape(plant.kind, int(rng.integers(SHAPES_PER_KIND)), count)
    size_m = np.diag([plant.radius_m, plant.radius_m, plant.height_m])
    pose = turned(size_m, rng.uniform(0, 360)).astype(np.float32)
    base_m = np.array([plant.x_m, plant.y_m, ground_m], dtype=np.float32)
    colour = {"conifer": foliage * [0.65, 0.75, 0.85], "bare": np.array([125, 112, 96])}.get(plant.kind, foliage)
    shop.add(
        (leaves.reshape(-1, 3) @ pose + base_m).reshape(-1, 3, 3),
        shades * shop.vary(colour, 0.17),
        Finish.LEAF,
    )
    shop.add((wood.reshape(-1, 3) @ pose + base_m).reshape(-1, 3, 3), shop.vary((88, 76, 64), 0.25), Finish.BARK)


@functools.cache
def _shape(kind: str, variant: int, count: int) -> tuple[Array, Array, Array]:
    """Leaves, their shades (leaves, 3) and the wood, for a plant of radius 1 and height 1."""
    rng = np.random.default_rng([variant, len(kind)])
    if kind == "conifer":
        heights = 1 - np.sqrt(rng.random(70)) * rng.uniform(0.7, 0.92)
        reach = (1 - heights) / (1 - heights.min()) * rng.uniform(0.5, 1, 70)
        clumps, spread = np.column_stack([towards(rng.uniform(0, 360, 70)) * reach[:, None], heights]), 0.11
    else:
        clear = 0.0 if kind == "shrub" else rng.uniform(0.1, 0.34)
        ball = unit(rng.standard_normal((38, 3))) * rng.uniform(0.4, 0.88, (38, 1))
        clumps, spread = (
            ball * [1, 1, (1 - clear) / 2] + [0, 0, (1 + clear) / 2 - 0.1 * (kind == "shrub")],
            0.15,
        )
    squash = np.array([1, 1, {"conifer": 0.2, "shrub": 0.7}.get(kind, 0.36)])
    limbs = [meshes.tube([0, 0, -0.15], [0, 0, 0.7], 0.075, 0.025)]
    if count > 200 and kind != "conifer":
        for tip in clumps[: 38 if kind == "bare" else 7]:
            limbs.append(meshes.tube([0, 0, tip[2] * 0.45], tip, 0.018, 0.005))
    owner = rng.integers(len(clumps), size=count)
    offsets = rng.standard_normal((count, 3)).clip(-1.8, 1.8)
    corners = rng.standard_normal((count, 3, 3)) * rng.uniform(2.3, 3.8) / np.sqrt(count)
    if kind == "bare":
        corners[:, 2] = corners[:, 1] * 0.85 + corners[:, 2] * 0.1
    leaves = clumps[owner, None] + (offsets[:, None] * spread + corners) * squash
    shades = np.exp(rng.normal(0, 0.1, len(clumps))[owner] + rng.normal(0, 0.1, count) + 0.09 * offsets[:, 2])
    tints = shades[:, None] * np.exp(rng.normal(0, 0.03, (count, 3)))
    return leaves.astype(np.float32), tints.astype(np.float32), np.concatenate(limbs)


def add_tufts(shop: Workshop, roots_m: Array, colour: Array) -> None:
    """Long grass and weeds at points (tufts, 3)."""
    rng, blades = shop.rng, np.repeat(roots_m, 8, axis=0)
    blades = blades + rng.normal(0, 0.14, blades.shape) * [1, 1, 0]
    sideways = rng.normal(0, 0.018, blades.shape) * [1, 1, 0]
    tips = blades + rng.normal(0, 0.07, blades.shape) + [0, 0, rng.uniform(0.1, 0.4)]
    shades = np.exp(rng.normal(0, 0.2, (len(blades), 1)))
    shop.add(np.stack([blades - sideways, blades + sideways, tips], axis=1), colour * shades, Finish.LEAF)
