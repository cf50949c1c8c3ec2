import numpy as np
import pytest

import crackkeras
from crackkeras.data.rendering.scenes import render_scene
from crackkeras.inference.bundle import open_bundle, shipped_names
from crackkeras.inference.engine import Engine
from crackkeras.inference.tiling import to_channels
from crackkeras.scoring.counts import count

pytestmark = pytest.mark.parametrize("name", shipped_names())


def test_it_finds_rendered_cracks(name):
    detector = crackkeras.Detector(name)
    found, drawn = np.stack(
        [(detector(photo).mask, crack) for photo, crack in (render_scene(n, (256, 256)) for n in range(8))], 1
    )
    assert count(np.vstack(found), np.vstack(drawn)).f1 > 0.6


@pytest.mark.parametrize("level", [0, 128, 255])
def test_it_marks_nothing_on_a_blank_photo(name, level):
    assert not crackkeras.Detector(name)(np.full((300, 400, 3), level, np.uint8)).mask.any()


@pytest.mark.slow
def test_its_two_model_files_agree(name):
    bundle = open_bundle(name)
    photos = to_channels(render_scene(0, (256, 256))[0], bundle.card.feeding.channels)[None]
    expected = crackkeras.load_model(name).predict_on_batch(photos)
    np.testing.assert_allclose(Engine(bundle)(photos)[..., -1], expected[..., -1], atol=1e-3)
