"""The stages from an image to a scene. Each is cached, and loads its model only when it has work to do."""

import functools
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from imagine.devices import pick_device
from imagine.files import digest
from imagine.geometry.arrays import Array
from imagine.geometry.cloud import Cloud, lift
from imagine.geometry.completion import (
    LAYOUT_GRID,
    completed,
    condition,
    field_of_view,
    plain_layout,
    seen_cells,
)
from imagine.geometry.percepts import Percept, TilePercept
from imagine.geometry.recovery import recover_scene
from imagine.geometry.scene import Scene
from imagine.geometry.tile_recovery import recover_tile_scene
from imagine.images import load_rgb
from imagine.perception.camera_choice import choose_camera
from imagine.perception.structure import lack_of_structure
from imagine.settings import ViewSettings
from imagine.views.choices import Choice, choose_depth, choose_refiner, named_checkpoint
from imagine.views.store import cached
from imagine.views.view import NoView
from imagine.weights.catalogue import BACKBONE, BUILTIN
from imagine.weights.checkpoints import Checkpoint, find_checkpoint

if TYPE_CHECKING:
    from imagine.perception.builtin import BuiltinPerception
    from imagine.perception.depth_models import Estimator
    from imagine.perception.dreamer import DreamNet
    from imagine.views.generated.pipelines import Painter

# Raise a stage's version whenever its output changes for the same input.
VERSIONS = {"perception": 1, "scene": 1, "dream": 1, "render": 1}
TILE_SPANS_M = {"cvusa": 172.0, "fov": 130.0}
TrueDepth = Callable[[Path], Array]
"""From a photo's path to its true depth. Only a control is given one."""


@dataclass(frozen=True)
class Photo:
    pixels: Array
    percept: Percept
    key: str

    @functools.cached_property
    def cloud(self) -> Cloud:
        return lift(self.pixels, self.percept)


@dataclass(frozen=True)
class Tile:
    pixels: Array
    """Square: an oblong tile is padded at the right or the bottom, so that its pixels keep their places."""
    percept: TilePercept
    scene: Scene


def _content_key(pixels: Array) -> str:
    return digest(pixels.shape, hashlib.sha256(pixels.tobytes()).hexdigest())


class Studio:
    def __init__(self, settings: ViewSettings, true_depth: TrueDepth | None = None) -> None:
        self.settings, self._true_depth = settings, true_depth
        self._painters: dict[Path, Painter] = {}

    @functools.cached_property
    def depth(self) -> Choice:
        return choose_depth(self.settings)

    @functools.cached_property
    def refiner(self) -> Choice:
        return choose_refiner(self.settings)

    @functools.cached_property
    def zimage(self) -> Choice:
        return named_checkpoint(self.settings.zimage_model)

    @functools.cached_property
    def builtin(self) -> Checkpoint:
        return find_checkpoint(os.environ.get("IMAGINE_BUILTIN") or BUILTIN)

    @functools.cached_property
    def backbone(self) -> Checkpoint:
        return find_checkpoint(BACKBONE)

    @functools.cached_property
    def perception_key(self) -> str:
        heads = {name: sha for name, sha in self.builtin.files.items() if not name.startswith("dream")}
        return digest(VERSIONS["perception"], self.backbone.fingerprint, heads)

    @functools.cached_property
    def dream_key(self) -> str:
        return digest(VERSIONS["dream"], self.builtin.files.get("dream.safetensors"), self.settings.refiner_seed)

    @functools.cached_property
    def device(self) -> str:
        return pick_device(self.settings.depth_device)

    @functools.cached_property
    def _perception(self) -> "BuiltinPerception":
        from imagine.perception.backbone import Backbone
        from imagine.perception.builtin import BuiltinPerception

        return BuiltinPerception(Backbone(self.backbone.folder, self.device), self.builtin.folder)

    @functools.cached_property
    def estimator(self) -> "Estimator | None":
        from imagine.perception.depth_models import load_estimator

        return load_estimator(self.depth.checkpoint.folder, self.device) if self.depth.checkpoint else None

    @functools.cached_property
    def _dreamer(self) -> "DreamNet":
        from imagine.perception.builtin import load_network
        from imagine.perception.dreamer import DreamNet

        return load_network(
            DreamNet(), self.builtin.folder / "dream.safetensors", pick_device(self.settings.refiner_device)
        )

    def painter(self, checkpoint: Checkpoint) -> "Painter":
        """One pipeline is kept at a time, since each fills a GPU."""
        from imagine.views.generated.pipelines import Painter

        if checkpoint.folder not in self._painters:
            self._painters.clear()
            self._painters[checkpoint.folder] = Painter(checkpoint, pick_device(self.settings.refiner_device))
        return self._painters[checkpoint.folder]

    def settle(self) -> tuple[Choice, Choice]:
        """Chooses and checks the models now, so that a wrong name is refused before any work."""
        return self.depth, self.refiner

    def unload(self) -> None:
        self._painters.clear()
        for model in ("_perception", "estimator", "_dreamer"):
            vars(self).pop(model, None)

    def camera_name(self, hint: str) -> str:
        return hint if self.settings.camera == "auto" else self.settings.camera

    def photo(self, path: Path, camera_hint: str = "auto", even_blank: bool = False) -> Photo:
        pixels = load_rgb(path)
        choice = choose_camera(path, pixels.shape[1], pixels.shape[0], self.camera_name(camera_hint))
        if not even_blank and (reason := lack_of_structure(pixels)):
            raise NoView(reason)
        key = digest(self.perception_key, _content_key(pixels), choice)
        percept = cached(Percept, key, lambda: self._perception.photo(pixels, choice))
        if self.depth.name != BUILTIN:
            key = digest(key, self.depth.identity)
            percept = cached(Percept, key, functools.partial(self._with_other_depth, path, pixels, percept))
        return Photo(pixels, percept, key)

    def _with_other_depth(self, path: Path, pixels: Array, percept: Percept) -> Percept:
        from imagine.perception.depth_models import NoMetres, with_depth, with_depth_from

        if self.estimator is None:
            if self._true_depth is None:
                raise NoView("true depth exists only for the town")
            return with_depth(percept, self._true_depth(path))
        try:
            return with_depth_from(self.estimator, pixels, percept)
        except NoMetres as error:
            raise NoView(str(error)) from error

    def seen_scene(self, photo: Photo) -> Scene:
        scene = cached(Scene, digest(photo.key, VERSIONS["scene"]), lambda: recover_scene(photo.pixels, photo.percept))
        if scene.is_empty:
            raise NoView("the photo shows no ground and no objects")
        return scene

    def scene(self, photo: Photo) -> Scene:
        """Completed, unless the refiner is `none`."""
        seen = self.seen_scene(photo)
        if self.refiner.name == "none":
            return seen
        return cached(Scene, digest(photo.key, VERSIONS["scene"], self.dream_key), lambda: self._dreamt(seen))

    def _dreamt(self, seen: Scene) -> Scene:
        from imagine.perception.dreamer import dream

        given = condition(plain_layout(seen), seen_cells(seen), field_of_view(seen, LAYOUT_GRID))
        return completed(seen, dream(self._dreamer, given, self.settings.refiner_seed))

    def tile(self, pixels: Array, camera_hint: str = "auto", even_blank: bool = False) -> Tile:
        if not even_blank and (reason := lack_of_structure(pixels)):
            raise NoView(reason)
        height, width = pixels.shape[:2]
        side = max(height, width)
        span_m = (self.settings.tile_span_m or TILE_SPANS_M.get(camera_hint, TILE_SPANS_M["cvusa"])) * side / width
        square = np.pad(pixels, ((0, side - height), (0, side - width), (0, 0)), mode="mean")
        key = digest(self.perception_key, _content_key(square), span_m)
        percept = cached(TilePercept, key, lambda: self._perception.tile(square, span_m))
        scene = cached(Scene, digest(key, VERSIONS["scene"]), lambda: recover_tile_scene(square, percept))
        return Tile(square, percept, scene)
