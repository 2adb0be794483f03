"""The kinds of neighbourhood. Pairs of numbers are ranges that a scene or a lot draws from."""

from dataclasses import dataclass

Span = tuple[float, float]


@dataclass(frozen=True)
class Style:
    road_width_m: Span
    side_roads: tuple[int, int]
    pavement_chance: float
    lot_chance: float
    setback_m: Span
    gap_m: Span
    frontage_m: Span
    depth_m: Span
    storeys: tuple[int, int]
    roof_weights: tuple[float, float, float, float]
    """flat, gabled, hipped, arched"""
    trees_per_hectare: Span
    woodland_share: Span
    parked_share: Span
    bank_m: Span
    """How far the land rises or falls beside the road."""


STYLES = {
    "suburb": Style(
        road_width_m=(6, 10),
        side_roads=(1, 3),
        pavement_chance=0.6,
        lot_chance=0.92,
        setback_m=(6, 17),
        gap_m=(3, 11),
        frontage_m=(9, 21),
        depth_m=(8, 14),
        storeys=(1, 2),
        roof_weights=(0.14, 0.45, 0.33, 0.08),
        trees_per_hectare=(8, 50),
        woodland_share=(0, 0.15),
        parked_share=(0, 0.15),
        bank_m=(0, 1.6),
    ),
    "country": Style(
        road_width_m=(5.5, 12),
        side_roads=(0, 2),
        pavement_chance=0.0,
        lot_chance=0.25,
        setback_m=(9, 35),
        gap_m=(8, 30),
        frontage_m=(7, 22),
        depth_m=(6, 13),
        storeys=(1, 2),
        roof_weights=(0.15, 0.55, 0.18, 0.12),
        trees_per_hectare=(0, 14),
        woodland_share=(0, 0.4),
        parked_share=(0, 0.01),
        bank_m=(0, 6),
    ),
    "woods": Style(
        road_width_m=(5.5, 11),
        side_roads=(0, 1),
        pavement_chance=0.0,
        lot_chance=0.06,
        setback_m=(10, 25),
        gap_m=(8, 30),
        frontage_m=(8, 16),
        depth_m=(7, 11),
        storeys=(1, 2),
        roof_weights=(0.1, 0.6, 0.25, 0.05),
        trees_per_hectare=(10, 60),
        woodland_share=(0.5, 1),
        parked_share=(0, 0.01),
        bank_m=(0, 13),
    ),
    "street": Style(
        road_width_m=(5, 13),
        side_roads=(1, 3),
        pavement_chance=1.0,
        lot_chance=0.96,
        setback_m=(0.2, 4),
        gap_m=(0.2, 3),
        frontage_m=(8, 24),
        depth_m=(9, 15),
        storeys=(2, 6),
        roof_weights=(0.4, 0.36, 0.2, 0.04),
        trees_per_hectare=(4, 40),
        woodland_share=(0, 0.1),
        parked_share=(0.3, 0.95),
        bank_m=(0, 0.3),
    ),
    "retail": Style(
        road_width_m=(9, 18),
        side_roads=(1, 2),
        pavement_chance=0.8,
        lot_chance=0.85,
        setback_m=(10, 30),
        gap_m=(6, 20),
        frontage_m=(14, 48),
        depth_m=(12, 28),
        storeys=(1, 2),
        roof_weights=(0.62, 0.14, 0.12, 0.12),
        trees_per_hectare=(4, 25),
        woodland_share=(0, 0.15),
        parked_share=(0, 0.15),
        bank_m=(0, 1),
    ),
    "campus": Style(
        road_width_m=(6, 10),
        side_roads=(1, 3),
        pavement_chance=0.9,
        lot_chance=0.9,
        setback_m=(8, 22),
        gap_m=(9, 22),
        frontage_m=(20, 48),
        depth_m=(12, 24),
        storeys=(2, 6),
        roof_weights=(0.42, 0.24, 0.24, 0.1),
        trees_per_hectare=(6, 30),
        woodland_share=(0, 0.1),
        parked_share=(0, 0.3),
        bank_m=(0, 0.8),
    ),
}

FACADE_COLOURS = {
    "white": (232, 230, 224),
    "yellow": (222, 200, 125),
    "beige": (198, 178, 148),
    "grey": (140, 142, 145),
    "red": (150, 72, 56),
    "brown": (104, 76, 56),
    "blue": (112, 146, 182),
    "green": (116, 146, 116),
}
FACADE_WEIGHTS = (0.22, 0.09, 0.16, 0.13, 0.19, 0.1, 0.07, 0.04)
ROOF_COLOURS = {
    "black": (56, 57, 62),
    "grey": (128, 130, 132),
    "white": (218, 218, 214),
    "brown": (116, 90, 68),
    "red": (164, 78, 58),
    "blue": (78, 112, 152),
    "green": (74, 118, 94),
}
ROOF_WEIGHTS = (0.19, 0.19, 0.19, 0.19, 0.19, 0.025, 0.025)
NAMING_ROOF_COLOURS = ("black", "grey", "white", "brown", "red")
"""Equally common. The nearest roof of a rare colour is far away, so its name alone would hint that it is hidden."""
