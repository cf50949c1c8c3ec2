"""Filling an encoder from its pretrained checkpoint.

An encoder names its layers as the checkpoint does, so that loading needs no table of names.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.layers.checkpoints import read_checkpoint

Weights = str | Path | None
"""Where an encoder starts from: "imagenet", a local copy of its safetensors file, or None for random."""

_TORCH_NAMES = {
    "kernel": "weight",
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}


def assign(encoder: keras.Model, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Fill every weight of `encoder` from the torch array named "<layer's name>.<torch's word for it>"."""
    for layer in encoder.layers:
        for variable in layer.weights:
            name = f"{layer.name}.{_TORCH_NAMES.get(variable.name, variable.name)}"
            array = arrays.get(name)
            if array is not None and variable.name.endswith("kernel"):
                depthwise = isinstance(layer, keras.layers.DepthwiseConv2D)
                array = array.transpose(*range(2, array.ndim), *((0, 1) if depthwise else (1, 0)))
            if array is None or array.shape != tuple(variable.shape):
                raise InputError(
                    f"the weights file has no {name} that fits {encoder.name}: give that encoder's own file"
                )
            variable.assign(array)


def load_imagenet(encoder: keras.Model, repository: str, weights: Weights) -> None:
    """Load `repository`'s checkpoint into `encoder`, a model made of the pretrained layers alone."""
    if weights is not None:
        assign(encoder, read_checkpoint(repository, weights))
