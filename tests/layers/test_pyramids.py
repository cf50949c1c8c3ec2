import keras
import numpy as np
import pytest

from crackkeras.layers.pyramids import dense_pyramid, parallel_pyramid


@pytest.mark.parametrize(
    ("pyramid", "rates"), [(dense_pyramid, [3, 6, 12, 18, 24]), (parallel_pyramid, [6, 12, 18])]
)
def test_a_pyramid_built_for_a_small_map_gives_what_the_papers_rates_give(pyramid, rates):
    maps = keras.Input((None, None, 4)), keras.Input((7, 5, 4))
    free, fixed = (keras.Model(x, pyramid(x, name="pyramid")) for x in maps)
    dilations = {getattr(layer, "dilation_rate", (1, 1))[0] for layer in free.layers}
    assert dilations == {1, *rates}
    fixed.set_weights(free.get_weights())
    x = np.random.default_rng(0).normal(size=(1, 7, 5, 4)).astype(np.float32)
    np.testing.assert_allclose(fixed(x), free(x), atol=1e-5)
