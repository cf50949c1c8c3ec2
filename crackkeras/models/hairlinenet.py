"""HairlineNet: the first five stages of MobileNetV3-Large, and a light decoder that returns to full size."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
from keras import KerasTensor, layers

from crackkeras.layers.blocks import (
    conv_bn,
    imagenet_normalise,
    photo_input,
    probabilities,
    separable_conv_bn,
    squeeze_excite,
)
from crackkeras.layers.shuffle import DepthToSpace
from crackkeras.models.pretrained import Weights, load_imagenet

REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"


class _Block(NamedTuple):
    kernel: int
    expanded: int
    width: int
    stride: int = 1
    squeezed: int = 0


# Table 1 of Howard et al., 2019. The stages after these hold most of the weights, and cracks need none.
_STAGES = (
    ("relu", (_Block(3, 64, 24, 2), _Block(3, 72, 24))),
    ("relu", (_Block(5, 72, 40, 2, 24), _Block(5, 120, 40, 1, 32), _Block(5, 120, 40, 1, 32))),
    ("hard_swish", (_Block(3, 240, 80, 2), _Block(3, 200, 80), _Block(3, 184, 80), _Block(3, 184, 80))),
    ("hard_swish", (_Block(3, 480, 112, 1, 120), _Block(3, 672, 112, 1, 168))),
)
_RARE_CRACKS = -4.0  # The head starts at a probability of 2%, about the share of pixels that are crack.


def hairlinenet(*, size: int | None = None, weights: Weights = "imagenet") -> keras.Model:
    """Build our own fast network, untrained for cracks. `load_model("hairlinenet")` gives the trained one.

    Args:
        size: The side of a square input, or None for any multiples of 32.
        weights: The encoder's start: "imagenet", a copy of its safetensors file, or None.

    Returns:
        A model from RGB levels 0 to 255, `(N, H, W, 3)`, to the crack's probability, `(N, H, W, 1)`.
    """
    photo = photo_input(size)
    features = mobilenet_features(imagenet_normalise(photo), weights=weights)
    return keras.Model(photo, decode(features), name="hairlinenet")


def decode(features: Sequence[KerasTensor], advice: Sequence[KerasTensor] = ()) -> KerasTensor:
    """The encoder's maps to probabilities. Any maps of `advice` are added at strides 16, 8 and so on."""
    *skips, x = features
    for level, skip in enumerate(reversed(skips)):
        name, width = f"decoder{level}", skip.shape[-1]
        x = conv_bn(x, width, 1, activation=None, name=f"{name}.narrow")
        x = layers.Add(name=f"{name}.join")(
            [layers.UpSampling2D(name=f"{name}.up")(x), skip, *advice[level : level + 1]]
        )
        # Only stride 4 gets a full 3x3. At stride 2 one took a tenth of the whole network's time.
        if level < 2:
            x = separable_conv_bn(x, width, name=name)
        else:
            x = conv_bn(x, width if level == 2 else None, name=f"{name}.conv")
    bias = keras.initializers.Constant(_RARE_CRACKS)
    x = layers.Conv2D(4, 3, padding="same", bias_initializer=bias, name="head")(x)
    return probabilities(DepthToSpace(name="head.shuffle")(x))


def mobilenet_features(normalised: KerasTensor, *, weights: Weights) -> list[KerasTensor]:
    """MobileNetV3-Large's last maps at strides 2, 4, 8, 16 and 32. Layers are named as in timm.

    The last stage is fed a pooled map, on which it costs a quarter as much and sees twice as far.
    """
    stem = conv_bn(normalised, 16, stride=2, activation="hard_swish", name="conv_stem", norm_name="bn1")
    x = conv_bn(stem, None, name="blocks.0.0.conv_dw", norm_name="blocks.0.0.bn1")
    x = conv_bn(x, 16, 1, activation=None, name="blocks.0.0.conv_pw", norm_name="blocks.0.0.bn2")
    x = layers.Add(name="blocks.0.0.add")([x, stem])
    features = []
    for stage, (activation, blocks) in enumerate(_STAGES, 1):
        features.append(x)
        if blocks[0].stride == 1:
            x = layers.AveragePooling2D(2, name=f"blocks.{stage}.pool")(x)
        for number, block in enumerate(blocks):
            x = _inverted_residual(x, block, activation, f"blocks.{stage}.{number}")
    features.append(x)
    load_imagenet(keras.Model(normalised, features, name="mobilenetv3"), REPOSITORY, weights)
    return features


def _inverted_residual(x: KerasTensor, block: _Block, activation: str, name: str) -> KerasTensor:
    y = conv_bn(x, block.expanded, 1, activation=activation, name=f"{name}.conv_pw", norm_name=f"{name}.bn1")
    y = conv_bn(
        y,
        None,
        block.kernel,
        stride=block.stride,
        activation=activation,
        name=f"{name}.conv_dw",
        norm_name=f"{name}.bn2",
    )
    if block.squeezed:
        y = squeeze_excite(y, block.squeezed, gate="hard_sigmoid", name=f"{name}.se")
    y = conv_bn(y, block.width, 1, activation=None, name=f"{name}.conv_pwl", norm_name=f"{name}.bn3")
    return layers.Add(name=f"{name}.add")([x, y]) if block.stride == 1 and x.shape[-1] == block.width else y
