"""CarefulNet: HairlineNet, with DINOv2's features that tell its decoder what it is looking at."""

from pathlib import Path

import keras
from keras import KerasTensor, layers

from crackkeras.layers import dinov2
from crackkeras.layers.blocks import imagenet_normalise, photo_input
from crackkeras.layers.checkpoints import read_checkpoint
from crackkeras.layers.shuffle import DepthToSpace
from crackkeras.layers.swin import gelu
from crackkeras.models.hairlinenet import decode, mobilenet_features
from crackkeras.models.pretrained import Weights

_DINO_WIDTH, _TAPS = 384, (4, 6, 8)
_HIDDEN = 192
_DILATIONS = (1, 2, 1)
# The new layers start from nothing beside trained ones. Under Adam, a larger input is a higher learning rate.
_GAIN = 4.0


def carefulnet(
    *, size: int | None = None, weights: Weights = "imagenet", dino_weights: str | Path = "imagenet"
) -> keras.Model:
    """Build our own careful network, untrained for cracks. `load_model("carefulnet")` gives the trained one.

    Args:
        size: The side of a square input, or None for any multiples of 32.
        weights: MobileNetV3's start: "imagenet" or a copy of its safetensors file. None starts both
            encoders at random.
        dino_weights: A copy of DINOv2-small's safetensors file, in place of the download.

    Returns:
        A model from RGB levels 0 to 255, `(N, H, W, 3)`, to the crack's probability, `(N, H, W, 1)`.
    """
    photo = photo_input(size)
    normalised = imagenet_normalise(photo)
    features = mobilenet_features(normalised, weights=weights)
    dino = dinov2.Dinov2(_DINO_WIDTH, _TAPS, tuned=max(_TAPS) // 2, name="dino")
    if weights is not None:
        dino.take(read_checkpoint(dinov2.REPOSITORY, dino_weights))
    x = _fast_learning(dino(normalised), _HIDDEN, keras.initializers.VarianceScaling(1 / _GAIN**2), "advice")
    x = layers.Activation(gelu, name="advice.act")(x)
    x = _in_context(x, features[3])
    # The advice starts at zero, so that a trained HairlineNet loses nothing by taking it.
    coarse = _fast_learning(x, features[3].shape[-1], "zeros", "advice16")
    fine = _fast_learning(x, 4 * features[2].shape[-1], "zeros", "advice8")
    advice = coarse, DepthToSpace(name="advice8.shuffle")(fine)
    return keras.Model(photo, decode(features, advice), name="carefulnet")


def _in_context(x: KerasTensor, detail: KerasTensor) -> KerasTensor:
    """Weigh each patch against its neighbours, and against the `detail` that MobileNet sees there."""
    detail = layers.Conv2D(_HIDDEN, 1, kernel_initializer="zeros", name="advice.detail")(detail)
    x = layers.Add(name="advice.join")([x, detail])
    for number, dilation in enumerate(_DILATIONS):
        name = f"context{number}"
        mix = layers.Conv2D(
            _HIDDEN // 2, 3, padding="same", dilation_rate=dilation, activation="relu", name=name
        )
        y = layers.Conv2D(_HIDDEN, 1, kernel_initializer="zeros", name=f"{name}.out")(mix(x))
        x = layers.Add(name=f"{name}.add")([x, y])
    return x


def _fast_learning(x: KerasTensor, filters: int, start: keras.Initializer | str, name: str) -> KerasTensor:
    x = layers.Rescaling(_GAIN, name=f"{name}.gain")(x)
    return layers.Conv2D(filters, 1, kernel_initializer=start, name=name)(x)
