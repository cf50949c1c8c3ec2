"""Layers that change a map's sides by a whole factor.

In a shuffle, a block's channels run by row, then column, then channel. Transposes have four axes, since
not every runtime takes six.
"""

from typing import Any

import keras
from keras import ops

Dimensions = tuple[Any, ...]


def swap_middle(x: Any, split: Dimensions, result: Dimensions) -> Any:
    """View `x` as `(-1, *split)`, swap the first two axes of `split`, and view that as `(-1, *result)`."""
    return ops.reshape(ops.transpose(ops.reshape(x, (-1, *split)), (0, 2, 1, 3)), (-1, *result))


class _Scaling(keras.layers.Layer):
    def __init__(self, factor: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = factor

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "factor": self.factor}


@keras.saving.register_keras_serializable("crackkeras")
class SpaceToDepth(_Scaling):
    """`(N, H, W, C)` to `(N, H / factor, W / factor, factor * factor * C)`."""

    def call(self, x: Any) -> Any:
        _, rows, columns, channels = self.compute_output_shape(ops.shape(x))
        return swap_middle(x, (self.factor, columns, channels // self.factor), (rows, columns, channels))

    def compute_output_shape(self, shape: Dimensions) -> Dimensions:
        rows, columns = (None if side is None else side // self.factor for side in shape[1:3])
        return shape[0], rows, columns, shape[3] * self.factor**2


@keras.saving.register_keras_serializable("crackkeras")
class DepthToSpace(_Scaling):
    """The pixel shuffle: `(N, H, W, factor * factor * C)` to `(N, H * factor, W * factor, C)`."""

    def call(self, x: Any) -> Any:
        shape = ops.shape(x)
        split = (shape[2], self.factor, shape[3] // self.factor)
        return swap_middle(x, split, self.compute_output_shape(shape)[1:])

    def compute_output_shape(self, shape: Dimensions) -> Dimensions:
        rows, columns = (None if side is None else side * self.factor for side in shape[1:3])
        return shape[0], rows, columns, shape[3] // self.factor**2


@keras.saving.register_keras_serializable("crackkeras")
class Upsampling(_Scaling):
    """`UpSampling2D`, which at a free size fails in LiteRT if nearest, and before Keras 3.16 if bilinear."""

    def __init__(self, factor: int = 2, interpolation: str = "bilinear", **kwargs: Any) -> None:
        super().__init__(factor, **kwargs)
        self.interpolation = interpolation

    def call(self, x: Any) -> Any:
        _, rows, columns, _ = self.compute_output_shape(ops.shape(x))
        # Before Keras 3.16, calling the layer would pass its default, training=True, on to later layers.
        return keras.layers.Resizing(rows, columns, self.interpolation).transform_images(x)

    def compute_output_shape(self, shape: Dimensions) -> Dimensions:
        return shape[0], *(None if side is None else side * self.factor for side in shape[1:3]), shape[3]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "interpolation": self.interpolation}
