"""Red arrows on a tile, and the pasted-together images of the two viewpoint tasks."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from imagine.geometry.arrays import Array, towards
from imagine.geometry.grid import Grid
from imagine.town.photography import Pose
from imagine.town.sheet import RED

ARROW_LENGTH_M = 13
_GUTTER = 8


def _lettered(image: Array, letters: Sequence[tuple[Array, str]], colour: tuple[int, int, int]) -> Array:
    picture = Image.fromarray(image)
    for (x, y), letter in letters:
        ImageDraw.Draw(picture).text(
            (x, y), letter, colour, ImageFont.load_default(26), "mm", stroke_width=1, stroke_fill=colour
        )
    return np.array(picture)


def with_arrows(tile: Array, grid: Grid, poses: Sequence[Pose], letters: str = "") -> Array:
    """Each photo is taken from its arrow's tail."""
    drawn, labels = tile.copy(), []
    for pose in poses:
        tail_m, ahead = np.array([pose.x_m, pose.y_m]), towards(pose.heading_deg)
        tail, tip = (
            tuple(grid.to_pixels(tail_m + ahead * reach_m).round().astype(int).tolist())
            for reach_m in (0, ARROW_LENGTH_M)
        )
        cv2.arrowedLine(drawn, tail, tip, RED, 3, cv2.LINE_AA, tipLength=0.3)
        labels.append(grid.to_pixels(tail_m - ahead * 5).clip(12, grid.size - 12))
    return _lettered(drawn, list(zip(labels, letters, strict=False)), RED)


def side_by_side(left: Array, right: Array) -> Array:
    return np.hstack([left, np.full((len(left), _GUTTER, 3), 255, dtype=np.uint8), right])


def photo_grid(photos: Sequence[Array]) -> Array:
    """Four, lettered A to D, in the space of one."""
    side = (len(photos[0]) - _GUTTER) // 2
    small = [cv2.resize(photo, (side, side), interpolation=cv2.INTER_AREA) for photo in photos]
    for index, letter in enumerate("ABCD"):
        small[index][4:36, 4:34] = 0
        small[index] = _lettered(small[index], [(np.array([19, 20]), letter)], (255, 255, 255))
    rows = [side_by_side(*small[start : start + 2]) for start in (0, 2)]
    return np.vstack([rows[0], np.full((_GUTTER, rows[0].shape[1], 3), 255, dtype=np.uint8), rows[1]])
