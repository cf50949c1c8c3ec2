import keras
import numpy as np
import pytest
from keras import layers

from crackkeras.layers.blocks import conv_bn, photo_input, probabilities
from crackkeras.layers.depthcrack import transpose_convolution
from crackkeras.training.folding import Folded
from crackkeras.training.losses import CrackLoss

PHOTOS = np.random.default_rng(0).normal(size=(2, 32, 32, 3)).astype(np.float32)


def unsettled(photo, x):
    """A model whose norms all do something."""
    model, rng = keras.Model(photo, probabilities(layers.Conv2D(1, 1)(x))), np.random.default_rng(0)
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.set_weights([rng.uniform(0.5, 1.5, weight.shape) for weight in layer.weights])
    return model


@pytest.fixture(params=["float32", "mixed_float16"])
def model(request):
    keras.utils.set_random_seed(0)
    keras.config.set_dtype_policy(request.param)
    try:
        photo = photo_input(32)
        x = conv_bn(photo, 4, stride=2, name="strided")
        x = layers.Add()([conv_bn(x, None, dilation=2, name="depthwise"), conv_bn(x, 4, 1, name="pointwise")])
        return unsettled(photo, transpose_convolution(x, 4, name="unfoldable"))
    finally:
        keras.config.set_dtype_policy("float32")


def test_it_trains_as_the_model_predicts_and_lists_the_same_weights(model):
    folded = Folded(model)
    np.testing.assert_allclose(folded(PHOTOS, training=True), model(PHOTOS), atol=2e-3)
    assert list(map(id, folded.weights)) == list(map(id, model.weights))


def test_a_step_moves_all_of_the_model_but_its_statistics(model):
    before, folded = model.get_weights(), Folded(model)
    folded.compile("adam", CrackLoss())
    folded.train_on_batch(PHOTOS, PHOTOS[..., :1] > 1)
    moved = [not np.array_equal(*pair) for pair in zip(before, model.get_weights(), strict=True)]
    assert moved == [weight.trainable for weight in model.weights]


def test_a_convolution_that_more_than_its_norm_reads_is_left_alone():
    photo = photo_input(32)
    shared, tapped = (layers.Conv2D(3, 1, use_bias=False) for _ in range(2))
    x = tapped(shared(layers.BatchNormalization()(shared(photo))))
    model = unsettled(photo, layers.Add()([layers.BatchNormalization()(x), x]))
    np.testing.assert_allclose(Folded(model)(PHOTOS), model(PHOTOS), atol=1e-5)
