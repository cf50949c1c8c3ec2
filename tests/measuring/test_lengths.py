import json
import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackkeras.errors import InputError
from crackkeras.measuring import skeleton
from crackkeras.measuring.cracks import measure_cracks


@given(st.floats(0, 179.9), st.floats(1.5, 25))
def test_a_straight_crack_has_its_length_at_any_angle(band, angle, width):
    mask = band(260, width, angle) >= 0.5
    (crack,) = measure_cracks(mask)
    assert crack.length_px == pytest.approx(260, rel=0.012)
    assert abs((crack.orientation_deg - angle + 90) % 180 - 90) < 1
    assert (crack.area_px, crack.branches, crack.loops, crack.runs_off) == (mask.sum(), 1, 0, False)
    assert crack.width_source == "mask"
    assert crack.mean_width_px == pytest.approx(mask.sum() / crack.length_px, abs=0.01)
    assert crack.max_width_px >= crack.mean_width_px
    assert crack.length_mm is None


@pytest.mark.parametrize("width", [2, 8, 18])
def test_branches_add_up(band, width):
    arms = [(np.radians(angle), angle) for angle in (180, 35, -40)]
    mask = sum(band(140, width, a, (160 + 70 * np.cos(r), 160 - 70 * np.sin(r))) for r, a in arms) >= 0.5
    (crack,) = measure_cracks(mask)
    assert (crack.branches, crack.loops) == (3, 0)
    assert crack.length_px == pytest.approx(420, rel=0.015)


def test_a_grid_has_one_loop_and_no_direction(band):
    centres = [(160, 100), (160, 220), (100, 160), (220, 160)]
    mask = (
        sum(band(280, 7, angle, centre) for angle, centre in zip((0, 0, 90, 90), centres, strict=True)) >= 0.5
    )
    (crack,) = measure_cracks(mask)
    assert (crack.branches, crack.loops, crack.orientation_deg) == (12, 1, None)
    assert crack.length_px == pytest.approx(4 * 280, rel=0.005)


def test_a_ring_stays_closed():
    y, x = np.indices((240, 240))
    (crack,) = measure_cracks(np.abs(np.hypot(x - 120, y - 120) - 100) < 2)
    assert (crack.branches, crack.loops) == (1, 1)
    assert crack.length_px == pytest.approx(200 * np.pi, rel=0.005)
    (line,) = crack.shape_to_json()["centrelines"]
    assert line[0] == line[-1]


@pytest.mark.parametrize("width", [1.5, 4, 15])
@pytest.mark.parametrize("angle", [0, 30, 45])
@pytest.mark.parametrize(("gap", "count"), [(2, 1), (5, 1), (30, 2)])
def test_only_small_gaps_are_bridged(band, width, angle, gap, count):
    cracks = measure_cracks((band(260, width, angle) >= 0.5) & (band(gap, 40, angle) < 0.5))
    assert len(cracks) == count
    assert sum(crack.length_px for crack in cracks) == pytest.approx(260 - gap * (count - 1), rel=0.02)


def test_cracks_side_by_side_stay_two(band):
    cracks = measure_cracks(band(200, 3) + band(200, 3, centre=(160, 168)) >= 0.5)
    assert [crack.number for crack in cracks] == [1, 2]


def test_specks_pinholes_and_nicks_add_nothing(band):
    mask = (band(260, 13, 20) >= 0.5).astype(np.uint8)
    mask[np.random.default_rng(1).random(mask.shape) < 0.08] = 0
    mask[20, 20] = mask[40:43, 40:43] = mask[300, 20:30] = 1
    cv2.circle(mask, (280, 280), 12, 1, -1)
    (crack,) = measure_cracks(mask)
    assert crack.loops == 0
    assert crack.length_px == pytest.approx(260, rel=0.02)


@pytest.mark.parametrize(("is_island", "loops"), [(False, 0), (True, 1)])
def test_a_hole_is_a_loop_only_if_the_photo_shows_surface_in_it(band, photograph, is_island, loops):
    whole, hole = band(260, 24, 30), band(90, 12, 30)
    (crack,) = measure_cracks(whole - hole >= 0.5, photograph(whole - hole * is_island))
    assert crack.loops == loops
    assert (crack.length_px == pytest.approx(260, rel=0.01)) != is_island


def test_dust_is_not_strung_into_cracks(band):
    dust = np.random.default_rng(2).random((320, 320)) < 0.02
    (crack,) = measure_cracks((band(260, 7, 20) >= 0.5) | dust)
    assert crack.length_px == pytest.approx(260, rel=0.03)


def test_a_crack_across_the_picture_runs_off():
    mask = np.zeros((60, 200), bool)
    mask[20:29] = True
    (crack,) = measure_cracks(mask, scale=0.5)
    assert crack.runs_off
    assert (crack.length_mm, crack.mean_width_mm) == pytest.approx((100, 4.5), rel=0.005)
    assert crack.area_mm2 == 450


def test_windows_leave_no_trace(band, photograph, monkeypatch):
    coverage = np.maximum(band(300, 9, 33), band(280, 12, 90, centre=(127, 160)))
    mask, photo = coverage >= 0.5, photograph(coverage)
    (whole,) = measure_cracks(mask, photo)
    monkeypatch.setattr(skeleton, "WINDOW_PX", 64)
    monkeypatch.setattr(skeleton, "_MARGIN_PX", 24)
    monkeypatch.setattr("crackkeras.measuring.pictures.WINDOW_PX", 64)
    (pieced,) = measure_cracks(mask, photo)
    assert pieced.to_json() == pytest.approx(whole.to_json(), abs=0.02)


def test_a_long_diagonal_needs_no_memory_for_its_bounding_box():
    class Diagonal:
        shape = (10_000, 10_000)

        def __getitem__(self, window):
            (top, bottom, _), (left, right, _) = (side.indices(10_000) for side in window)
            part = np.zeros((bottom - top, right - left), np.uint8)
            return cv2.line(part, (-left, -top), (9999 - left, 9999 - top), 1, 5)

    tracemalloc.start()
    (crack,) = measure_cracks(Diagonal())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert crack.length_px == pytest.approx(10_000 * 2**0.5, rel=0.001)
    assert peak < 90e6


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 6), st.floats(0, 1), st.booleans())
def test_any_mask_gives_plain_numbers(height, width, grain, share, with_photo):
    rng = np.random.default_rng(height * width)
    mask = cv2.blur(rng.random((height, width)), (grain, grain)) <= share
    photo = rng.integers(0, 256, (height, width, 3), np.uint8) * ~mask[..., None]
    before = mask.copy()
    cracks = measure_cracks(mask, photo if with_photo else None, scale=0.1)
    json.dumps([[crack.to_json(), crack.shape_to_json()] for crack in cracks], allow_nan=False)
    assert sum(crack.area_px for crack in cracks) <= mask.sum()
    for crack in cracks:
        assert crack.loops >= 0
        assert 0 <= crack.mean_width_low_px <= crack.max_width_low_px <= crack.max_width_high_px
        assert (
            crack.max_width_low_px
            <= (crack.max_width_px or crack.max_width_low_px)
            <= crack.max_width_high_px
        )
    assert (mask == before).all()


@pytest.mark.parametrize(
    ("mask", "photo", "scale", "words"),
    [
        (np.zeros((4, 4, 3), bool), None, None, "shape"),
        (np.full((4, 4), 0.1), None, None, "threshold"),
        (np.zeros((4, 4), bool), np.zeros((4, 5, 3), np.uint8), None, "one size"),
        (np.zeros((4, 4), bool), np.zeros((4, 4, 3)), None, "uint8"),
        (np.zeros((4, 4), bool), None, -1, "above zero"),
    ],
)
def test_unusable_arguments_are_named(mask, photo, scale, words):
    with pytest.raises(InputError, match=words):
        measure_cracks(mask, photo, scale=scale)
