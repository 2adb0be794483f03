"""A level world of plain blocks, perceived without error."""

import numpy as np

from imagine.geometry import meshes
from imagine.geometry.arrays import bearing_of
from imagine.geometry.cameras import rays
from imagine.geometry.footprints import Rect
from imagine.geometry.labels import Label
from imagine.geometry.percepts import Percept
from imagine.geometry.raycast import Caster

HEIGHT_M = 7


def perfect_percept(camera, rects):
    """And its photo: red blocks, and a grey road that runs north through a green field."""
    parts = [
        meshes.quads(meshes.at_height(Rect(0, 0, 900, 900, 0).corners_m(), 0)),
        *(meshes.cuboid(r, 0, HEIGHT_M) for r in rects),
    ]
    directions = rays(camera)
    hits = Caster(np.concatenate(parts)).cast(np.array([0, 0, camera.height_m]), directions)
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])[hits.triangle]
    ground = np.where(np.abs(hits.points_m[..., 0]) < 4, Label.ROAD, Label.GROUND)
    labels = np.where(hits.found, np.where(owners > 0, Label.BUILDING, ground), Label.SKY).astype(np.uint8)
    angle = 4 * np.radians(np.array([0, *(rect.bearing_deg for rect in rects)])[owners] - bearing_of(directions))
    nothing = np.zeros(labels.shape, dtype=bool)
    forms = np.broadcast_to([1.0, 0, 0, 0], (*labels.shape, 4))
    depth_m = hits.distance_m * camera.depth_per_distance(directions)
    percept = Percept(
        camera, depth_m, labels, nothing, nothing, forms, np.dstack([np.cos(angle), np.sin(angle)]), nothing * 0.0
    )
    return np.array([(150, 190, 250), (120, 120, 120), (70, 140, 60), (180, 60, 50)], dtype=np.uint8)[labels], percept
