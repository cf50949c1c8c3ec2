"""An ONNX graph in the making, and the algebra that merges neighbouring operators into convolutions.

Nodes never change. A merge makes a new node, and whatever the output no longer needs is not written.
"""

import itertools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET = 17
INPUT, OUTPUT = "photo", "probability"
Array = NDArray[Any]
_AGES = itertools.count()
_BLOCK = 16  # ONNX Runtime's convolutions reach their speed from this many output channels.


@dataclass(frozen=True, eq=False)
class Node:
    """One operator with one output, in `(N, C, H, W)` order. An input is a node, a constant or a name."""

    op: str
    inputs: tuple[Any, ...]
    attributes: dict[str, Any]
    age: int = field(default_factory=_AGES.__next__, init=False)


def node(op: str, *inputs: Node | Array | str, **attributes: Any) -> Node:
    return Node(op, inputs, attributes)


def convolve(x: Node, kernel: Array, bias: Array, *, pads: list[int], **attributes: Any) -> Node:
    """A convolution by `kernel`, `(out, in, H, W)`, that takes in any padding and scaling just before it."""
    if x.op == "Pad":
        pads, x = (pads + x.inputs[1][[2, 3, 6, 7]]).tolist(), x.inputs[0]
    whole = attributes.get("group", 1) == 1
    if whole and x.op == "Mul" and isinstance(x.inputs[1], np.ndarray):
        kernel, x = kernel * x.inputs[1], x.inputs[0]
    result = node("Conv", x, kernel, bias, pads=pads, **attributes)
    return _through_residual(result) if _is_pointwise(result) and x.op == "Add" else result


def _is_pointwise(x: Node) -> bool:
    settings = x.attributes
    plain = settings.get("group", 1) == 1 and max(settings.get("strides", [1])) == 1
    return x.op == "Conv" and plain and x.inputs[1].shape[2:] == (1, 1) and not any(settings["pads"])


def _through_residual(narrow: Node) -> Node:
    """Rewrite A(x + By) as Ax + (AB)y where the 1x1 A narrows, so that the wider By is never computed."""
    total, kernel, bias = narrow.inputs
    shortcut, branch = total.inputs
    if kernel.shape[0] >= kernel.shape[1] or not (isinstance(branch, Node) and _is_pointwise(branch)):
        return narrow
    y, inner_kernel, inner_bias = branch.inputs
    outer = kernel[:, :, 0, 0]
    merged = replace(branch, inputs=(y, np.tensordot(outer, inner_kernel, 1), outer @ inner_bias))
    return node("Add", replace(narrow, inputs=(shortcut, kernel, bias)), merged)


def scale_and_shift(x: Node, scale: Array, shift: Array) -> Node:
    """`x * scale + shift` for each channel, inside the weights where convolutions made `x`."""
    if x.op == "Conv":
        source, kernel, bias = x.inputs
        return replace(x, inputs=(source, kernel * scale.reshape(-1, 1, 1, 1), bias * scale + shift))
    if x.op == "Add" and all(isinstance(part, Node) and part.op == "Conv" for part in x.inputs):
        return node("Add", *(scale_and_shift(part, scale, shift / 2) for part in x.inputs))
    return node("Add", node("Mul", x, per_channel(scale)), per_channel(shift))


def gelu(x: Node) -> Node:
    """Spelt in the one way that ONNX Runtime knows to run as a single operator."""
    rising = node("Add", node("Erf", node("Div", x, np.array(2**0.5))), np.array(1.0))
    return node("Mul", node("Mul", x, rising), np.array(0.5))


def per_channel(values: Any) -> Array:
    return np.reshape(values, (1, -1, 1, 1)).astype(np.float64)


def depth_to_space(x: Node, factor: int) -> Node:
    """The pixel shuffle.

    A convolution with few outputs leaves most of the CPU's vector lanes idle. Before a shuffle it can make
    2x2 positions at once instead, with stride 2, four times the outputs and a kernel one larger.
    """
    if x.op == "Conv" and x.attributes.keys() == {"pads"} and 4 * len(x.inputs[1]) <= _BLOCK:
        source, kernel, bias = x.inputs
        _, inputs, height, width = kernel.shape
        # Axes: the position's row, the row within it, the position's column, the column within it, channel.
        wide = np.zeros((2, factor, 2, factor, len(kernel) // factor**2, inputs, height + 1, width + 1))
        for row, column in itertools.product(range(2), repeat=2):
            place = wide[row, :, column, ..., row : row + height, column : column + width]
            place[...] = kernel.reshape(place.shape)
        biases = np.broadcast_to(bias.reshape(factor, 1, factor, -1), wide.shape[:5])
        kernel = wide.reshape(-1, *wide.shape[5:])
        x, factor = node("Conv", source, kernel, biases.ravel(), strides=[2, 2], **x.attributes), 2 * factor
    return node("DepthToSpace", x, blocksize=factor)


def to_onnx(output: Node, name: str, photo: tuple[int | None, ...], classes: int) -> onnx.ModelProto:
    """The model that computes `output`, from uint8 of shape `(N, *photo)` under the name `INPUT`."""
    needed, pending = set(), [output]
    while pending:
        if (current := pending.pop()) not in needed:
            needed.add(current)
            pending += [source for source in current.inputs if isinstance(source, Node)]
    names: dict[Node, str] = {}
    nodes, constants = [], []
    for number, current in enumerate(sorted(needed, key=lambda item: item.age)):
        names[current] = OUTPUT if current is output else f"{current.op}{number}"
        inputs = []
        for place, source in enumerate(current.inputs):
            if isinstance(source, np.ndarray):
                array = source.astype(np.float32 if source.dtype.kind == "f" else np.int64)
                constants.append(numpy_helper.from_array(array, f"{names[current]}.{place}"))
                inputs.append(constants[-1].name)
            else:
                inputs.append(names.get(source, source))
        nodes.append(
            helper.make_node(current.op, inputs, [names[current]], names[current], **current.attributes)
        )
    sides = ["photos", photo[0] or "height", photo[1] or "width"]
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info(INPUT, onnx.TensorProto.UINT8, [*sides, photo[2]])],
        [helper.make_tensor_value_info(OUTPUT, onnx.TensorProto.FLOAT, [*sides, classes])],
        constants,
    )
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="crackkeras")
