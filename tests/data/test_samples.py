from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackkeras import load_dataset
from crackkeras.data.rendering.cracks import add_crack, add_gap, add_smooth_crack
from crackkeras.data.rendering.lookalikes import add_lookalike
from crackkeras.data.rendering.markings import add_ruler
from crackkeras.data.rendering.scenes import render_set
from crackkeras.data.sampling.augmentation import NONE, Augmentation
from crackkeras.data.sampling.mining import mine
from crackkeras.data.sampling.pool import Decoded, loosen, trace_within
from crackkeras.data.sampling.samples import Sampler
from crackkeras.data.sampling.workers import in_processes
from crackkeras.training.recipe import load_recipe

GEOMETRY = Augmentation(flips=True, turns=True, zoom=(0.7, 1.6), rotation=0.5, unscaled=0.3, on_cracks=1)
seeds = st.integers(0, 10_000)


def barred(height, width):
    pixels = np.full((height, width, 4), (200, 200, 200, 0), np.uint8)
    pixels[height // 3 : height // 3 + 9] = (0, 0, 0, 1)
    return Decoded(pixels, np.array([[width // 2, height // 3 + 4]]))


def sampler(example, how, **options):
    return Sampler(examples=[example], size=64, batch_size=3, augmentation=how, **options)


@given(seeds, st.integers(20, 200), st.integers(1, 200))
def test_labels_stay_on_their_cracks_in_any_view_of_any_photo(number, height, width):
    photo, labels = sampler(barred(height, width), GEOMETRY).sample(number)
    assert (photo.shape, labels.shape) == ((64, 64, 3), (64, 64, 1))
    assert labels.any()
    assert np.mean((photo[..., :1] < 100) != (labels == 1)) < 0.02


def test_a_sample_depends_only_on_its_number_and_the_seed():
    first = sampler(barred(90, 120), load_recipe("hairlinenet").augmentation)
    photos = first.batch(5)[0]
    assert np.array_equal(photos[1], first.sample(16)[0])
    assert not np.array_equal(photos, first.batch(6)[0])
    assert not np.array_equal(photos, replace(first, seed=1).batch(5)[0])


def test_examples_are_drawn_by_their_shares():
    dark = Decoded(np.zeros((64, 64, 4), np.uint8), np.empty((0, 2)))
    mixed = replace(sampler(dark, NONE), examples=[dark, barred(64, 64)], shares=np.array([3, 1]))
    assert np.mean([mixed.sample(number)[1].any() for number in range(400)]) == pytest.approx(0.25, abs=0.06)


def test_cracks_are_drawn_only_on_surfaces():
    sound = Decoded(np.full((64, 64, 4), (200, 200, 200, 0), np.uint8), np.empty((0, 2)))
    how = Augmentation(rendered_cracks=1, lookalikes=1)
    assert sampler(sound, how).batch(0)[1].any()
    assert not sampler(sound, how, surfaces=np.array([False])).batch(0)[1].any()


def test_smooth_cracks_are_drawn_only_on_smooth_surfaces():
    plain = np.full((64, 64, 4), (200, 200, 200, 0), np.uint8)
    coarse = np.random.default_rng(0).integers(0, 256, (64, 64, 4), np.uint8) * np.uint8([1, 1, 1, 0])
    how = Augmentation(smooth_cracks=1)
    assert sampler(Decoded(plain, np.empty((0, 2))), how).batch(0)[1].any(axis=(1, 2, 3)).all()
    assert not sampler(Decoded(coarse, np.empty((0, 2))), how).batch(0)[1].any()


def test_worker_processes_make_the_same_batches():
    own = sampler(barred(90, 120), load_recipe("hairlinenet").augmentation)
    with in_processes(own.batch, 2) as make:
        for step in range(4):
            assert all(map(np.array_equal, make(step), own.batch(step), strict=True))


@given(seeds, st.sampled_from([add_crack, add_gap, add_smooth_crack]))
def test_drawing_leaves_its_input_alone_and_a_crack_is_dark_where_labelled(seed, draw):
    rng, wall = np.random.default_rng(seed), np.full((96, 128, 3), 180, np.uint8)
    assert add_lookalike(wall, rng).shape == wall.shape
    photo, crack = draw(wall, rng)
    assert (wall == 180).all()
    assert photo[crack].mean() < photo[~crack].mean() - 3


def test_loose_labels_keep_the_middle_of_strokes_and_void_specks():
    labels = np.zeros((60, 60), np.uint8)
    labels[10:21] = labels[40] = labels[52, 30] = 1
    column = loosen(labels)[:, 30]
    assert column[[5, 9, 11, 15, 30, 39, 40, 52]].tolist() == [0, 255, 255, 1, 0, 255, 1, 255]


def test_a_broad_label_is_narrowed_to_the_dark_line_in_it():
    labels, photo = np.zeros((60, 60), np.uint8), np.full((60, 60, 3), 180, np.uint8)
    labels[10:31], photo[14:16], photo[50] = 1, 90, 90
    assert trace_within(labels, photo)[[5, 14, 20, 30, 50], 30].tolist() == [0, 1, 255, 255, 0]


def test_a_hairline_stays_labelled_and_visible_in_a_much_smaller_view():
    pixels = np.full((400, 400, 4), (200, 200, 200, 0), np.uint8)
    pixels[200:203] = (0, 0, 0, 1)
    small = sampler(
        Decoded(pixels, np.array([[200, 201]])), Augmentation(on_cracks=1), scales=np.array([[0.25, 0.25]])
    )
    for number in range(8):
        photo, labels = small.sample(number)
        assert (labels == 1).any(axis=0).all()
        assert photo[labels[..., 0] == 1].max() < 150


def test_a_lifted_crack_keeps_its_contrast_on_a_surface_of_another_shade():
    sound = Decoded(np.full((64, 64, 4), (100, 100, 100, 0), np.uint8), np.empty((0, 2)))
    donor = barred(64, 64)
    donor.pixels[donor.pixels[..., 3] == 1, :3] = 100
    lifting = replace(sampler(sound, Augmentation(lifted_cracks=1)), examples=[sound, donor])
    photo, labels = replace(lifting, shares=np.array([1, 0]), donors=np.array([0, 1])).sample(0)
    assert np.array_equal(labels[..., 0], donor.pixels[..., 3])
    assert photo[labels[..., 0] == 1].mean() == pytest.approx(50, abs=2)
    assert photo[labels[..., 0] == 0].min() >= 98


@given(seeds)
def test_a_ruler_hides_the_surface_beneath_it(seed):
    dark, light = (
        add_ruler(np.full((96, 128, 3), level, np.uint8), np.random.default_rng(seed)) for level in (0, 255)
    )
    assert dark[1].any()
    assert np.median(np.abs(dark[0].astype(int) - light[0])[dark[1]]) <= 1


def test_graffiti_is_never_crack_and_makes_void_of_a_crack_that_it_hides():
    example = barred(64, 64)
    painting = sampler(example, Augmentation(graffiti=1))
    labels = np.stack([painting.sample(number)[1][..., 0] for number in range(20)])
    assert (labels == 255).any()
    assert ((labels > 0) == (sampler(example, Augmentation()).sample(0)[1][..., 0] > 0)).all()


def test_mining_brings_crops_to_false_alarms_and_not_to_cracks():
    example = barred(300, 300)
    example.pixels[250:260, 240:250, :3] = 0
    mined = mine(example, lambda photo: 1 - photo[..., 0] / 255, 0.5)
    assert (mined.alarms.min(axis=0).tolist(), mined.alarms.max(axis=0).tolist()) == ([240, 250], [249, 259])
    photos, labels = sampler(mined, Augmentation(on_alarms=1)).batch(0)
    assert not labels.any() and (photos.min(axis=(1, 2, 3)) == 0).all()
    assert not len(mine(barred(300, 300), lambda photo: 1 - photo[..., 0] / 255, 0.5).alarms)


def test_to_tf_draws_anew_each_epoch_and_validates_on_each_photo_once(tmp_path):
    split = load_dataset(render_set(tmp_path, 5, shape=(48, 80))).train
    training = split.to_tf(size=32, batch_size=2, channels=1)
    first, second = ([photos.numpy() for photos, _ in training] for _ in range(2))
    assert np.shape(first) == (3, 2, 32, 32, 1)
    assert not np.array_equal(first, second)
    validation = split.to_tf(size=32, batch_size=2, resize=True, augment=False)
    first, second = (np.concatenate([labels for _, labels in validation]) for _ in range(2))
    assert np.array_equal(first, second)
    assert [bool((labels == 255).all()) for labels in first] == [False] * 5 + [True]
