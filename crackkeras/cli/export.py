"""`crackkeras export`"""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crackkeras.cli.backend import import_keras_quietly
from crackkeras.inference.bundle import open_bundle


class Format(StrEnum):
    savedmodel = "savedmodel"
    onnx = "onnx"
    litert = "litert"


def export(
    bundle: Annotated[str, Argument(help="A shipped network's name, or a trained model's folder.")],
    format: Annotated[Format, Option(case_sensitive=False, help="What to write.")],
    out: Annotated[Path, Option(help="The file to write, or the folder for a SavedModel.")],
) -> None:
    """Write a network for TensorFlow Serving, ONNX Runtime or LiteRT, and check it against Keras."""
    folder = open_bundle(bundle).folder  # A wrong name is refused before the wait for Keras.
    os.environ["KERAS_BACKEND"] = "tensorflow"  # The converters need it, whatever the bundle was trained on.
    import_keras_quietly()
    from crackkeras.training.export import export as run

    difference = run(folder, format.value, out)
    print(f"Wrote {out}. Its probabilities are within {difference:.0e} of Keras's.", file=sys.stderr)
