"""The layers of the Swin Transformer (Liu et al., 2021), on `(N, H, W, C)` maps of any size.

Sizes are Python numbers where the input's are fixed, and tensors where they are free. Some spellings
are roundabout because the direct ones export wrongly; each says so.
"""

from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from crackkeras.layers.shuffle import Dimensions, swap_middle

_MASKED = -100.0  # Added to a logit, it leaves no attention, and it fits float16.


@keras.saving.register_keras_serializable("crackkeras")
class WindowAttention(keras.layers.Layer):
    """Multi-head self-attention inside square windows, with a learnt bias for each relative position.

    The map is padded to whole windows. With `shifted`, the windows move by half their side and wrap round,
    and a mask keeps the wrapped pixels apart. A map no wider or taller than a window is not shifted, as in
    pretraining.
    """

    def __init__(self, heads: int, window: int = 7, shifted: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads, self.window, self.shifted = heads, window, shifted

    def build(self, shape: Dimensions) -> None:
        width = shape[-1]

        def weight(name: str, *sides: int) -> keras.Variable:
            start = "zeros" if name.endswith("bias") else keras.initializers.TruncatedNormal(stddev=0.02)
            return self.add_weight(sides, start, name=name)

        self.qkv_kernel, self.qkv_bias = weight("qkv_kernel", width, 3 * width), weight("qkv_bias", 3 * width)
        self.out_kernel, self.out_bias = weight("out_kernel", width, width), weight("out_bias", width)
        self.table = weight("relative_position_bias_table", (2 * self.window - 1) ** 2, self.heads)

    def call(self, x: Any) -> Any:
        _, height, width, channels = ops.shape(x)
        side = self.window
        # ONNX's remainder of a negative number differs from Python's, so nothing here is negative.
        rows, columns = (height + side - 1) // side, (width + side - 1) // side
        x = ops.pad(x, ((0, 0), (0, rows * side - height), (0, columns * side - width), (0, 0)))
        mask = None
        if self.shifted:
            fixed = isinstance(height, int) and isinstance(width, int)
            maths = np if fixed else ops
            shift = maths.minimum(maths.minimum(rows, columns) - 1, 1) * (side // 2)
            mask = _wrap_mask(maths, rows, columns, side, shift)
            x = _roll(x, shift, shift)
        windows = swap_middle(x, (side, columns, side * channels), (side * side, channels))
        windows = self._attend(windows, mask)
        x = swap_middle(windows, (columns, side, side * channels), (rows * side, columns * side, channels))
        if self.shifted:
            x = _roll(x, rows * side - shift, columns * side - shift)
        return x[:, :height, :width]

    def _attend(self, windows: Any, mask: Any) -> Any:
        """`(windows, pixels, C)` to the same. `mask` is `_wrap_mask`'s, or None."""
        pixels, channels = self.window**2, windows.shape[-1]
        depth = channels // self.heads
        qkv = ops.matmul(windows, self.qkv_kernel) + self.qkv_bias
        qkv = swap_middle(qkv, (pixels, 3 * self.heads, depth), (3 * self.heads, pixels, depth))
        query, key, value = ops.split(qkv, 3, axis=1)
        logits = ops.matmul(query * depth**-0.5, ops.transpose(key, (0, 1, 3, 2)))
        bias = ops.take(ops.transpose(self.table), _relative_positions(self.window), axis=1)
        full = self.variable_dtype  # Under mixed precision the softmax stays in float32.
        logits = ops.cast(logits, full) + ops.cast(bias, full)
        if mask is not None:
            mask = ops.convert_to_tensor(mask, full)
            by_map = ops.reshape(logits, (-1, ops.shape(mask)[0], self.heads, pixels * pixels))
            logits = ops.reshape(by_map + mask, (-1, self.heads, pixels, pixels))
        mixed = ops.matmul(ops.cast(ops.softmax(logits), value.dtype), value)
        mixed = swap_middle(mixed, (self.heads, pixels, depth), (pixels, channels))
        return ops.matmul(mixed, self.out_kernel) + self.out_bias

    def compute_output_shape(self, shape: Dimensions) -> Dimensions:
        return shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "heads": self.heads, "window": self.window, "shifted": self.shifted}


def _relative_positions(side: int) -> NDArray[np.int32]:
    """For each pair of a window's pixels, the row of the bias table that holds their offset."""
    row, column = np.divmod(np.arange(side * side, dtype=np.int32), side)
    down, across = (np.subtract.outer(at, at) + side - 1 for at in (row, column))
    return np.asarray(down * (2 * side - 1) + across)


def _wrap_mask(maths: Any, rows: Any, columns: Any, side: int, shift: Any) -> Any:
    """`(windows, 1, pixels * pixels)`: 0 for two pixels that were neighbours before the roll, else _MASKED.

    `maths` is NumPy for a fixed size, which makes the mask a constant, and `keras.ops` for a free one.
    """

    def wrapped(count: Any) -> Any:
        return maths.where(maths.arange(count * side) >= count * side - shift, 1.0, 0.0)

    region = maths.reshape(2 * wrapped(rows), (-1, 1, side, 1)) + maths.reshape(
        wrapped(columns), (1, -1, 1, side)
    )
    apart = maths.reshape(region, (-1, side * side, 1)) - maths.reshape(region, (-1, 1, side * side))
    return maths.reshape(maths.minimum(maths.abs(apart), 1.0) * _MASKED, (-1, 1, side**4))


def _roll(x: Any, up: Any, left: Any) -> Any:
    """Move the first rows and columns to the end. LiteRT has no operator for `ops.roll`."""
    x = ops.concatenate([x[:, up:], x[:, :up]], axis=1)
    return ops.concatenate([x[:, :, left:], x[:, :, :left]], axis=2)


@keras.saving.register_keras_serializable("crackkeras")
class PatchMerging(keras.layers.Layer):
    """Join each 2x2 block of pixels, column by column: `(N, H, W, C)` to `(N, H / 2, W / 2, 4 * C)`."""

    def call(self, x: Any) -> Any:
        shape = ops.shape(x)
        return swap_middle(x, (2, *shape[2:]), self.compute_output_shape(shape)[1:])

    def compute_output_shape(self, shape: Dimensions) -> Dimensions:
        return shape[0], *(None if side is None else side // 2 for side in shape[1:3]), 4 * shape[3]


@keras.saving.register_keras_serializable("crackkeras")
class DropPath(keras.layers.Dropout):
    """Stochastic depth: in training, drop a residual branch for whole samples, and scale up the rest."""

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(rate, **{**kwargs, "noise_shape": (None, 1, 1, 1)})


@keras.saving.register_keras_serializable("crackkeras")
def gelu(x: Any) -> Any:
    """The exact GELU. Keras's own exports to an operator that ONNX lacks."""
    return 0.5 * x * (1 + ops.erf(x * 0.5**0.5))
