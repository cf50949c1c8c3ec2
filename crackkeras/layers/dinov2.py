"""DINOv2 (Oquab et al., 2023) as one frozen layer. Weights are named as in Hugging Face's checkpoint."""

import hashlib
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from crackkeras.layers.checkpoints import read_checkpoint
from crackkeras.layers.shuffle import swap_middle
from crackkeras.layers.swin import gelu

REPOSITORY = "facebook/dinov2-small"
PATCH = 14
STRIDE = 16
HEAD_WIDTH = 64
EPSILON = 1e-6
_GRID = 37
_PUBLISHED = "32418acadbe207bd065e7749561d6ec0bb46305f636a8397889460820e74c61f"


@keras.saving.register_keras_serializable("crackkeras")
class Dinov2(keras.layers.Layer):
    """A normalised photo `(N, H, W, 3)` to features `(N, H / 16, W / 16, len(taps) * width)`.

    The photo is shrunk by 14/16, so that a patch covers 16 of its pixels. Nothing here trains. A saved model
    leaves out weights that are the published ones, and fetches them when it is loaded.

    Args:
        taps: The blocks, counted from 1, whose outputs are each normed and then joined.
    """

    def __init__(self, width: int = 384, taps: tuple[int, ...] = (5, 8, 12), **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "trainable": False})
        self.width, self.taps = width, tuple(taps)
        shapes = {
            "patch": (PATCH, PATCH, 3, width),
            "positions": (1, _GRID, _GRID, width),
            "token": (1, 1, width),
        }
        for block in range(max(taps)):
            for name, (inputs, outputs) in {
                "qkv": (1, 3),
                "out": (1, 1),
                "fc1": (1, 4),
                "fc2": (4, 1),
            }.items():
                shapes[f"{block}.{name}"] = (inputs * width, outputs * width)
                shapes[f"{block}.{name}.bias"] = (outputs * width,)
        start = keras.initializers.RandomNormal(stddev=0.02)
        self.arrays = {
            name: self.add_weight(shape, start, trainable=False, name=name) for name, shape in shapes.items()
        }
        self.built = True

    def call(self, photo: Any) -> Any:
        count, rows, columns, _ = self.compute_output_shape(ops.shape(photo))
        photo = keras.layers.Resizing(
            rows * PATCH, columns * PATCH, dtype=self.dtype_policy
        ).transform_images(photo)
        positions = keras.layers.Resizing(rows, columns, dtype=self.dtype_policy).transform_images(
            ops.cast(self.arrays["positions"], photo.dtype)
        )
        x = ops.conv(photo, self.arrays["patch"], strides=PATCH) + positions
        x = ops.reshape(x, (count, rows * columns, self.width))
        x = ops.concatenate([ops.zeros_like(x[:, :1]) + self.arrays["token"], x], axis=1)
        tapped = []
        for block in range(max(self.taps)):
            x = x + self._dense(self._attend(self._dense(_norm(x), f"{block}.qkv")), f"{block}.out")
            x = x + self._dense(gelu(self._dense(_norm(x), f"{block}.fc1")), f"{block}.fc2")
            if block + 1 in self.taps:
                tapped.append(_norm(x[:, 1:]))
        features = ops.concatenate(tapped, axis=-1)
        return ops.stop_gradient(ops.reshape(features, (count, rows, columns, len(self.taps) * self.width)))

    def _dense(self, x: Any, name: str) -> Any:
        return ops.matmul(x, self.arrays[name]) + self.arrays[f"{name}.bias"]

    def _attend(self, qkv: Any) -> Any:
        tokens, heads = ops.shape(qkv)[1], self.width // HEAD_WIDTH
        qkv = swap_middle(qkv, (tokens, 3 * heads, HEAD_WIDTH), (3 * heads, tokens, HEAD_WIDTH))
        query, key, value = ops.split(qkv, 3, axis=1)
        logits = ops.matmul(query, ops.transpose(key, (0, 1, 3, 2)))
        shares = ops.cast(ops.softmax(ops.cast(logits, "float32")), value.dtype)
        return swap_middle(ops.matmul(shares, value), (heads, tokens, HEAD_WIDTH), (tokens, self.width))

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        rows, columns = (None if side is None else side // STRIDE for side in shape[1:3])
        return shape[0], rows, columns, len(self.taps) * self.width

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width, "taps": self.taps}

    def take(self, checkpoint: Mapping[str, NDArray[Any]]) -> None:
        """Fill the weights from a checkpoint in torch's layout."""
        for name, array in _merged(checkpoint, max(self.taps)).items():
            self.arrays[name].assign(array)

    def save_own_variables(self, store: Any) -> None:
        if self.digest() != _PUBLISHED:
            super().save_own_variables(store)

    def load_own_variables(self, store: Any) -> None:
        if len(store.keys()):
            super().load_own_variables(store)
        else:
            self.take(read_checkpoint(REPOSITORY))

    def digest(self) -> str:
        """A SHA-256 of the weights."""
        digest = hashlib.sha256()
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].numpy().tobytes())
        return digest.hexdigest()


def _norm(x: Any) -> Any:
    """Layer norm without scale or offset, in float32 under any precision."""
    full = ops.cast(x, "float32")
    centred = full - ops.mean(full, axis=-1, keepdims=True)
    return ops.cast(
        centred * ops.rsqrt(ops.mean(centred * centred, axis=-1, keepdims=True) + EPSILON), x.dtype
    )


def _merged(checkpoint: Mapping[str, NDArray[Any]], blocks: int) -> dict[str, NDArray[Any]]:
    """Each norm's weights, layer scale and attention scale goes into the matrix product beside it."""
    positions = checkpoint["embeddings.position_embeddings"]
    patch = "embeddings.patch_embeddings.projection"
    arrays = {
        "patch": checkpoint[f"{patch}.weight"].transpose(2, 3, 1, 0),
        "positions": positions[:, 1:].reshape(1, _GRID, _GRID, -1) + checkpoint[f"{patch}.bias"],
        "token": checkpoint["embeddings.cls_token"] + positions[:, :1],
    }
    for block in range(blocks):
        start = f"encoder.layer.{block}."
        own = {
            name.removeprefix(start): array for name, array in checkpoint.items() if name.startswith(start)
        }
        for kind in ("weight", "bias"):
            query, key, value = (
                own[f"attention.attention.{part}.{kind}"] for part in ("query", "key", "value")
            )
            own[f"qkv.{kind}"] = np.concatenate([query * HEAD_WIDTH**-0.5, key, value])
        for name, source, norm in (("qkv", "qkv", "norm1"), ("fc1", "mlp.fc1", "norm2")):
            kernel = own[f"{source}.weight"]
            arrays[f"{block}.{name}"] = (kernel * own[f"{norm}.weight"]).T
            # Summed in float64, so that every CPU rounds to the same float32.
            shift = kernel.astype(np.float64) @ own[f"{norm}.bias"]
            arrays[f"{block}.{name}.bias"] = (own[f"{source}.bias"] + shift).astype(np.float32)
        for name, source, number in (("out", "attention.output.dense", 1), ("fc2", "mlp.fc2", 2)):
            scale = own[f"layer_scale{number}.lambda1"]
            arrays[f"{block}.{name}"] = own[f"{source}.weight"].T * scale
            arrays[f"{block}.{name}.bias"] = own[f"{source}.bias"] * scale
    return arrays
