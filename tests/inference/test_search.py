import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crackkeras
from crackkeras.inference import sizes
from crackkeras.inference.card import Feeding
from crackkeras.inference.search import Search
from crackkeras.inference.windows import Blend, Fed

FEEDING = Feeding("search", 128, 16)


class Lines:
    """Like a real network, it sees only dark lines: none under `faintest` levels deep, or over 30 px wide."""

    def __init__(self, faintest=100):
        self.faintest, self.calls = faintest, 0

    def __call__(self, photos):
        self.calls += 1
        depth = cv2.morphologyEx(photos[0, ..., 0], cv2.MORPH_BLACKHAT, np.ones((31, 31), np.uint8))
        return (depth >= self.faintest)[None, ..., None].astype(np.float32)


def wall(height=600, width=900):
    return np.full((height, width, 3), 200, np.uint8)


def find(photo, careful=None, quick=None):
    return Search(Fed(careful or Lines(), FEEDING), quick and Fed(quick, FEEDING))(photo) >= 0.5


@given(st.integers(1, 500), st.integers(1, 500), st.sampled_from([0, 8, 32, 80]))
def test_blended_tiles_give_each_pixel_its_own_answer(height, width, margin):
    photo = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    blend = Blend(Fed(lambda photos: photos[..., :1] / 255, Feeding(size=192, margin=margin)), photo)
    blend.run(blend.waiting)
    assert np.abs(blend.probability - photo[..., 0] / 255).max() < 1e-5


def test_tiles_that_disagree_leave_no_step():
    answers = iter([0.0, 1.0] * 9)
    network = Fed(lambda photos: np.full((*photos.shape[:3], 1), next(answers)), Feeding(size=192, margin=32))
    blend = Blend(network, wall(64, 700))
    blend.run(blend.waiting)
    assert np.ptp(blend.probability) == 1 and np.abs(np.diff(blend.probability)).max() < 0.03


def test_the_careful_network_rests_on_a_sound_wall_and_overrules_a_thin_mark():
    careful, photo = Lines(), wall()
    assert not find(photo, careful, Lines(30)).any() and careful.calls == 0
    photo[300:303] = 150
    assert not find(photo, careful, Lines(30)).any() and 0 < careful.calls <= 20


def test_the_careful_network_cannot_make_a_gap_vanish():
    photo, blind = wall(), Fed(Lines(256), FEEDING)
    photo[60:75] = photo[303:423] = 20
    found = Search(blind, Fed(Lines(), FEEDING))(photo)
    assert 0.1 < found[60:75].min() <= found[60:75].max() < 0.2
    assert 0.1 < np.median(found[320:400]) <= found[320:400].max() < 0.2


def test_a_gap_counts_if_the_careful_network_gives_it_any_chance():
    photo, lines = wall(), Lines()
    photo[60:75] = 20
    found = Search(Fed(lambda photos: 0.03 * lines(photos), FEEDING), Fed(lines, FEEDING))(photo)
    assert np.array_equal(found > 0.9, photo[..., 0] < 200)


def test_a_crack_is_followed_beyond_what_the_quick_look_saw():
    photo = wall()
    photo[300:303, 20:880], photo[300:303, 20:60] = 140, 20
    assert np.array_equal(find(photo, Lines(30), Lines()), photo[..., 0] < 200)


def test_one_network_alone_counts_a_broad_band_only_where_a_crack_leads_into_it():
    photo = wall()
    photo[60:180, 200:700] = photo[363:483, 200:700] = photo[420:424] = 20
    found = Search(Fed(Lines(), FEEDING))(photo)
    assert found[380:470, 220:680].min() > 0.9 and 0.1 < found[120, 450] < 0.2


@pytest.mark.parametrize("width", [20, 50, 120])
def test_a_gap_up_to_a_fifth_of_the_frame_is_found(width):
    photo = wall()
    photo[243 : 243 + width] = 20
    found, gap = find(photo, quick=Lines()), photo[..., 0] < 200
    assert (found & gap).sum() / (found | gap).sum() > 0.9


@pytest.mark.parametrize("working_px", [130_000, 30_000])
def test_a_hairline_that_shrinking_loses_is_found_but_not_the_grain(monkeypatch, working_px):
    monkeypatch.setattr(sizes, "WORKING_PX", working_px)
    photo = wall()
    photo[101, 50:850] = photo[200:230, 501] = 60
    photo[400:412] = 20
    sure, hinting = Lines(), Lines(30)
    found = find(photo, quick=lambda photos: np.maximum(sure(photos), 0.05 * hinting(photos)))
    assert found[101, 50:850].all() and found[402:410].all()
    assert not found[:100].any() and not found[103:397].any()


def test_a_large_photo_is_seen_at_its_own_size_only_where_a_hairline_leads(monkeypatch):
    monkeypatch.setattr(sizes, "WORKING_PX", 600_000)
    photo, sure, hinting = wall(1200, 1800), Lines(), Lines(60)
    photo[101, 50:1750], photo[101, 50:100] = 90, 60  # Only its start leaves a trace when halved.
    assert not find(wall(1200, 1800), sure).any()
    sound = sure.calls
    found = find(photo, lambda photos: np.maximum(sure(photos), 0.05 * hinting(photos)))
    assert np.array_equal(found, photo[..., 0] < 200)
    assert sound < 100 and sure.calls - 2 * sound < 40  # The whole of it has 247 tiles.


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from([1, 1.5, 2, 3, 9]))
def test_a_map_comes_back_to_its_size(height, width, factor):
    levels = np.full((height, width), 0.25, np.float32)
    assert np.allclose(sizes.enlarged(sizes.shrunk(levels, factor), factor, levels.shape), levels)


def test_an_orthomosaic_is_searched_in_blocks_that_join(monkeypatch, make_bundle, tmp_path):
    monkeypatch.setattr(sizes, "_WHOLE_PX", 100_000)
    monkeypatch.setattr(sizes, "_BLOCKS", Feeding(size=320, margin=32))
    photo = wall()
    photo[300:307] = photo[:, 500:507] = 0
    detector = crackkeras.Detector(make_bundle(tmp_path, mode="search"))
    assert len(sizes.plan_blocks(600, 900)) > 4
    plain = crackkeras.Detector(make_bundle(tmp_path / "plain")).mask(photo)
    assert plain[303].all() and np.array_equal(detector.mask(photo), plain)
