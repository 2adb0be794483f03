import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from imagine.errors import ImagineError
from imagine.geometry.cameras import Panorama, Pinhole, flat_ground_depth
from imagine.geometry.disparity import Disparity, metres_from_ground
from imagine.geometry.footprints import Rect
from imagine.geometry.labels import Label
from imagine.images import load_rgb, save_image
from imagine.perception.camera_choice import choose_camera
from imagine.perception.depth_models import NoMetres, with_depth_from
from imagine.town.dataset import true_depth
from imagine.town.photography import Pose, depth_of, look_from_street
from imagine.town.plan import REACH_M
from imagine.town.world import build_world, scene_rng
from tests.support import tiny_models
from tests.support.blocks import perfect_percept
from tests.support.datasets import picture

PANORAMA = "cvusa/data/streetview/3000000.jpg"


def test_the_towns_true_disparity_comes_back_within_five_percent():
    errors, camera = [], Pinhole.from_fov(320, 200, 70)
    for index in range(3):
        world = build_world("cvusa", rng := scene_rng("val", "cvusa", index))
        sight = look_from_street(world, camera, Pose(heading_deg=world.plan.roads[0].bearings_deg[REACH_M]))
        true_m = depth_of(sight, camera)
        disparity = Disparity(
            rng.uniform(5, 500) * (rng.normal(1, 0.02, true_m.shape) / true_m + rng.uniform(-0.05, 0.3))
        )
        found_m = metres_from_ground(disparity, camera, sight.labels)
        errors.append(np.median(np.abs(found_m[true_m < 60] / true_m[true_m < 60] - 1)))
        assert np.isinf(found_m[sight.labels == Label.SKY]).all()
    assert np.mean(errors) < 0.05


def test_a_panorama_read_through_pinhole_views_has_no_seam():
    photo, percept = perfect_percept(Panorama.cvusa(528, 96), [])
    scales = iter([3, 50, 7, 200, 1, 20])

    def level_ground(view):
        return Disparity(next(scales) * (np.maximum(np.indices(view.shape[:2])[0] - 289.5, 0) + 40.0))

    true_m = flat_ground_depth(percept.camera)
    near = true_m < 30
    assert with_depth_from(level_ground, photo, percept).depth_m[near] == pytest.approx(true_m[near], rel=0.06)


def test_an_inverted_depth_model_is_not_passed_off_as_metres():
    photo, percept = perfect_percept(Pinhole.from_fov(200, 150, 70), [Rect(5, 25, 8, 8, 0)])
    with pytest.raises(NoMetres):
        with_depth_from(lambda _: Disparity(np.minimum(percept.depth_m, 100)), photo, percept)


@pytest.mark.parametrize("kind", ["metric", "relative"])
def test_depth_anything_runs_through_its_real_classes(town, cli, tmp_path, kind):
    model = tiny_models.depth_anything(tmp_path / "model", kind)
    assert cli("view", town / PANORAMA, "--depth", model, "--refiner", "none", "--out", tmp_path).status == 0
    depth_m, scene = np.load(tmp_path / "3000000/depth.npy"), json.loads((tmp_path / "3000000/scene.json").read_text())
    assert scene["depth"] == str(model) and depth_m.shape == (224, 1232)
    if kind == "metric":
        # An untrained head gives half its maximum along the axis, and the labels give the sky.
        assert 38 < np.median(depth_m[np.isfinite(depth_m)]) < 55 and np.isinf(depth_m[0]).mean() > 0.3


def test_the_built_in_network_on_the_town(town, studio):
    percept, true_m = studio.photo(town / PANORAMA).percept, true_depth(town, town / PANORAMA)
    depth_m, near = percept.depth_at_photo_size(), true_m < 60
    assert (
        np.median(np.abs(depth_m[near] / true_m[near] - 1)) < 0.1 and np.isinf(depth_m[np.isinf(true_m)]).mean() > 0.9
    )
    seam, elsewhere = (
        np.nanmedian(np.abs(np.log(np.minimum(depth_m[:, a], 99) / np.minimum(depth_m[:, b], 99))))
        for a, b in ((0, -1), (600, 601))
    )
    assert seam < elsewhere + 0.01


def test_a_whole_sphere_gives_what_its_band_gives(town, studio, tmp_path):
    band = load_rgb(town / PANORAMA)
    save_image(tmp_path / "sphere.png", np.pad(band, ((177, 215), (0, 0), (0, 0)), mode="edge"))
    whole, cropped = (
        np.minimum(studio.photo(path).percept.depth_at_photo_size(), 99)
        for path in (tmp_path / "sphere.png", town / PANORAMA)
    )
    assert np.median(np.abs(whole[177:401] / cropped - 1)) < 0.06 and whole[-1] == pytest.approx(2.5, rel=0.02)


def test_pitch_is_estimated_for_photos_that_look_upward(town, studio):
    views = json.loads((town / "truth/fov/3000001.json").read_text())["views"][:2]
    found = [
        studio.photo(town / f"fov/data/street/3000001/{number}.jpg", "fov").percept.camera.pitch_deg
        for number in (1, 2)
    ]
    assert found == pytest.approx([view["pitch_deg"] for view in views], abs=3.5)


def test_a_camera_comes_from_a_file_beside_the_photo_or_its_exif_or_its_shape(tmp_path):
    path = picture(tmp_path / "a.jpg", (400, 200))
    assert choose_camera(path, 400, 200).camera == Panorama.equirect(400, 200)
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 36
    Image.new("RGB", (360, 240)).save(path, exif=exif)
    assert choose_camera(path, 360, 240).camera.fx == pytest.approx(360, rel=0.01)
    (tmp_path / "a.json").write_text(
        '{"fx": 300, "fy": "310", "cx": 180, "cy": 100, "camera_height": 1.4, "other": []}', encoding="utf-16"
    )
    assert choose_camera(path, 360, 240).camera == Pinhole(360, 240, 300, 310, 180, 100, 1.4)
    (tmp_path / "a.json").write_text('{"fx": 0, "fy": 310, "cx": 180, "cy": 100}')
    with pytest.raises(ImagineError, match=r"a\.json: 'fx' is 0"):
        choose_camera(path, 360, 240)
