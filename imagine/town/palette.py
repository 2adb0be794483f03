"""A scene's colours: its climate, season and road surface."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from imagine.geometry.arrays import Array
from imagine.town.plan import Material


@dataclass(frozen=True)
class Palette:
    ground: Array
    """(materials, 2, 3): each material mottles between two sRGB colours."""
    roughness: Array
    """(materials,): the contrast of its grain."""
    foliage: Array
    """(2, 3): the usual colour of leaves, and a second one."""


def draw_palette(rng: np.random.Generator) -> Palette:
    def vary(colour: ArrayLike, spread: float = 0.1) -> Array:
        return np.asarray(colour) * np.exp(rng.normal(0, spread) + rng.normal(0, spread / 6, 3))

    def between(first: ArrayLike, second: ArrayLike, share: float) -> Array:
        return np.asarray(first) * (1 - share) + np.asarray(second) * share

    dryness = rng.beta(1, 2)
    straw, soil = vary((168, 152, 112)), vary(between((128, 96, 74), (178, 158, 132), rng.random()))
    lawn = vary(between((84, 116, 54), (128, 130, 76), dryness))
    wild = vary(between((92, 116, 60), straw, dryness))
    asphalt = vary(np.full(3, rng.uniform(70, 165)), 0.07)
    concrete, gravel = vary((178, 173, 164)), vary((168, 158, 144))
    looks = {
        Material.WILD: (wild, between(wild, soil, rng.uniform(0.1, 1)), 0.2),
        Material.GRASS: (lawn, between(lawn, straw, rng.uniform(0.1, 0.6)), 0.13),
        Material.DRY_GRASS: (straw, between(straw, wild, 0.7), 0.19),
        Material.SOIL: (soil, soil * 0.82, 0.13),
        Material.LEAF_LITTER: (between(wild, (86, 68, 50), rng.random()), wild * 0.8, 0.25),
        Material.CROP: (vary((92, 124, 62), 0.2), soil, 0.15),
        Material.CONCRETE: (concrete, concrete * 0.88, 0.045),
        Material.KERB: (concrete * 1.08, concrete * 0.85, 0.06),
        Material.GRAVEL: (gravel, between(gravel, soil, 0.5), 0.12),
        Material.ASPHALT: (asphalt, asphalt * rng.uniform(0.8, 0.98), 0.045),
        Material.PATCHED_ASPHALT: (asphalt * 0.8, asphalt * 0.9, 0.05),
        Material.WHITE_PAINT: ((232, 232, 228), between((232, 232, 228), asphalt, 0.3), 0.04),
        Material.YELLOW_PAINT: ((222, 180, 70), between((222, 180, 70), asphalt, 0.3), 0.04),
        Material.WATER: ((80, 170, 200), (70, 150, 190), 0.02),
    }
    ground = np.array([looks[material][:2] for material in Material], dtype=np.float32)
    roughness = np.array([looks[material][2] for material in Material]) * rng.uniform(0.6, 1.4)
    leaves = vary(between((66, 100, 48), (112, 128, 60), rng.random()))
    second = vary((168, 132, 58), 0.2) if rng.random() < 0.15 else vary(leaves, 0.25)
    return Palette(ground, roughness.astype(np.float32), np.stack([leaves, second]))
