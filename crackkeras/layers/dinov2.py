"""DINOv2 (Oquab et al., 2023) as one layer. Weights are named as in Hugging Face's checkpoint."""

import hashlib
from collections.abc import Mapping
from itertools import product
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
_PRODUCTS = {"qkv": (1, 3), "out": (1, 1), "fc1": (1, 4), "fc2": (4, 1)}  # Inputs and outputs, in widths.
_RANK = 32
_CORRECTION = 0.1  # Under Adam, this is the corrections' share of the learning rate.
# The `digest` of the published weights, by the number of blocks kept.
_PUBLISHED = {
    8: "3c5b81824e0b06b5500595c708585a6a2a5fae6a07c53a28934f96512d1c35fc",
    12: "32418acadbe207bd065e7749561d6ec0bb46305f636a8397889460820e74c61f",
}


@keras.saving.register_keras_serializable("crackkeras")
class Dinov2(keras.layers.Layer):
    """A normalised photo `(N, H, W, 3)` to features `(N, H / 16, W / 16, len(taps) * width)`.

    The photo is shrunk by 14/16, so that a patch covers 16 of its pixels. Its own weights never train.
    A saved model leaves them out if they are the published ones, and fetches them when it is loaded.

    Args:
        taps: The blocks, counted from 1, whose outputs are each normed and then joined.
        tuned: So many of the last blocks learn a correction of low rank to each matrix (Hu et al., 2021).
    """

    def __init__(
        self, width: int = 384, taps: tuple[int, ...] = (5, 8, 12), tuned: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**{**kwargs, "trainable": kwargs.get("trainable", True) and tuned > 0})
        self.width, self.taps, self.tuned = width, tuple(taps), tuned
        self.frozen = max(taps) - tuned
        shapes = {
            "patch": (PATCH, PATCH, 3, width),
            "positions": (1, _GRID, _GRID, width),
            "token": (1, 1, width),
        }
        for block, (name, (inputs, outputs)) in product(range(max(taps)), _PRODUCTS.items()):
            shapes[f"{block}.{name}"] = (inputs * width, outputs * width)
            shapes[f"{block}.{name}.bias"] = (outputs * width,)
        start = keras.initializers.RandomNormal(stddev=0.02)
        self.arrays = {
            name: self.add_weight(shape, start, trainable=False, name=name) for name, shape in shapes.items()
        }
        self.corrections = {}
        for name in (f"{block}.{name}" for block in range(self.frozen, max(taps)) for name in _PRODUCTS):
            inputs, outputs = shapes[name]
            down = keras.initializers.VarianceScaling()
            self.corrections[f"{name}.down"] = self.add_weight((inputs, _RANK), down, name=f"{name}.down")
            self.corrections[f"{name}.up"] = self.add_weight((_RANK, outputs), "zeros", name=f"{name}.up")
        self.built = True

    @property
    def handed_on(self) -> list[int]:
        """The frozen blocks, counted from 1, whose outputs `finish` needs."""
        return sorted({self.frozen, *(tap for tap in self.taps if tap < self.frozen)})

    def call(self, photo: Any) -> Any:
        count, rows, columns, _ = self.compute_output_shape(ops.shape(photo))
        small = keras.layers.Resizing(
            rows * PATCH, columns * PATCH, dtype=self.dtype_policy
        ).transform_images(photo)
        positions = keras.layers.Resizing(rows, columns, dtype=self.dtype_policy).transform_images(
            ops.cast(self.arrays["positions"], small.dtype)
        )
        x = ops.conv(small, self.arrays["patch"], strides=PATCH) + positions
        x = ops.reshape(x, (count, rows * columns, self.width))
        outputs = [ops.concatenate([ops.zeros_like(x[:, :1]) + self.arrays["token"], x], axis=1)]
        for block in range(self.frozen):
            outputs.append(self._block(outputs[-1], block))
        return self.finish([ops.stop_gradient(outputs[number]) for number in self.handed_on], photo)

    def finish(self, handed_on: list[Any], photo: Any) -> Any:
        """The features of `photo`, from the outputs of the blocks `handed_on`."""
        outputs = dict(zip(self.handed_on, handed_on, strict=True))
        for block in range(self.frozen, max(self.taps)):
            outputs[block + 1] = self._block(outputs[block], block)
        features = ops.concatenate([_norm(outputs[tap][:, 1:]) for tap in self.taps], axis=-1)
        return ops.reshape(features, self.compute_output_shape(ops.shape(photo)))

    def kernels(self) -> dict[str, NDArray[Any]]:
        """The weights by name, with the corrections added in."""
        arrays = {name: variable.numpy() for name, variable in (self.arrays | self.corrections).items()}
        for name in self.arrays:
            if f"{name}.up" in arrays:
                down, up = arrays.pop(f"{name}.down"), arrays.pop(f"{name}.up")
                arrays[name] = arrays[name] + _CORRECTION * down @ up
        return arrays

    def _block(self, x: Any, block: int) -> Any:
        x = x + self._dense(self._attend(self._dense(_norm(x), f"{block}.qkv")), f"{block}.out")
        return x + self._dense(gelu(self._dense(_norm(x), f"{block}.fc1")), f"{block}.fc2")

    def _dense(self, x: Any, name: str) -> Any:
        kernel, bias = (ops.cast(self.arrays[key], x.dtype) for key in (name, f"{name}.bias"))
        flat = ops.reshape(x, (-1, kernel.shape[0]))
        y = ops.matmul(flat, kernel) + bias
        if f"{name}.up" in self.corrections:
            down, up = (ops.cast(self.corrections[f"{name}.{part}"], x.dtype) for part in ("down", "up"))
            y = y + ops.matmul(ops.matmul(flat, down) * _CORRECTION, up)
        return ops.reshape(y, (*ops.shape(x)[:2], kernel.shape[1]))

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
        return {**super().get_config(), "width": self.width, "taps": self.taps, "tuned": self.tuned}

    def take(self, checkpoint: Mapping[str, NDArray[Any]]) -> None:
        """Fill the weights from a checkpoint in torch's layout."""
        for name, array in _merged(checkpoint, max(self.taps)).items():
            self.arrays[name].assign(array)

    def save_own_variables(self, store: Any) -> None:
        if self.digest() != _PUBLISHED.get(max(self.taps)):
            super().save_own_variables(store)
        else:
            for name, variable in self.corrections.items():
                store[name] = variable

    def load_own_variables(self, store: Any) -> None:
        if len(store.keys()) > len(self.corrections):
            super().load_own_variables(store)
        else:
            self.take(read_checkpoint(REPOSITORY))
            for name, variable in self.corrections.items():
                variable.assign(store[name])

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
