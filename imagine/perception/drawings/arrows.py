"""Red arrows on a tile. Red roofs and cars are told from them by shape."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from imagine.geometry.arrays import Array, bearing_of
from imagine.perception.drawings.letters import name_arrows

_SHORTEST_SHARE = 0.035
"""Of the image's shorter side."""
_SLICES = 20


@dataclass(frozen=True)
class Arrow:
    tail: tuple[float, float]
    tip: tuple[float, float]
    letter: str | None = None

    @property
    def heading_deg(self) -> float:
        return float(bearing_of([self.tip[0] - self.tail[0], self.tail[1] - self.tip[1]]))

    @property
    def length(self) -> float:
        return float(np.hypot(self.tip[0] - self.tail[0], self.tip[1] - self.tail[1]))

    def moved(self, right: float, down: float) -> "Arrow":
        return replace(
            self,
            tail=(self.tail[0] + right, self.tail[1] + down),
            tip=(self.tip[0] + right, self.tip[1] + down),
        )


def redness(image: Array) -> Array:
    """From 0 to 1: how far red outweighs both other channels."""
    colours = image.astype(np.float32)
    return ((colours[..., 0] - colours[..., 1:].max(axis=-1)) / (colours[..., 0] + 40)).clip(0)


def find_arrows(image: Array, most: int) -> list[Arrow]:
    """The `most` clearest. Ink is redder than any roof, so the strictest threshold is tried first."""
    red, shortest = redness(image), max(_SHORTEST_SHARE * min(image.shape[:2]), 12)
    found: list[tuple[float, Arrow]] = []
    for threshold in (0.62, 0.5, 0.4, 0.3):
        count, pieces, stats, _ = cv2.connectedComponentsWithStats((red > threshold).astype(np.uint8))
        for number in range(1, count):
            left, top, width, height, _ = stats[number]
            if np.hypot(width, height) < shortest:
                continue
            window = np.s_[top : top + height, left : left + width]
            piece = pieces[window] == number
            purity = float(np.percentile(red[window][piece], 90))
            # Brickwork can be as red as faded ink, but it does not stand out from what is round it.
            around = red[max(top - 6, 0) : top + height + 6, max(left - 6, 0) : left + width + 6]
            bright = np.percentile(image[window][piece][:, 0], 90) > 140
            if purity > 0.42 and bright and purity - np.percentile(around, 35) > 0.25:
                found += [(fit * purity, arrow.moved(left, top)) for fit, arrow in _arrows_in(piece, shortest)]
    kept: list[tuple[float, Arrow]] = []
    for score, arrow in sorted(found, key=lambda pair: -pair[0] * pair[1].length ** 0.5):
        if not any(_same(arrow, other) for _, other in kept) and (not kept or arrow.length > 0.55 * kept[0][1].length):
            kept.append((score, arrow))
    arrows = [arrow for score, arrow in kept[:most] if score > 0.55 * kept[0][0]]
    if most == 1 or len(arrows) < 2:
        return arrows
    letters = name_arrows(image, [(arrow.tail, arrow.tip) for arrow in arrows])
    named = [replace(arrow, letter=letter) for arrow, letter in zip(arrows, letters, strict=True)]
    return sorted(named, key=lambda arrow: (arrow.letter or "", arrow.heading_deg))


def _same(first: Arrow, second: Arrow) -> bool:
    middles = [np.add(arrow.tail, arrow.tip) / 2 for arrow in (first, second)]
    return bool(np.hypot(*(middles[0] - middles[1])) < 0.3 * max(first.length, second.length))


def _arrows_in(piece: Array, shortest: float) -> list[tuple[float, Arrow]]:
    points = np.argwhere(piece)[:, ::-1] + 0.5
    if single := _as_arrow(points, shortest):
        return [single]
    # Several arrows from one point make one blob: without its hub it falls apart into them.
    hub = _hub(piece, points)
    spokes = piece.copy()
    distances = np.hypot(*(points - hub).T)
    spokes[piece] = distances > 0.3 * distances.max()
    count, parts = cv2.connectedComponents(spokes.astype(np.uint8))
    arrows = [
        _as_arrow(np.argwhere(parts == n)[:, ::-1] + 0.5, 0.6 * shortest, cut=True) for n in range(1, min(count, 9))
    ]
    outward = [
        (fit, replace(arrow, tail=(float(hub[0]), float(hub[1]))))
        for fit, arrow in filter(None, arrows)
        if np.hypot(*(arrow.tip - hub)) > np.hypot(*(arrow.tail - hub)) + 0.8 * arrow.length
    ]
    return outward if len(outward) > 1 else []


def _hub(piece: Array, points: Array) -> Array:
    """The blob's point from which its farthest point is nearest."""
    corners = cv2.convexHull(points.astype(np.float32))[:, 0]
    return points[np.linalg.norm(points[:, None] - corners, axis=-1).max(axis=1).argmin()]


def _as_arrow(points: Array, shortest: float, cut: bool = False) -> tuple[float, Arrow] | None:
    """An arrow is mirror-symmetric, with a thin even shaft and a wider head that tapers to a tip."""
    if len(points) < 12:
        return None
    centre = points.mean(axis=0)
    axis = np.linalg.eigh(np.cov((points - centre).T))[1][:, 1]
    along, across = (points - centre) @ axis, (points - centre) @ [-axis[1], axis[0]]
    length = np.ptp(along) + 1
    if length < shortest:
        return None
    count = int(min(_SLICES, length / 1.5))
    slices = ((along - along.min()) / length * count).astype(int)
    high, low = np.full(count, -np.inf), np.full(count, np.inf)
    np.maximum.at(high, slices, across)
    np.minimum.at(low, slices, across)
    if not np.isfinite(high).all():
        return None
    widths, middles = high - low + 1, (high + low) / 2
    best = None
    for sign in (1, -1):
        profile = widths[::sign]
        # The first slices are skipped, since a dot may mark the camera there.
        shaft = profile[count // (10 if cut else 5) : int(count * (0.35 if cut else 0.5))]
        barb = count // 3 + int(profile[count // 3 :].argmax())
        head, stem = profile[barb], float(np.median(shaft))
        tapers = barb < count - 1 and profile[-1] < 0.72 * head
        straight = np.abs(middles).mean() < 0.1 * head + 0.4 and np.ptp(shaft) < 0.35 * head + 1
        if tapers and straight and head > 1.6 * stem + 0.5 and head < 0.85 * length and stem < 0.27 * length:
            fit = min(head / stem, 3) / 3 * (1 - profile[-1] / head / 2)
            tail, tip = (centre + axis * end for end in (along.min(), along.max())[::sign])
            if best is None or fit > best[0]:
                best = (float(fit), Arrow((float(tail[0]), float(tail[1])), (float(tip[0]), float(tip[1]))))
    return best
