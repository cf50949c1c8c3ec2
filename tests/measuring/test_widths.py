import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackkeras.measuring.cracks import measure_cracks
from crackkeras.measuring.overlay import draw_overlay, widest_marks
from crackkeras.media.masks import read_mask
from crackkeras.media.photos import read_photo


@given(st.floats(5, 40), st.floats(0, 180), st.floats(0.4, 0.95), st.floats(0.5, 1.2))
def test_width_is_the_photos_however_loose_the_mask(band, photograph, width, angle, darkness, blur):
    photo = photograph(band(250, width, angle), darkness=darkness, blur=blur)
    (crack,) = measure_cracks(band(255, width + 5, angle) >= 0.5, photo, scale=0.1)
    assert (crack.width_source, crack.width_status, crack.width_under_px) == ("photo", "measured", None)
    assert crack.mean_width_mm == pytest.approx(width / 10, rel=0.03)
    assert crack.length_px == pytest.approx(250, rel=0.01)
    assert crack.mask_width_px > width + 4


@given(st.floats(0.7, 2.5), st.floats(10, 35), st.floats(0.5, 1.2))
def test_a_hairline_gets_a_bound_that_holds(band, photograph, width, angle, blur):
    (crack,) = measure_cracks(
        band(250, 6, angle) >= 0.5, photograph(band(250, width, angle), blur=blur), scale=2
    )
    assert (crack.width_status, crack.mean_width_px, crack.max_width_px) == ("below resolution", None, None)
    assert width < crack.width_under_px < 5.5
    assert crack.width_under_mm == pytest.approx(2 * crack.width_under_px, abs=0.02)


def test_a_blurred_photo_resolves_less(band, photograph):
    (crack,) = measure_cracks(band(250, 14) >= 0.5, photograph(band(250, 6), blur=3.5))
    assert crack.mean_width_px is None
    assert 6 < crack.width_under_px < 12


@pytest.mark.parametrize(("mask_width", "row"), [(1.5, 160), (14, 162)])
def test_a_thin_or_off_centre_mask_still_finds_the_edges(band, photograph, mask_width, row):
    (crack,) = measure_cracks(band(250, mask_width, centre=(160, row)) >= 0.5, photograph(band(250, 9)))
    assert crack.mean_width_px == pytest.approx(9, rel=0.03)
    assert np.sort(crack.stations.edges()[..., 1]).mean(axis=0) == pytest.approx([155.3, 164.3], abs=0.5)


def test_a_very_wide_mask_gives_a_hairline_no_width(band, photograph):
    (crack,) = measure_cracks(band(310, 120, 5) >= 0.5, photograph(band(310, 2.5, 5)))
    assert crack.width_status == "no fit"


def test_width_is_followed_along_the_crack(band, photograph):
    coverage = np.maximum(band(260, 6), band(100, 12, centre=(240.3, 159.8)))
    (crack,) = measure_cracks(coverage > 0.1, photograph(coverage))
    stations = {name: np.array(values, float) for name, values in crack.shape_to_json()["stations"].items()}
    assert stations["width_px"][stations["x"] < 170] == pytest.approx(6, abs=0.3)
    assert stations["width_px"][stations["x"] > 210] == pytest.approx(12, abs=0.3)
    assert crack.max_width_px == pytest.approx(12, abs=0.3)


def test_a_hairline_that_opens_up_has_a_maximum_but_no_mean(band, photograph):
    coverage = np.maximum(band(300, 1), band(75, 6))
    (crack,) = measure_cracks(band(300, 8) >= 0.5, photograph(coverage))
    assert crack.mean_width_px is None
    assert crack.max_width_px == pytest.approx(6, abs=0.4)
    assert crack.width_under_px > 6


@pytest.mark.parametrize("surface", ["plain", "pale filler", "aggregate", "shadow's edge", "black"])
def test_no_width_where_there_is_no_dark_band(band, photograph, surface):
    grain = cv2.GaussianBlur(np.random.default_rng(3).normal(size=(320, 320)), (0, 0), 2)
    coverage = {
        "plain": np.zeros((320, 320)),
        "pale filler": -band(250, 8),
        "aggregate": (grain > 0).astype(float),
        "shadow's edge": band(320, 150, centre=(160, 235)),
        "black": np.full((320, 320), 2.0),
    }[surface]
    (crack,) = measure_cracks(band(250, 9) >= 0.5, photograph(coverage))
    assert crack.width_status == "no fit"
    assert (crack.mean_width_px, crack.max_width_px, crack.width_under_px) == (None, None, None)


def test_the_range_takes_in_a_wide_part_that_cannot_be_read(band, photograph):
    filled = band(90, 22, centre=(245, 159.8))
    (crack,) = measure_cracks(
        band(260, 4) + filled >= 0.5, photograph(band(260, 1.5) * (1 - filled) - filled)
    )
    assert crack.max_width_px is None
    assert crack.max_width_low_px < 22 < crack.max_width_high_px
    assert crack.widest_x > 200


def test_real_widths_agree_with_close_fitting_labels(real_data):
    ratios = []
    for photo in sorted((real_data / "deepcrack" / "train_img").iterdir())[::8]:
        mask = read_mask(real_data / "deepcrack" / "train_lab" / f"{photo.stem}.png").labels == 1
        cracks = measure_cracks(mask, read_photo(photo))
        ratios += [
            c.mean_width_px / c.mask_width_px for c in cracks if c.mean_width_px and c.mask_width_px > 6
        ]
    assert len(ratios) > 15
    assert np.median(ratios) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("with_photo", [True, False])
@pytest.mark.parametrize("width", [5, 12])
def test_pores_junctions_and_joints_do_not_set_the_greatest_width(band, photograph, width, with_photo):
    crack = np.maximum(band(300, width), band(120, width, 25, centre=(230, 128)))
    for x, size in ((50, 2.2), (130, 2.8)):
        cv2.circle(crack, (x, 162), round(size * width / 2), 1, -1)
    joint = band(320, 14, 80, centre=(90, 160))
    (found,) = measure_cracks(crack >= 0.5, photograph(np.maximum(crack, joint)) if with_photo else None)
    assert found.max_width_px == pytest.approx(width, rel=0.25)


def test_blowholes_along_a_hairline_give_it_no_width(band, photograph):
    coverage, mask = band(300, 1.2, 10), band(300, 5, 10)
    for x in (60, 140, 250):
        for picture in (coverage, mask):
            cv2.circle(picture, (x, round(160 - 0.176 * (x - 160))), 11, 1, -1)
    (crack,) = measure_cracks(mask >= 0.5, photograph(coverage))
    assert crack.max_width_px is None
    assert crack.max_width_low_px < 2 < crack.max_width_high_px < 5


def test_the_widest_place_is_marked_and_twigs_do_not_hide_it(band, photograph):
    coverage = np.maximum(band(300, 4), band(130, 14, centre=(90, 159.8)))
    for x in range(40, 150, 30):
        coverage = np.maximum(coverage, band(70, 3, 90, centre=(x, 125)))
    (crack,) = measure_cracks(coverage >= 0.5, photograph(coverage))
    assert crack.max_width_px == pytest.approx(14, rel=0.1)
    assert 25 < crack.widest_x < 155
    ticks = widest_marks([crack], coverage.shape)
    assert np.sort(ticks[:, 0, 1]) == pytest.approx([152.8, 166.8], abs=1.5)
    assert f"M{ticks[0, 0, 0]:.1f} {ticks[0, 0, 1]:.1f}" in draw_overlay(coverage >= 0.5, [crack], None)


@pytest.mark.parametrize("width", [20, 60, 150])
def test_a_ragged_gap_with_rubble_in_coarse_asphalt_has_a_width(photograph, width):
    rng, size = np.random.default_rng(width), max(320, 5 * width)
    stones = cv2.GaussianBlur(rng.normal(size=(size, size)), (0, 0), 2.5)
    stones /= stones.std()
    left, right = cv2.GaussianBlur(rng.normal(0, 0.4 * width, (2, size)), (31, 1), 4)[..., None]
    across = np.arange(size) - size / 2
    gap = (across > left - width / 2) & (across < right + width / 2)
    photo = photograph(np.where(gap, 1.15 * (stones < 1.5), 0.45 * stones.clip(-2, 2)))
    (crack,) = measure_cracks(cv2.dilate(gap.view(np.uint8), np.ones((7, 7))), photo)
    assert (crack.width_status, crack.width_source) == ("measured", "photo")
    assert crack.mean_width_px == pytest.approx(gap.sum() / size, rel=0.12)
    assert crack.max_width_px == pytest.approx(width, rel=0.15)
    assert crack.length_px == pytest.approx(size, rel=0.15)


def test_each_stretch_says_where_its_width_is_from(band, photograph):
    filled = band(100, 40, centre=(260, 159.8))
    (crack,) = measure_cracks(band(300, 10) >= 0.5, photograph(band(300, 8) * (1 - filled)))
    stations = {name: np.array(values, float) for name, values in crack.shape_to_json()["stations"].items()}
    is_open, is_filled = stations["x"] < 200, stations["x"] > 220
    assert stations["from_photo"][is_open].all()
    assert not stations["from_photo"][is_filled].any()
    assert np.isnan(stations["width_px"][is_filled]).all()
    assert (stations["width_low_px"][is_filled] < 8).all()
    assert (stations["width_high_px"][is_filled] > 8).all()
    assert crack.photo_share == pytest.approx(2 / 3, abs=0.06)


def test_real_asphalt_cracks_have_widths_that_survive_a_turn(real_data):
    ratios = []
    for file in sorted((real_data / "crack500-sample" / "traincrop").glob("*.jpg"))[::2]:
        mask, photo = read_mask(file.with_suffix(".png")).labels == 1, read_photo(file)
        first = measure_cracks(mask, photo)[0]
        again = measure_cracks(mask[::-1, ::-1], cv2.convertScaleAbs(photo[::-1, ::-1], alpha=0.85))[0]
        ratios.append((again.max_width_px or np.nan) / (first.max_width_px or np.nan))
    assert np.mean(np.abs(np.array(ratios) - 1) <= 0.15) >= 0.8
