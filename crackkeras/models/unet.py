"""U-Net. On a ResNet-34 it is the network that most people would pick, and so the one to beat."""

import keras
from keras import KerasTensor, layers

from crackkeras.errors import InputError
from crackkeras.layers.blocks import conv_bn, imagenet_normalise, photo_input, probabilities
from crackkeras.models.hairlinenet import mobilenet_features
from crackkeras.models.pretrained import Weights
from crackkeras.models.resnet import resnet_features
from crackkeras.models.swin import VARIANTS, layer_norm, swin_features

ENCODERS = ("resnet34", "resnet50", "mobilenetv3", *VARIANTS)
_DECODER_WIDTHS = (256, 128, 64, 32, 16)


def unet(*, size: int | None = None, weights: Weights = "imagenet", encoder: str = "resnet34") -> keras.Model:
    """Build U-Net (Ronneberger et al., 2015) with segmentation_models.pytorch's default decoder.

    Args:
        size: The side of a square input, or None for any multiples of 32.
        weights: The encoder's start: "imagenet", a copy of its safetensors file, or None.
        encoder: "resnet34", "resnet50", "mobilenetv3", "swin_tiny" or "swin_base".

    Returns:
        A model from RGB levels 0 to 255, `(N, H, W, 3)`, to the crack's probability, `(N, H, W, 1)`.
    """
    photo = photo_input(size)
    *skips, x = _features(photo, encoder, weights)
    for level, width in enumerate(_DECODER_WIDTHS, 1):
        name = f"decoder{level}"
        x = layers.UpSampling2D(name=f"{name}.up")(x)
        if skips:
            x = layers.Concatenate(name=f"{name}.join")([x, skips.pop()])
        x = conv_bn(conv_bn(x, width, name=f"{name}.conv1"), width, name=f"{name}.conv2")
    logits = layers.Conv2D(1, 3, padding="same", name="head")(x)
    return keras.Model(photo, probabilities(logits), name="unet")


def _features(photo: KerasTensor, encoder: str, weights: Weights) -> list[KerasTensor]:
    """The encoder's maps, each at twice the stride of the last, up to 32. Swin has none at stride 2."""
    if encoder not in ENCODERS:
        raise InputError(f"there is no encoder {encoder!r}; choose from {', '.join(ENCODERS)}")
    if encoder == "mobilenetv3":
        return mobilenet_features(imagenet_normalise(photo), weights=weights)
    if encoder in VARIANTS:
        stages = swin_features(photo, encoder, weights=weights)
        return [layer_norm(x, f"stage{number}.norm") for number, x in enumerate(stages, 1)]
    return resnet_features(photo, encoder, weights=weights)
