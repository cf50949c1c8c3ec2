"""Swin Transformer encoders (Liu et al., 2021), with their layers named as in Microsoft's checkpoints."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers
from numpy.typing import NDArray

from crackkeras.layers.blocks import imagenet_normalise
from crackkeras.layers.checkpoints import read_checkpoint
from crackkeras.layers.swin import DropPath, PatchMerging, WindowAttention, gelu
from crackkeras.models.pretrained import Weights, assign

# The first stage's width, each stage's blocks, and the checkpoint.
VARIANTS = {
    "swin_base": (128, (2, 2, 18, 2), "microsoft/swin-base-patch4-window7-224"),
    "swin_tiny": (96, (2, 2, 6, 2), "microsoft/swin-tiny-patch4-window7-224"),
}
_HEAD_WIDTH = 32
_DROP_PATH = 0.3  # At the last block; it rises evenly from 0 at the first.


def swin_features(photo: KerasTensor, name: str, *, weights: Weights) -> list[KerasTensor]:
    """The four stages' outputs, at strides 4, 8, 16 and 32, from RGB levels 0 to 255."""
    width, depths, repository = VARIANTS[name]
    drop_rates = iter(np.linspace(0, _DROP_PATH, sum(depths)).tolist())
    x = imagenet_normalise(photo)
    x = layers.Conv2D(width, 4, strides=4, name="swin.embeddings.patch_embeddings.projection")(x)
    x = layer_norm(x, "swin.embeddings.norm")
    features = []
    for stage, depth in enumerate(depths):
        prefix = f"swin.encoder.layers.{stage}"
        for block in range(depth):
            x = _block(x, shifted=block % 2 == 1, drop=next(drop_rates), name=f"{prefix}.blocks.{block}")
        features.append(x)
        if stage < len(depths) - 1:
            x = layer_norm(PatchMerging(name=f"{prefix}.downsample")(x), f"{prefix}.downsample.norm")
            x = layers.Dense(x.shape[-1] // 2, use_bias=False, name=f"{prefix}.downsample.reduction")(x)
    if weights is not None:
        assign(keras.Model(photo, x, name=name), _join_projections(read_checkpoint(repository, weights)))
    return features


def layer_norm(x: KerasTensor, name: str) -> KerasTensor:
    """Layer norm with torch's epsilon."""
    return layers.LayerNormalization(epsilon=1e-5, name=name)(x)


def _block(x: KerasTensor, *, shifted: bool, drop: float, name: str) -> KerasTensor:
    width = x.shape[-1]
    y = layer_norm(x, f"{name}.layernorm_before")
    y = WindowAttention(width // _HEAD_WIDTH, shifted=shifted, name=f"{name}.attention")(y)
    x = layers.Add(name=f"{name}.add1")([x, DropPath(drop, name=f"{name}.drop1")(y)])
    y = layer_norm(x, f"{name}.layernorm_after")
    y = layers.Dense(4 * width, activation=gelu, name=f"{name}.intermediate.dense")(y)
    y = layers.Dense(width, name=f"{name}.output.dense")(y)
    return layers.Add(name=f"{name}.add2")([x, DropPath(drop, name=f"{name}.drop2")(y)])


def _join_projections(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Add each attention's arrays as `WindowAttention` holds them, with query, key and value in one."""
    table = "relative_position_bias_table"
    joined = dict(arrays)
    for layer in (name.removesuffix(f".self.{table}") for name in arrays if name.endswith(f".self.{table}")):
        joined[f"{layer}.{table}"] = arrays[f"{layer}.self.{table}"]
        for ours, theirs in (("kernel", "weight"), ("bias", "bias")):
            parts = [arrays[f"{layer}.self.{part}.{theirs}"] for part in ("query", "key", "value")]
            joined[f"{layer}.qkv_{ours}"] = np.concatenate(parts)
            joined[f"{layer}.out_{ours}"] = arrays[f"{layer}.output.dense.{theirs}"]
    return joined
