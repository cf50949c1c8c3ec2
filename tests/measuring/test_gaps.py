import numpy as np
import pytest

from crackkeras.measuring.cracks import measure_cracks


@pytest.mark.parametrize("angle", [0, 35])
@pytest.mark.parametrize("gap", [30, 80])
@pytest.mark.parametrize(("trace", "count"), [(0.25, 1), (0, 2)])
def test_a_gap_is_joined_only_if_the_photo_shows_a_line_in_it(band, photograph, angle, gap, trace, count):
    pieces = band(300, 4, angle) * (1 - band(gap, 40, angle))
    photo = photograph(np.maximum(pieces, trace * band(300, 1.5, angle)))
    cracks = measure_cracks(pieces >= 0.5, photo, scale=2)
    assert len(cracks) == count
    assert sum(crack.length_px - crack.gap_px for crack in cracks) == pytest.approx(300 - gap, abs=4)
    assert cracks[0].gap_mm == pytest.approx(2 * gap * (count == 1), abs=6)
    assert cracks[0].mask_width_px == pytest.approx(4, abs=0.3)
    assert any(cracks[0].shape_to_json()["stations"]["in_gap"]) == (count == 1)


def test_the_edge_of_a_shadow_joins_nothing(band, photograph):
    pieces = band(300, 4) * (1 - band(60, 40))
    photo = photograph(pieces, wall=np.where(np.arange(320) < 160, 0.4, 0.15)[:, None])
    assert len(measure_cracks(pieces >= 0.5, photo)) == 2


def test_a_branch_joins_the_side_of_a_crack_that_its_trace_reaches(band, photograph):
    pieces = np.maximum(band(300, 4), band(100, 4, 90, centre=(160, 235)))
    photo = photograph(np.maximum(pieces, 0.3 * band(100, 1.5, 90, centre=(160, 210))))
    (crack,) = measure_cracks(pieces >= 0.5, photo)
    assert (crack.branches, crack.gap_px) == (3, pytest.approx(23, abs=3))


@pytest.mark.parametrize("apart", [9, 14, 30])
def test_neighbours_that_overlap_stay_two(band, photograph, apart):
    both = band(200, 4, centre=(110, 160)) + band(200, 4, centre=(210, 160 + apart))
    assert len(measure_cracks(both >= 0.5, photograph(both))) == 2


def test_a_slight_gap_between_long_pieces_needs_no_trace():
    mask = np.zeros((40, 900), bool)
    mask[18:22, :440] = mask[20:24, 456:] = True
    (crack,) = measure_cracks(mask)
    assert (crack.length_px, crack.gap_px) == pytest.approx((900, 16), abs=2.5)
