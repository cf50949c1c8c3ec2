"""Each export format: how a model is written in it, and how the written file is run.

In every format the input is `photo`, uint8 `(N, H, W, C)`, and the output `probability`, float32
`(N, H, W, K)`. TensorFlow is imported only where it is needed.
"""

import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np

from crackkeras.errors import InputError
from crackkeras.inference.tiling import Network
from crackkeras.layers.shuffle import Upsampling
from crackkeras.training.export.graph import Untranslatable, translate
from crackkeras.training.export.nodes import INPUT, OPSET, OUTPUT

_SIGNATURE = "serving_default"


class Format(NamedTuple):
    """`suffix` ends the format's file names, and is empty where an export is a folder."""

    suffix: str
    write: Callable[[keras.Model, Path], None]
    open: Callable[[Path], Network]


def _exportable(layer: keras.Layer) -> keras.Layer:
    """The layer itself, with its weights, or an equal one that every converter takes."""
    if type(layer) is keras.layers.UpSampling2D and len(set(layer.size)) == 1:
        return Upsampling(layer.size[0], layer.interpolation, dtype="float32", name=layer.name)
    return layer


def _traced(model: keras.Model) -> tuple[Any, Any]:
    """The model as a `tf.function` of float32, and as one of uint8 that calls it and names its output."""
    if keras.backend.backend() != "tensorflow":
        raise InputError(
            f"this export needs TensorFlow, and Keras is on {keras.backend.backend()}: "
            "run `crackkeras export` where TensorFlow is installed"
        )
    import tensorflow as tf

    if isinstance(model, keras.Function) and any(_exportable(layer) is not layer for layer in model.layers):
        model = keras.models.clone_model(model, clone_function=_exportable)

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape, tf.float32, INPUT)])
    def on_floats(photo: Any) -> Any:
        return model(photo, training=False)

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape, tf.uint8, INPUT)])
    def on_bytes(photo: Any) -> dict[str, Any]:
        return {OUTPUT: on_floats(tf.cast(photo, tf.float32))}

    return on_floats, on_bytes


def _write_saved_model(model: keras.Model, path: Path) -> None:
    on_floats, on_bytes = _traced(model)
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(_SIGNATURE, on_bytes, on_bytes.input_signature)
    # Keras's own exports have a float32 `serve`, which `keras.layers.TFSMLayer` looks for.
    archive.add_endpoint("serve", on_floats, on_floats.input_signature)
    archive.write_out(str(path), verbose=False)


def _open_saved_model(path: Path) -> Network:
    import tensorflow as tf

    loaded = tf.saved_model.load(str(path))
    return lambda photos: np.asarray(loaded.signatures[_SIGNATURE](**{INPUT: photos})[OUTPUT])


def _write_onnx(model: keras.Model, path: Path) -> None:
    try:
        graph = translate(model)
    except Untranslatable as cause:
        print(f"{model.name} {cause}, so tf2onnx traces it, which takes longer.", file=sys.stderr)
        graph = traced_onnx(model)
    path.write_bytes(graph.SerializeToString())


def traced_onnx(model: keras.Model) -> Any:
    """The ONNX graph that tf2onnx makes of any model."""
    _, on_bytes = _traced(model)
    from tf2onnx import convert, optimizer

    # Otherwise tf2onnx copies the graph and its weights before each of its many passes.
    os.environ.setdefault("TF2ONNX_CATCH_ERRORS", "FALSE")
    # In 1.17 this pass ties shapes to inputs that a later pass replaces, which breaks SegFormer.
    optimizer._get_optimizers().pop("reshape_optimizer", None)
    graph, _ = convert.from_function(on_bytes, on_bytes.input_signature, opset=OPSET)
    _respell_resizing(graph)
    return graph


def _respell_resizing(graph: Any) -> None:
    """tf2onnx gives nearest resizing a mode that ONNX dropped in opset 13. This one picks the same pixels."""
    for node in graph.graph.node:
        settings = {attribute.name: attribute for attribute in node.attribute}
        if (mode := settings.get("coordinate_transformation_mode")) and mode.s == b"tf_half_pixel_for_nn":
            mode.s, settings["nearest_mode"].s = b"half_pixel", b"round_prefer_ceil"


def _open_onnx(path: Path) -> Network:
    import onnxruntime

    session = onnxruntime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
    return lambda photos: np.asarray(session.run([OUTPUT], {INPUT: photos})[0])


def _write_litert(model: keras.Model, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _write_saved_model(model, Path(folder))
        import tensorflow as tf

        # The converter's default allows built-in operators alone, which is all that small devices have.
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=[_SIGNATURE])
        path.write_bytes(converter.convert())


def _open_litert(path: Path) -> Network:
    import tensorflow as tf

    with warnings.catch_warnings(action="ignore"):  # It points to a separate package with the same class.
        run = tf.lite.Interpreter(model_content=path.read_bytes()).get_signature_runner()
    return lambda photos: np.asarray(run(**{INPUT: photos})[OUTPUT])


FORMATS = {
    "savedmodel": Format("", _write_saved_model, _open_saved_model),
    "onnx": Format(".onnx", _write_onnx, _open_onnx),
    "litert": Format(".tflite", _write_litert, _open_litert),
}
