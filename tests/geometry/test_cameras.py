import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imagine.geometry.cameras import Panorama, Pinhole, flat_ground_depth, pixel_centres, rays, unproject
from imagine.geometry.footprints import Rect
from imagine.geometry.grid import Grid
from imagine.geometry.orientation import orient

cameras = st.one_of(
    st.builds(Pinhole.from_fov, st.just(24), st.just(16), st.floats(30, 110), st.floats(1, 4), st.floats(-30, 30)),
    st.sampled_from([Panorama.cvusa(44, 8), Panorama.equirect(32, 16)]),
)


@given(cameras, st.floats(1, 80))
def test_unprojecting_then_projecting_is_the_identity(camera, depth_m):
    points_m = unproject(camera, np.full((camera.height, camera.width), depth_m))
    assert camera.project(points_m) == pytest.approx(pixel_centres(camera.width, camera.height), abs=1e-2)


@given(cameras)
def test_flat_ground_lies_at_height_zero(camera):
    depth_m = flat_ground_depth(camera)
    assert np.abs(unproject(camera, depth_m)[depth_m < 200][:, 2]).max(initial=0) < 1e-3


def test_a_cvusa_panorama_has_north_in_the_middle_east_to_the_right_and_a_low_horizon():
    far_m = np.array([[0, 1e6, 2.5], [1e6, 0, 2.5]])
    assert Panorama.cvusa().project(far_m) == pytest.approx(np.array([[616, 131], [924, 131]]))


@given(st.floats(-180, 180), st.floats(2, 30), st.floats(2, 30))
def test_a_rectangle_is_recovered_from_its_corners(bearing_deg, length_m, width_m):
    rect = Rect(3, -7, length_m, width_m, bearing_deg)
    assert Rect.around(rect.corners_m(), bearing_deg).corners_m() == pytest.approx(rect.corners_m())
    assert Grid(400, 0.25).mask([rect.corners_m()]).sum() / 16 == pytest.approx(rect.area_m2, rel=0.3)


def test_pitch_and_field_of_view_follow_from_latitudes():
    true = Pinhole.from_fov(512, 512, 50, pitch_deg=17)
    latitude = np.arcsin(rays(true.resized(30, 30))[..., 2])
    found = orient(Pinhole.from_fov(512, 512, 66), latitude, np.full_like(latitude, 0.01), focal_known=False)
    assert (found.pitch_deg, found.fov_deg) == pytest.approx((17, 50), abs=0.5)
