"""Reading the letters A to D that stand beside arrows, by comparing them with drawn ones."""

import functools

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.optimize import linear_sum_assignment

from imagine.geometry.arrays import Array

LETTERS = "ABCD"
Point = tuple[float, float]
_GLYPH = 16
_LEAST_LIKENESS = 0.62


def _normalised(mask: Array) -> Array:
    rows, columns = np.nonzero(mask)
    tight = mask[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1].astype(np.float32)
    glyph = cv2.GaussianBlur(cv2.resize(tight, (_GLYPH, _GLYPH), interpolation=cv2.INTER_AREA), (0, 0), 0.9).ravel()
    return (glyph - glyph.mean()) / (np.linalg.norm(glyph - glyph.mean()) + 1e-6)


@functools.cache
def _templates() -> Array:
    """(letters, weights, pixels)"""

    def drawn(letter: str, stroke: int) -> Array:
        canvas = Image.new("L", (96, 96))
        ImageDraw.Draw(canvas).text((16, 8), letter, 255, ImageFont.load_default(64), stroke_width=stroke)
        return _normalised(np.asarray(canvas) > 127)

    return np.array([[drawn(letter, stroke) for stroke in (0, 1, 3)] for letter in LETTERS])


def _glyphs(image: Array) -> list[tuple[Array, Array]]:
    """The centre of each blob of ink that looks like a letter, and its likeness to each."""
    red, green, blue = np.moveaxis(image.astype(np.int16), -1, 0)
    inks = [
        (red - np.maximum(green, blue)) > 90,
        (red - np.maximum(green, blue)) > 160,
        image.min(axis=-1) > 205,
        image.max(axis=-1) < 45,
        np.minimum(red, green) - blue > 120,
    ]
    found = []
    for ink in inks:
        count, pieces, stats, centres = cv2.connectedComponentsWithStats(ink.astype(np.uint8))
        for number in range(1, count):
            left, top, width, height, area = stats[number]
            if (
                8 <= height <= 0.15 * len(image)
                and 0.55 < width / height < 1.3
                and 0.18 < area / (width * height) < 0.85
            ):
                glyph = _normalised(pieces[top : top + height, left : left + width] == number)
                found.append((centres[number], (_templates() @ glyph).max(axis=1)))
    return found


def name_arrows(image: Array, arrows: list[tuple[Point, Point]]) -> list[str | None]:
    """A letter for each (tail, tip), or None for all unless every one is sure: a wrong letter would mislead."""
    glyphs = [(centre, likeness) for centre, likeness in _glyphs(image) if likeness.max() > _LEAST_LIKENESS]
    scores = np.zeros((len(arrows), len(LETTERS)))
    for centre, likeness in glyphs:
        distances = np.array([np.linalg.norm(np.linspace(*arrow, 5) - centre, axis=1).min() for arrow in arrows])
        nearest = int(distances.argmin())
        if distances[nearest] < 0.1 * len(image):
            scores[nearest] = np.maximum(scores[nearest], likeness * (likeness > likeness.max() - 0.06))
    chosen = linear_sum_assignment(scores, maximize=True)
    if len(chosen[0]) < len(arrows) or (scores[chosen] < _LEAST_LIKENESS).any():
        return [None] * len(arrows)
    return [LETTERS[index] for index in chosen[1]]
