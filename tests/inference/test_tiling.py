import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackkeras.inference.card import Feeding
from crackkeras.inference.cores import Cores
from crackkeras.inference.tiling import plan_tiles, probability_map

feedings = st.builds(
    Feeding,
    size=st.sampled_from([128, 160, 256]),
    margin=st.sampled_from([8, 16, 32]),
    fixed_size=st.booleans(),
)
sides = st.integers(1, 700)


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def red(photos):
    assert photos.shape[1] % 32 == photos.shape[2] % 32 == 0
    return np.concatenate([1 - photos[..., :1] / 255, photos[..., :1] / 255], axis=-1)


@given(sides, sides, feedings)
def test_tiles_cover_each_pixel_once_with_their_margin(height, width, feeding):
    covered = np.zeros((height, width), int)
    for tile in plan_tiles(height, width, feeding):
        covered[tile.kept] += 1
        for seen, kept, length in zip(tile.seen, tile.kept, (height, width), strict=True):
            assert seen.start % 32 == 0 and seen.stop - seen.start <= feeding.size
            assert seen.start <= max(0, kept.start - feeding.margin)
            assert min(length, kept.stop + feeding.margin) <= seen.stop <= length
    assert (covered == 1).all()


@given(sides, sides, feedings)
def test_each_pixel_gets_its_own_answer_from_the_last_channel(height, width, feeding):
    def network(photos):
        assert not feeding.fixed_size or photos.shape[1:3] == (feeding.size,) * 2
        return red(photos)

    photo = noise(height, width)
    probability = probability_map(network, photo, feeding)
    assert probability.dtype == np.float32
    assert np.abs(probability - photo[..., 0] / 255).max() < 1e-6


def test_a_network_that_sees_no_further_than_the_margin_leaves_no_seam():
    def blur(photos):
        return cv2.blur(photos[0, ..., 0] / 255, (33, 33), borderType=cv2.BORDER_CONSTANT)[None, ..., None]

    photo = noise(640, 896)
    tiled = probability_map(blur, photo, Feeding(size=128, margin=16), mapper=Cores(3).map)
    assert np.abs(tiled - blur(photo[None])[0, ..., 0]).max() < 1e-6


def test_a_paper_s_feeding_is_one_grey_square():
    shapes = []

    def network(photos):
        shapes.append(photos.shape)
        return photos / 255

    photo = np.full((300, 500, 3), (255, 0, 0), np.uint8)
    probability = probability_map(network, photo, Feeding("resize", 64, channels=1))
    assert shapes == [(1, 64, 64, 1)]
    assert probability == pytest.approx(np.full((300, 500), 0.299), abs=0.003)


def test_empty_tiles_are_skipped_and_gaps_are_filled():
    darkest = []

    def network(photos):
        darkest.append(photos.min())
        return np.ones((*photos.shape[:3], 1))

    valid = np.zeros((128, 1000), bool)
    valid[:, :50] = True
    photo = np.dstack([valid * np.uint8(200)] * 3)
    assert (probability_map(network, photo, Feeding(size=128, margin=16), valid=valid) == valid).all()
    assert darkest == [200]


def test_cores_keep_order_and_draw_few_items_ahead():
    items = iter(range(1000))
    results = Cores(2).map(lambda item: item * 2, items)
    assert [next(results) for _ in range(3)] == [0, 2, 4]
    assert next(items) < 10
