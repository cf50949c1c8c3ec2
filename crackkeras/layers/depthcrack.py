"""The four modules of DepthCrackNet (Journal of Imaging, 2024), under the paper's section numbers."""

from typing import Any

import keras
from keras import KerasTensor, layers, ops

from crackkeras.layers.blocks import conv_bn, norm_act
from crackkeras.layers.shuffle import Dimensions, SpaceToDepth, swap_middle


def double_convolution(x: KerasTensor, filters: int, *, name: str, stride: int = 1) -> KerasTensor:
    """DCE (3.1): two of 3x3 convolution, batch norm and ReLU, the first with the stride."""
    return conv_bn(conv_bn(x, filters, stride=stride, name=f"{name}.conv1"), filters, name=f"{name}.conv2")


@keras.saving.register_keras_serializable("crackkeras")
class FoldDepth(layers.Layer):
    """A volume, `(N, H, W, D, C)`, to a map, `(N, H, W, D * C)`."""

    def call(self, x: Any) -> Any:
        return ops.reshape(x, (-1, *self.compute_output_shape(ops.shape(x))[1:]))

    def compute_output_shape(self, shape: Dimensions) -> Dimensions:
        return *shape[:3], shape[3] * shape[4]


@keras.saving.register_keras_serializable("crackkeras")
class VolumeConv(layers.Conv3D):
    """A 3x3x3 `Conv3D` of one channel, with stride 2 along an even depth and "same" padding.

    Each window of three depths goes through a 2-D convolution as three channels. The sums are those of
    `Conv3D`, whose gradient for one channel takes six times as long on a CPU.
    """

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(filters, **kwargs | {"kernel_size": 3, "strides": (1, 1, 2), "padding": "same"})

    def convolution_op(self, volume: Any, kernel: Any) -> Any:
        _, rows, columns, depth, _ = ops.shape(volume)
        padded = ops.pad(ops.squeeze(volume, -1), [(0, 0), (0, 0), (0, 0), (0, 1)])
        windows = ops.stack([padded[..., first : first + depth - 1 : 2] for first in range(3)], -1)
        planes = swap_middle(windows, (rows * columns, depth // 2, 3), (rows, columns, 3))
        planes = ops.conv(planes, ops.squeeze(kernel, 3), padding="same")
        split = (depth // 2, rows * columns, self.filters)
        return swap_middle(planes, split, (rows, columns, depth // 2, self.filters))


def spatial_depth_enhancer(grey: KerasTensor, filters: int, *, factor: int, name: str) -> KerasTensor:
    """SDE (3.2): stack each `factor` x `factor` block of pixels as depth, and convolve that volume in 3-D.

    `(N, H, W, 1)` becomes `(N, H / factor, W / factor, filters * factor**2 / 2)`.
    """
    volume = ops.expand_dims(SpaceToDepth(factor, name=f"{name}.stack")(grey), -1)
    # Grey levels are positive, so a filter whose weights sum to less than zero would never pass the ReLU.
    start = keras.initializers.RandomNormal(mean=1 / 27, stddev=0.05)
    volume = VolumeConv(filters, activation="relu", kernel_initializer=start, name=f"{name}.conv")(volume)
    return FoldDepth(name=f"{name}.fold")(volume)


def tri_input_attention(joined: KerasTensor, *, name: str, heads: int = 4) -> KerasTensor:
    """TMSA (3.3) on its concatenated inputs: each head scales the channels, and the heads are averaged.

    Every head scales the same map, so averaging the gates first gives the same with one pass over it.
    """
    channels = joined.shape[-1]
    pooled = layers.Add(name=f"{name}.pooled")(
        [
            layers.GlobalAveragePooling2D(keepdims=True, name=f"{name}.mean")(joined),
            layers.GlobalMaxPooling2D(keepdims=True, name=f"{name}.max")(joined),
        ]
    )
    gates = []
    for head in range(1, heads + 1):
        hidden = layers.Dense(channels, activation="relu", name=f"{name}.head{head}.hidden")(pooled)
        gates.append(layers.Dense(channels, activation="sigmoid", name=f"{name}.head{head}.gate")(hidden))
    return layers.Multiply(name=f"{name}.scale")([joined, layers.Average(name=f"{name}.gates")(gates)])


def transpose_convolution(x: KerasTensor, filters: int, *, name: str) -> KerasTensor:
    """CTD (3.4): a 4x4 transposed convolution that doubles each side, batch norm and ReLU."""
    x = layers.Conv2DTranspose(filters, 4, strides=2, padding="same", use_bias=False, name=name)(x)
    return norm_act(x, name=f"{name}.bn")
