"""Letting a network of grey photos take colour ones too."""

from typing import Any

import keras
from keras import ops

_LUMA = (0.299, 0.587, 0.114)  # ITU-R 601, as when photos are read.


@keras.saving.register_keras_serializable("crackkeras")
class Grey(keras.layers.Layer):
    """Grey or RGB levels, `(N, H, W, 1 or 3)`, to grey ones, `(N, H, W, 1)`."""

    def call(self, photo: Any) -> Any:
        if photo.shape[-1] == 1:
            return photo
        return ops.sum(photo * ops.convert_to_tensor(_LUMA, photo.dtype), axis=-1, keepdims=True)

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return *shape[:3], 1


def taking_colour(model: keras.Model) -> keras.Model:
    """Lift the check on the input's channels, if `Grey` comes first. Its exports still take one channel."""
    if any(isinstance(layer, Grey) for layer in model.layers[:2]):
        model.input_spec = keras.InputSpec(shape=(*model.input_shape[:3], None))
    return model
