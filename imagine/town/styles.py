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


# fmt: off
STYLES = {
    "suburb": Style((6, 10), (1, 3), 0.6, 0.92, (6, 17), (3, 11), (9, 21), (8, 14), (1, 2), (0.14, 0.45, 0.33, 0.08), (8, 50), (0, 0.15), (0, 0.15), (0, 1.6)),
    "country": Style((5.5, 12), (0, 2), 0.0, 0.25, (9, 35), (8, 30), (7, 22), (6, 13), (1, 2), (0.15, 0.55, 0.18, 0.12), (0, 14), (0, 0.4), (0, 0.01), (0, 6)),
    "woods": Style((5.5, 11), (0, 1), 0.0, 0.06, (10, 25), (8, 30), (8, 16), (7, 11), (1, 2), (0.1, 0.6, 0.25, 0.05), (10, 60), (0.5, 1), (0, 0.01), (0, 13)),
    "street": Style((5, 13), (1, 3), 1.0, 0.96, (0.2, 4), (0.2, 3), (8, 24), (9, 15), (2, 6), (0.4, 0.36, 0.2, 0.04), (4, 40), (0, 0.1), (0.3, 0.95), (0, 0.3)),
    "retail": Style((9, 18), (1, 2), 0.8, 0.85, (10, 30), (6, 20), (14, 48), (12, 28), (1, 2), (0.62, 0.14, 0.12, 0.12), (4, 25), (0, 0.15), (0, 0.15), (0, 1)),
    "campus": Style((6, 10), (1, 3), 0.9, 0.9, (8, 22), (9, 22), (20, 48), (12, 24), (2, 6), (0.42, 0.24, 0.24, 0.1), (6, 30), (0, 0.1), (0, 0.3), (0, 0.8)),
}
# fmt: on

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
