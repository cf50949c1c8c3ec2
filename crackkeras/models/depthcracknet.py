"""DepthCrackNet (Journal of Imaging, 2024). docs/depthcracknet.md gives the readings of the paper's gaps."""

import keras
from keras import layers

from crackkeras.layers.blocks import conv_bn, photo_input, probabilities, separable_conv_bn
from crackkeras.layers.depthcrack import (
    double_convolution,
    spatial_depth_enhancer,
    transpose_convolution,
    tri_input_attention,
)
from crackkeras.layers.grey import Grey, taking_colour

_ENCODER_WIDTHS = (16, 32, 64, 128, 256)  # Table 1
_SDE_FILTERS = (8, 4, 2, 1)  # Table 2
_DECODER_WIDTHS = (128, 64, 32, 16, 8)  # Table 3


def depthcracknet(
    *, size: int | None = None, dce: bool = True, tmsa: bool = True, sde: bool = True, dsc: bool = False
) -> keras.Model:
    """Build DepthCrackNet. Turning off `sde`, then `tmsa`, then `dce` gives the rows of its ablation.

    Args:
        size: The side of a square input (256 in the paper), or None for any multiples of 32.
        dce: Whether each encoder block has two convolutions, or one.
        tmsa: Whether four attention heads weigh the maps that each decoder level joins.
        sde: Whether 3-D convolutions of the photo are among those maps.
        dsc: Whether each decoder level ends in the depthwise separable convolution that the paper's text
            names and its Table 3 leaves out.

    Returns:
        A model from grey levels 0 to 255, `(N, H, W, 1)`, to a softmax of sound and crack, `(N, H, W, 2)`.
        It turns RGB to grey by itself.
    """
    photo = photo_input(size, channels=1)
    x = Grey(dtype="float32", name="grey")(photo)
    x = grey = layers.Rescaling(1 / 255, dtype="float32", name="normalise")(x)

    skips = []
    block = double_convolution if dce else conv_bn
    for level, width in enumerate(_ENCODER_WIDTHS, 1):
        first = conv_bn if level == 1 else block
        x = first(x, width, stride=2, name=f"encoder{level}.block1")
        x = block(x, width, name=f"encoder{level}.block2")
        skips.append([x])
    skips.pop()
    if sde:
        for level, (skip, filters) in enumerate(zip(skips, _SDE_FILTERS, strict=True), 1):
            skip.append(spatial_depth_enhancer(grey, filters, factor=2**level, name=f"sde{level}"))

    for level, width in enumerate(_DECODER_WIDTHS, 1):
        name = f"decoder{level}"
        x = transpose_convolution(x, width, name=f"{name}.up")
        if skips:
            x = layers.Concatenate(name=f"{name}.join")([*skips.pop(), x])
            if tmsa:
                x = tri_input_attention(x, name=f"{name}.tmsa")
            x = conv_bn(x, width, name=f"{name}.fuse")
        if dsc:
            x = separable_conv_bn(x, width, name=f"{name}.dsc")
    logits = layers.Conv2D(2, 1, name="head")(x)
    return taking_colour(keras.Model(photo, probabilities(logits), name="depthcracknet"))
