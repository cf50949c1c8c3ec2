"""Pyramids of dilated convolutions, which gather context at several scales."""

from keras import KerasTensor, layers, ops

from crackkeras.layers.blocks import conv_bn, separable_conv_bn

_WIDTH = 512
_GROWTH = 128


def dense_pyramid(x: KerasTensor, *, name: str) -> KerasTensor:
    """DenseASPP (Yang et al., 2018): each unit reads the input and all units before it, and is joined on."""
    for rate in (3, 6, 12, 18, 24):
        unit = conv_bn(x, _WIDTH, 1, name=f"{name}.rate{rate}.reduce")
        unit = conv_bn(unit, _GROWTH, dilation=_within(x, rate), name=f"{name}.rate{rate}.dilated")
        x = layers.Concatenate(name=f"{name}.rate{rate}.join")([x, unit])
    return x


def parallel_pyramid(x: KerasTensor, *, name: str) -> KerasTensor:
    """DeepLabV3+'s ASPP (Chen et al., 2018): a 1x1, three dilated branches and the mean, side by side."""
    point = conv_bn(x, _WIDTH, 1, name=f"{name}.point")
    dilated = [
        separable_conv_bn(x, _WIDTH, dilation=_within(x, rate), name=f"{name}.rate{rate}")
        for rate in (6, 12, 18)
    ]
    mean = layers.GlobalAveragePooling2D(keepdims=True, name=f"{name}.pool")(x)
    mean = conv_bn(mean, _WIDTH, 1, name=f"{name}.mean")
    spread = layers.Add(name=f"{name}.spread")([ops.zeros_like(point), mean])
    return layers.Concatenate(name=f"{name}.join")([point, *dilated, spread])


def _within(x: KerasTensor, rate: int) -> int:
    """A rate that gives the same result. Taps beyond a map see only padding, which TensorFlow pays for."""
    return rate if None in x.shape[1:3] else min(rate, max(x.shape[1:3]))
