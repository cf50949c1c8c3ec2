"""Training with each batch norm folded into its convolution, which spares a CPU many passes over each map."""

from typing import Any

import keras
from keras import layers, ops

from crackkeras.layers.dinov2 import Dinov2
from crackkeras.training.export.dinov2 import runner

_CONVOLUTIONS = (layers.Conv2D, layers.DepthwiseConv2D)


class StandIn(keras.Model):
    """Is trained in the place of `model`, on its weights. A callback that saves it saves `model`."""

    def __init__(self, model: keras.Model) -> None:
        super().__init__(name=model.name)
        self.model = model  # Held first, so that the weights are listed in its order.
        self.save, self.save_weights, self.get_layer = model.save, model.save_weights, model.get_layer


class Folded(StandIn):
    """Computes what `model` does in inference, from its own variables, so that training this trains it.

    The statistics of all norms stay as they are. Their scales and offsets go on learning. On a CPU, DINOv2's
    frozen blocks run as they are exported, at 8 bits, in little over half the time.
    """

    def __init__(self, model: keras.Model, *, gpu: bool = False) -> None:
        super().__init__(model)
        pairs = _pairs(model)
        swaps = {convolution: _FoldedPair(convolution, norm) for convolution, norm in pairs}
        norms = {norm for _, norm in pairs}
        swaps |= {
            layer: _HeldNorm(layer)
            for layer in model.layers
            if isinstance(layer, layers.BatchNormalization) and layer not in norms
        }
        if keras.backend.backend() == "tensorflow" and not gpu:
            swaps |= {layer: _At8Bits(layer) for layer in model.layers if isinstance(layer, Dinov2)}
        self.twin = keras.models.clone_model(
            model,
            clone_function=lambda layer: swaps.get(layer, layer),
            call_function=lambda layer, *given, **named: (
                given[0] if layer in norms else layer(*given, **named)
            ),
        )
        self.built = True

    def call(self, photos: Any, training: bool = False) -> Any:
        return self.twin(photos, training=training)


class _HeldNorm(layers.Layer):
    def __init__(self, norm: layers.BatchNormalization) -> None:
        super().__init__(dtype=norm.dtype_policy)
        self.norm = norm
        self.built = True

    def call(self, x: Any, **_: Any) -> Any:
        return self.norm(x, training=False)


class _At8Bits(layers.Layer):
    def __init__(self, dino: Dinov2) -> None:
        super().__init__()
        self.dino, self.compute_output_shape, self._run = dino, dino.compute_output_shape, runner(dino)
        self.built = True

    def call(self, photos: Any) -> Any:
        import tensorflow as tf

        outputs = tf.numpy_function(self._run, [photos], tf.float32, stateful=False)
        _, rows, columns, _ = self.compute_output_shape(photos.shape)
        shape = photos.shape[0], len(self.dino.handed_on), rows and rows * columns + 1, self.dino.width
        return self.dino.finish(tf.unstack(tf.ensure_shape(outputs, shape), axis=1), photos)


class _FoldedPair(layers.Layer):
    def __init__(self, convolution: layers.Layer, norm: layers.BatchNormalization) -> None:
        super().__init__(dtype=convolution.dtype_policy)
        self.convolution, self.norm = convolution, norm
        self.built = True

    def call(self, x: Any) -> Any:
        layer, norm = self.convolution, self.norm
        scale = norm.gamma * ops.rsqrt(norm.moving_variance + norm.epsilon)
        depthwise = isinstance(layer, layers.DepthwiseConv2D)
        kernel = ops.cast(layer.kernel, scale.dtype) * (
            ops.reshape(scale, layer.kernel.shape[2:]) if depthwise else scale
        )
        convolve = ops.depthwise_conv if depthwise else ops.conv
        settings = {"strides": layer.strides, "padding": layer.padding, "dilation_rate": layer.dilation_rate}
        shift = norm.beta - norm.moving_mean * scale
        return ops.add(convolve(x, ops.cast(kernel, x.dtype), **settings), ops.cast(shift, x.dtype))


def _pairs(model: keras.Model) -> list[tuple[layers.Layer, layers.BatchNormalization]]:
    """Each plain convolution whose output goes to a batch norm and nowhere else, with that norm."""
    # Keras has no public way to tell who reads a layer's output, or whether a layer is used twice.
    once = [layer for layer in model.layers if len(layer._inbound_nodes) == 1]
    return [
        (layer, norm)
        for layer in once
        if type(layer) in _CONVOLUTIONS and len(layer._outbound_nodes) == 1
        if not layer.use_bias and layer.activation is keras.activations.linear
        if isinstance(norm := layer._outbound_nodes[0].operation, layers.BatchNormalization)
        if norm in once and norm.scale and norm.center
    ]
