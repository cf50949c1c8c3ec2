from collections import Counter

import keras
import numpy as np
import onnx
import onnxruntime
import pytest
from keras import layers

import crackkeras
from crackkeras.layers.blocks import conv_bn, imagenet_normalise, photo_input
from crackkeras.layers.shuffle import DepthToSpace
from crackkeras.models import resnet
from crackkeras.models.unet import unet
from crackkeras.training.export.graph import Untranslatable, translate


def operators_if_equal(model):
    """Translate `model`, with no weight left at a neutral start, and count the operators of the graph."""
    rng = np.random.default_rng(0)
    for weight in model.weights:
        if weight.ndim == 1:
            weight.assign(
                rng.uniform(0.5, 1.5, weight.shape) - (weight.name not in ("gamma", "moving_variance"))
            )
    graph = translate(model)
    onnx.checker.check_model(graph, full_check=True)
    photos = rng.integers(0, 256, (2, 32, 64, 3), np.uint8)
    (found,) = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"photo": photos})
    np.testing.assert_allclose(found, model(photos), rtol=1e-4, atol=1e-5)
    assert np.ptp(found) > 1e-2
    assert {node.domain for node in graph.graph.node} == {""}
    return Counter(node.op_type for node in graph.graph.node)


def around(body):
    keras.utils.set_random_seed(0)
    photo = photo_input(None)
    return keras.Model(photo, body(imagenet_normalise(photo)))


def test_hairlinenet_is_written_with_nothing_between_its_convolutions():
    keras.utils.set_random_seed(0)
    operators = operators_if_equal(crackkeras.hairlinenet(weights=None))
    ends = {"Transpose": 2, "Cast": 1, "AveragePool": 1, "DepthToSpace": 1, "Sigmoid": 1}
    assert {name: operators.pop(name) for name in ends} == ends
    assert operators["Mul"] == operators["GlobalAveragePool"]
    assert operators.keys() <= {
        "Conv",
        "Relu",
        "HardSwish",
        "HardSigmoid",
        "Add",
        "Mul",
        "GlobalAveragePool",
        "Resize",
    }


def test_unet_is_written_layer_by_layer(monkeypatch):
    monkeypatch.setattr(resnet, "_STAGES", ((64, 1), (8, 1), (16, 1), (24, 1)))
    keras.utils.set_random_seed(0)
    assert operators_if_equal(unet(weights=None))["Resize"] == 5


def narrowed_residual(x):
    x = conv_bn(x, 8, name="stem")
    return conv_bn(layers.Add()([x, conv_bn(x, 8, 1, activation=None, name="branch")]), 2, 1, name="narrow")


def uneven(x):
    x = layers.ZeroPadding2D(((0, 1), (2, 0)))(x)
    x = layers.DepthwiseConv2D(2, padding="same", depth_multiplier=2)(x)
    x = layers.Conv2D(4, (3, 2), padding="same", dilation_rate=3, groups=2)(x)
    x = layers.BatchNormalization(center=False, scale=False)(layers.Activation("relu")(x))
    return layers.Activation("softmax")(layers.Concatenate()([x, x]))


BODIES = {
    "narrowed residual": narrowed_residual,
    "shuffle to one channel": lambda x: DepthToSpace()(conv_bn(x, 4, activation=None, name="head")),
    "shuffle to two channels": lambda x: DepthToSpace()(conv_bn(x, 8, activation=None, name="head")),
    "bilinear": lambda x: layers.UpSampling2D(interpolation="bilinear")(layers.MaxPooling2D()(x)),
    "uneven": uneven,
}


@pytest.mark.parametrize("body", BODIES)
def test_merging_operators_keeps_the_function(body):
    assert "BatchNormalization" not in operators_if_equal(around(BODIES[body]))


def twice(x):
    shared = layers.Conv2D(3, 1)
    return shared(shared(x))


@pytest.mark.parametrize(
    "body",
    [
        twice,
        lambda x: x * 2,
        lambda x: layers.Conv2D(1, 3, strides=2, padding="same")(x),
        lambda x: layers.Concatenate(axis=1)([x, x]),
        lambda x: layers.UpSampling2D(interpolation="bicubic")(x),
    ],
)
def test_what_cannot_be_written_exactly_is_left_to_tracing(body):
    with pytest.raises(Untranslatable):
        translate(around(body))
