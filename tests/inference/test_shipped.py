import cv2
import numpy as np
import pytest

import crackkeras
from crackkeras.data.rendering.scenes import render_scene
from crackkeras.inference.bundle import open_bundle, shipped_names
from crackkeras.inference.engine import Engine
from crackkeras.inference.tiling import to_channels
from crackkeras.media.photos import read_photo
from crackkeras.scoring.counts import count
from crackkeras.scoring.tolerance import Matches, match

each_bundle = pytest.mark.parametrize("name", shipped_names())


@each_bundle
def test_it_finds_rendered_cracks(name):
    detector = crackkeras.Detector(name)
    found, drawn = np.stack(
        [(detector(photo).mask, crack) for photo, crack in (render_scene(n, (256, 256)) for n in range(8))], 1
    )
    assert count(np.vstack(found), np.vstack(drawn)).f1 > 0.6


@pytest.mark.parametrize("level", [0, 128, 255])
@each_bundle
def test_it_marks_nothing_on_a_blank_photo(name, level):
    assert not crackkeras.Detector(name)(np.full((300, 400, 3), level, np.uint8)).mask.any()


@pytest.mark.slow
@each_bundle
def test_its_two_model_files_agree(name):
    bundle = open_bundle(name)
    photos = to_channels(render_scene(0, (256, 256))[0], bundle.card.feeding.channels)[None]
    expected = crackkeras.load_model(name).predict_on_batch(photos)
    difference = np.abs(Engine(bundle)(photos)[..., -1] - expected[..., -1])
    if name == "carefulnet":  # Rounding DINOv2 to 8 bits moves single pixels at a crack's edge.
        assert difference.sum() < 0.05 * expected.sum()
    else:
        assert difference.max() < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(("fast", "bridges", "masonry"), [(False, 0.87, 0.76), (True, 0.81, 0.76)])
def test_the_weights_keep_their_accuracy_on_held_out_photos(real_data, fast, bridges, masonry):
    detector = crackkeras.Detector(fast=fast)
    for name, least in (("bridges", bridges), ("masonry", masonry)):
        examples = crackkeras.load_dataset(name, data_dir=real_data).val
        assert sum((match(detector(e.photo).mask, e.read_label()) for e in examples), Matches()).f1 > least


def test_a_real_crack_is_the_same_at_four_times_the_size(real_data):
    example = crackkeras.load_dataset("deepcrack", data_dir=real_data).val[0]
    photo, detector = read_photo(example.photo)[:256, :384], crackkeras.Detector()
    small, large = detector.mask(photo), detector.mask(cv2.resize(photo, None, fx=4, fy=4))
    assert small.sum() > 500 and match(large[2::4, 2::4], small.view(np.uint8)).f1 > 0.9
