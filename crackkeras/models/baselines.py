"""DeepLabV3+ and SegFormer from keras-cv, under our contract. They need the extra `baselines`.

Each takes one size alone: SegFormer's layers fix it, and DeepLabV3+'s upsampling cannot be traced at a free
size by the Keras releases that keras-cv runs on.
"""

from typing import Any

import keras
from keras import KerasTensor, layers

from crackkeras.errors import InputError
from crackkeras.layers.blocks import NORM_MOMENTUM, photo_input
from crackkeras.models.pretrained import Weights
from crackkeras.models.resnet import resnet_features


def deeplabv3plus(*, size: int = 448, weights: Weights = "imagenet") -> keras.Model:
    """Build keras-cv's DeepLabV3+ (Chen et al., 2018) on our ResNet-50, whose weights need no Kaggle.

    Args:
        size: The side of the square input.
        weights: The encoder's start: "imagenet", a copy of `timm/resnet50.a1_in1k`'s file, or None.

    Returns:
        A model from RGB levels 0 to 255, `(N, size, size, 3)`, to a softmax, `(N, size, size, 2)`.
    """
    models, photo = keras_cv_models(), _fixed_input(size)
    backbone = keras.Model(photo, resnet_features(photo, "resnet50", weights=weights)[-1])
    backbone.pyramid_level_inputs = {"P2": "layer1.2.act", "P5": "layer4.2.act"}
    # Only its layers are kept, since its own loader would look for those levels on a plain model.
    rival = keras.Model(photo, models.DeepLabV3Plus(backbone, num_classes=2).output)
    return _under_contract(rival, "deeplabv3plus")


def segformer(*, size: int = 448) -> keras.Model:
    """Build keras-cv's SegFormer-B0 (Xie et al., 2021), untrained: its ImageNet weights are on Kaggle.

    Returns:
        A model from RGB levels 0 to 255, `(N, size, size, 3)`, to a softmax, `(N, size, size, 2)`.
    """
    models, photo = keras_cv_models(), _fixed_input(size)
    backbone = models.MiTBackbone(
        include_rescaling=True, depths=[2] * 4, embedding_dims=[32, 64, 160, 256], input_shape=photo.shape[1:]
    )
    rival = models.SegFormer(backbone, num_classes=2)
    for layer in rival.layers[-2:]:  # The softmax, and its resizing.
        layer.dtype_policy = "float32"
    return _under_contract(rival, "segformer")


def _fixed_input(size: int | None) -> KerasTensor:
    if size is None:
        raise InputError("keras-cv's networks take one size alone: give a size, or set feeding.fixed_size")
    return photo_input(size)


def _under_contract(rival: keras.Model, name: str) -> keras.Model:
    photo = photo_input(rival.input_shape[1])
    # Before Keras 3.16, the first layer with a default for `training` sets it for the rest of model(x).
    # Dropout's is False. That of the rivals' Resizing is True, which would update their norms' statistics.
    softmax = rival(layers.Dropout(0, dtype="float32", name="inference_by_default")(photo))
    model = keras.Model(photo, layers.Identity(dtype="float32", name="probability")(softmax), name=name)
    for layer in model._flatten_layers():
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = NORM_MOMENTUM
    return model


def keras_cv_models() -> Any:
    """`keras_cv.models`, or an `InputError` that says how to install it."""
    try:
        import keras_cv
    except ImportError as error:
        raise InputError("this network needs keras-cv; run: pip install 'crackkeras[baselines]'") from error
    return keras_cv.models
