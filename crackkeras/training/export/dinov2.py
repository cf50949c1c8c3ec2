"""The frozen DINOv2 layer as ONNX operators, and its matrix products at 8 bits."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

from crackkeras.inference.cores import Cores
from crackkeras.layers.dinov2 import EPSILON, HEAD_WIDTH, PATCH, STRIDE, Dinov2
from crackkeras.training.export.nodes import INPUT, Array, Node, gelu, node, to_onnx


def write_dinov2(layer: Dinov2, photo: Node) -> Node:
    """What `Dinov2.call` computes, from and to `(N, C, H, W)`."""
    outputs, grid = _blocks(layer, photo)
    tapped = (_norm(_slice(outputs[tap], 1, 1, 2**31), layer.width) for tap in layer.taps)
    features = node("Transpose", node("Concat", *tapped, axis=2), perm=[0, 2, 1])
    return node(
        "Reshape", features, node("Concat", np.array([0, len(layer.taps) * layer.width]), grid, axis=0)
    )


def _blocks(layer: Dinov2, photo: Node) -> tuple[list[Node], Node]:
    """The tokens after none of the blocks, one, and so on; and the rows and columns of patches."""
    arrays, width = layer.kernels(), layer.width

    def dense(x: Node, name: str) -> Node:
        return node("Add", node("MatMul", x, arrays[name]), arrays[f"{name}.bias"])

    def attend(qkv: Node) -> Node:
        heads = width // HEAD_WIDTH
        qkv = node("Reshape", qkv, np.array([0, 0, 3 * heads, HEAD_WIDTH]))
        query, key, value = (
            node("Transpose", _slice(qkv, 2, part * heads, (part + 1) * heads), perm=order)
            for part, order in enumerate(([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]))
        )
        mixed = node("MatMul", node("Softmax", node("MatMul", query, key), axis=-1), value)
        return node("Reshape", node("Transpose", mixed, perm=[0, 2, 1, 3]), np.array([0, 0, width]))

    small = node("Resize", photo, "", np.array([1, 1, PATCH / STRIDE, PATCH / STRIDE]), mode="linear")
    patches = node("Conv", small, arrays["patch"].transpose(3, 2, 0, 1), strides=[PATCH, PATCH])
    grid = node("Shape", patches, start=2)
    sizes = node("Concat", np.array([1, width]), grid, axis=0)
    positions = node("Resize", arrays["positions"].transpose(0, 3, 1, 2), "", "", sizes, mode="linear")
    x = node("Reshape", node("Add", patches, positions), np.array([0, width, -1]))
    x = node("Transpose", x, perm=[0, 2, 1])
    x = node("Concat", node("Add", node("Mul", _slice(x, 1, 0, 1), np.zeros(1)), arrays["token"]), x, axis=1)
    outputs = [x]
    for block in range(max(layer.taps)):
        x = node("Add", x, dense(attend(dense(_norm(x, width), f"{block}.qkv")), f"{block}.out"))
        x = node("Add", x, dense(gelu(dense(_norm(x, width), f"{block}.fc1")), f"{block}.fc2"))
        outputs.append(x)
    return outputs, grid


def _norm(x: Node, width: int) -> Node:
    return node("LayerNormalization", x, np.ones(width), np.zeros(width), epsilon=EPSILON)


def at_8_bits(graph: onnx.ModelProto) -> onnx.ModelProto:
    """The graph with the weights of its matrix products in bytes: a quarter of the size, and faster."""
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory() as folder:
        logging.disable(logging.WARNING)  # It advises a step that is for graphs which have not been merged.
        try:
            # A CPU without VNNI adds pairs of products in 16 bits, which the full range would overflow.
            quantize_dynamic(
                graph, path := Path(folder, "model.onnx"), ["MatMul"], per_channel=True, reduce_range=True
            )
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(path)


def runner(layer: Dinov2) -> Callable[[Array], Array]:
    """The frozen blocks at 8 bits, from a batch to what they hand on, `(N, blocks, tokens, width)`.

    Each photo is rounded by itself, as when predicting.
    """
    import onnxruntime

    outputs, _ = _blocks(layer, node("Transpose", INPUT, perm=[0, 3, 1, 2]))
    apart = (node("Unsqueeze", outputs[number], np.array([1])) for number in layer.handed_on)
    graph = to_onnx(node("Concat", *apart, axis=1), layer.name, (None, None, 3), layer.width)
    graph.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    graph.graph.output[0].type.tensor_type.ClearField("shape")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(at_8_bits(graph).SerializeToString(), options)
    cores = Cores()
    return lambda photos: np.concatenate(
        list(cores.map(lambda photo: session.run(None, {INPUT: photo[None]})[0], photos))
    )


def _slice(x: Node, axis: int, start: int, stop: int) -> Node:
    return node("Slice", x, np.array([start]), np.array([stop]), np.array([axis]))
