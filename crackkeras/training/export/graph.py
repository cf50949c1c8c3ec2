"""Convolutional networks to ONNX, layer by layer.

Tracing a network through TensorFlow leaves transposes, pads and shape arithmetic between its convolutions,
and ONNX Runtime leaves its fast blocked layout for each. This writes the same function without them.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import keras
import numpy as np
import onnx
from keras import layers

from crackkeras.layers.dinov2 import Dinov2
from crackkeras.layers.shuffle import DepthToSpace
from crackkeras.layers.swin import gelu
from crackkeras.training.export import nodes
from crackkeras.training.export.dinov2 import write_dinov2
from crackkeras.training.export.nodes import Array, Node, node, per_channel


class Untranslatable(Exception):
    """The network has a layer, or a setting of one, that is not written here."""


def translate(model: keras.Model) -> onnx.ModelProto:
    """The ONNX graph of a functional model, which takes uint8 `(N, H, W, C)`. Raises `Untranslatable`."""
    if not isinstance(model, keras.Function):
        raise Untranslatable("is not a functional model")
    # Bytes are a quarter as much to transpose.
    photo = node("Cast", node("Transpose", nodes.INPUT, perm=[0, 3, 1, 2]), to=onnx.TensorProto.FLOAT)
    made = {id(model.inputs[0]): photo}
    for layer in model.operations:
        if not isinstance(layer, layers.InputLayer):
            try:
                made[id(layer.output)] = _written(layer, made)
            except Untranslatable:
                raise Untranslatable(
                    f"has {layer.name}, a {type(layer).__name__} with no direct form"
                ) from None
    if id(model.outputs[0]) not in made:  # Such a layer shows only its first use.
        raise Untranslatable("uses a layer twice")
    output = node("Transpose", made[id(model.outputs[0])], perm=[0, 2, 3, 1])
    return nodes.to_onnx(output, model.name, model.input_shape[1:], model.output_shape[-1])


def _written(layer: keras.Operation, made: dict[int, Node]) -> Node:
    _require(type(layer) in _WRITERS and len(layer.output.shape) == 4)
    sources = [made.get(id(tensor)) for tensor in keras.tree.flatten(layer.input)]
    _require(None not in sources and getattr(layer, "data_format", None) != "channels_first")
    return _WRITERS[type(layer)](layer, *sources)


def _require(condition: bool) -> None:
    if not condition:
        raise Untranslatable


def _array(variable: Any, otherwise: Any = None) -> Array:
    return np.asarray(otherwise if variable is None else keras.ops.convert_to_numpy(variable), np.float64)


def _rescaling(layer: layers.Rescaling, x: Node) -> Node:
    # The scale goes last, where a convolution takes it in. The offset cannot follow, since the zeros that
    # pad the photo come after it.
    scale, offset = per_channel(layer.scale), per_channel(layer.offset)
    _require(bool(scale.all()))
    return node("Mul", node("Add", x, offset / scale) if offset.any() else x, scale)


def _padding(layer: layers.ZeroPadding2D, x: Node) -> Node:
    (top, bottom), (left, right) = layer.padding
    return node("Pad", x, np.array([0, 0, top, left, 0, 0, bottom, right]))


def _convolution(layer: layers.Conv2D | layers.DepthwiseConv2D, x: Node) -> Node:
    kernel = _array(layer.kernel)
    if isinstance(layer, layers.DepthwiseConv2D):
        group, kernel = kernel.shape[2], kernel.reshape(*kernel.shape[:2], 1, -1)
    else:
        group = layer.groups
    _require(layer.padding == "valid" or (1, 1) in (layer.strides, layer.kernel_size))
    reach = (np.array(layer.kernel_size) - 1) * layer.dilation_rate * (layer.padding == "same")
    settings = {"group": group, "strides": layer.strides, "dilations": layer.dilation_rate}
    x = nodes.convolve(
        x,
        kernel.transpose(3, 2, 0, 1),
        _array(layer.bias, np.zeros(kernel.shape[-1])),
        pads=np.concatenate([reach // 2, reach - reach // 2]).tolist(),
        **{name: value for name, value in settings.items() if np.max(value) > 1},
    )
    return _activation(layer, x)


def _batch_norm(layer: layers.BatchNormalization, x: Node) -> Node:
    _require(layer.axis in (-1, 3))
    scale = _array(layer.gamma, 1) / np.sqrt(_array(layer.moving_variance) + layer.epsilon)
    return nodes.scale_and_shift(x, scale, _array(layer.beta, 0) - _array(layer.moving_mean) * scale)


def _activation(layer: layers.Layer, x: Node) -> Node:
    _require(layer.activation in _ACTIVATIONS)
    return _ACTIVATIONS[layer.activation](x)


def _pooling(op: str, layer: layers.MaxPooling2D | layers.AveragePooling2D, x: Node) -> Node:
    _require(layer.padding == "valid")
    return node(op, x, kernel_shape=layer.pool_size, strides=layer.strides)


def _upsampling(layer: layers.UpSampling2D, x: Node) -> Node:
    _require(layer.interpolation in _RESIZING)
    return node("Resize", x, "", np.array([1, 1, *layer.size], float), **_RESIZING[layer.interpolation])


def _concatenation(layer: layers.Concatenate, *parts: Node) -> Node:
    _require(layer.axis in (-1, 3))
    return node("Concat", *parts, axis=1)


def _combine(op: str, *parts: Node) -> Node:
    return reduce(lambda left, right: node(op, left, right), parts)


_RESIZING: dict[str, dict[str, str]] = {
    "nearest": {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
    "bilinear": {"mode": "linear"},
}
_ACTIVATIONS: dict[Any, Callable[[Node], Node]] = {
    keras.activations.linear: lambda x: x,
    gelu: nodes.gelu,
    keras.activations.relu: lambda x: node("Relu", x),
    keras.activations.sigmoid: lambda x: node("Sigmoid", x),
    keras.activations.softmax: lambda x: node("Softmax", x, axis=1),
    keras.activations.hard_sigmoid: lambda x: node("HardSigmoid", x, alpha=1 / 6, beta=0.5),
    keras.activations.hard_swish: lambda x: node("HardSwish", x),
}
_WRITERS: dict[type, Callable[..., Node]] = {
    layers.Activation: _activation,
    layers.Add: lambda _, *parts: _combine("Add", *parts),
    layers.AveragePooling2D: partial(_pooling, "AveragePool"),
    layers.BatchNormalization: _batch_norm,
    layers.Concatenate: _concatenation,
    layers.Conv2D: _convolution,
    layers.DepthwiseConv2D: _convolution,
    layers.GlobalAveragePooling2D: lambda _, x: node("GlobalAveragePool", x),
    layers.MaxPooling2D: partial(_pooling, "MaxPool"),
    layers.Multiply: lambda _, *parts: _combine("Mul", *parts),
    layers.Rescaling: _rescaling,
    layers.UpSampling2D: _upsampling,
    layers.ZeroPadding2D: _padding,
    Dinov2: write_dinov2,
    DepthToSpace: lambda layer, x: nodes.depth_to_space(x, layer.factor),
}
