"""How many weights an exported network has, and how much arithmetic it does."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from crackkeras.inference.bundle import Bundle

SIDE_PX = 256
_PRODUCTS = ("Conv", "ConvInteger", "ConvTranspose", "MatMul", "MatMulInteger", "Gemm", "Einsum")


def network_size(bundle: Bundle) -> tuple[int, float]:
    """The weights of `model.onnx`, and the operations of its convolutions and matrix products.

    Operations are for `SIDE_PX` squared pixels, and a multiplication with its addition counts as two.
    """
    import onnx
    import onnxruntime
    from onnx import TensorProto, helper

    model = onnx.load(bundle.file("model.onnx"))
    graph, feeding = model.graph, bundle.card.feeding
    indices = (TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL)
    weights = sum(math.prod(array.dims) for array in graph.initializer if array.data_type not in indices)
    nodes = [node for node in graph.node if node.op_type in _PRODUCTS]
    # Shapes that depend on the photo's cannot all be inferred, so the graph is made to give them.
    tensors = list(dict.fromkeys(name for node in nodes for name in (*node.input[:2], node.output[0])))
    for name in tensors:
        graph.node.append(helper.make_node("Shape", [name], [f"{name} shape"]))
        graph.output.append(helper.make_tensor_value_info(f"{name} shape", TensorProto.INT64, None))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    photo, side = session.get_inputs()[0], feeding.size if feeding.fixed_size else SIDE_PX
    blank = np.zeros((1, side, side, feeding.channels), "u1" if photo.type == "tensor(uint8)" else "f4")
    outputs = dict(
        zip((one.name for one in graph.output), session.run(None, {photo.name: blank}), strict=True)
    )
    products = sum(
        _multiplications(
            node, *(outputs[f"{name} shape"].tolist() for name in (*node.input[:2], node.output[0]))
        )
        for node in nodes
        if len(node.input) > 1
    )
    return weights, 2 * products * (SIDE_PX / side) ** 2


def _multiplications(node: Any, first: Sequence[int], second: Sequence[int], result: Sequence[int]) -> int:
    if node.op_type == "ConvTranspose":
        return math.prod(first) * math.prod(second[1:])
    if node.op_type.startswith("Conv"):
        return math.prod(result) * math.prod(second[1:])
    if node.op_type == "Gemm":
        return math.prod(first) * result[1]
    if node.op_type != "Einsum":
        return math.prod(result) * first[-1]
    terms, _, kept = node.attribute[0].s.decode().replace(" ", "").partition("->")
    before, _, after = terms.partition(",")[0].partition("...")
    sizes = dict(zip(before, first, strict=False)) | dict(zip(after[::-1], first[::-1], strict=False))
    return math.prod(result) * math.prod(size for letter, size in sizes.items() if letter not in kept)
