"""Compare every stage of our pretrained encoders with what reference.py recorded from torch.

Exits with status 1 if any value differs by more than 1e-4 in float64, or in float32 by more than 1e-4 of
the stage's largest value. Swin's third stage holds values over 1,000, where float32's own step is 1e-4.
"""

import argparse
import json
import sys
from functools import partial
from pathlib import Path

import keras
import numpy as np

from crackkeras.layers.blocks import imagenet_normalise
from crackkeras.models.hairlinenet import mobilenet_features
from crackkeras.models.resnet import resnet_features
from crackkeras.models.swin import swin_features

TOLERANCE = 1e-4
ENCODERS = {
    "swin_tiny": partial(swin_features, name="swin_tiny"),
    "swin_base": partial(swin_features, name="swin_base"),
    "resnet34": partial(resnet_features, name="resnet34"),
    "resnet50": partial(resnet_features, name="resnet50", dilate_last=True),
    "mobilenetv3": lambda photo, weights: mobilenet_features(imagenet_normalise(photo), weights=weights),
}


def differences(name: str, dtype: str, reference: dict[str, np.ndarray]) -> dict[str, float]:
    keras.config.set_floatx(dtype)
    keras.config.set_dtype_policy(dtype)
    photo = keras.Input((None, None, 3), dtype=dtype)
    encoder = keras.Model(photo, ENCODERS[name](photo, weights="imagenet"))
    found = {}
    for size in sorted({key.split()[1] for key in reference}):
        noise = np.random.default_rng(0).integers(0, 256, (1, *map(int, size.split("x")), 3))
        for stage, output in enumerate(encoder(noise.astype(dtype)), 1):
            key = f"{name} {size} {stage}"
            found[key] = float(np.abs(keras.ops.convert_to_numpy(output) - reference[key]).max())
    return found


def pin(reference: dict[str, np.ndarray], path: Path) -> None:
    """Keep eight evenly spaced values of each stage, for the test that runs without torch."""
    lines = []
    for key, stage in sorted(reference.items()):
        values = stage.flat[np.linspace(0, stage.size - 1, 8, dtype=int)]
        lines.append(f'  "{key}": {json.dumps(values.round(6).tolist())}')
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the file that reference.py wrote")
    parser.add_argument("--pin", type=Path, help="also write tests/models/torch_values.json, at this path")
    arguments = parser.parse_args()
    reference = dict(np.load(arguments.reference))
    if arguments.pin:
        pin(reference, arguments.pin)
    print(f"{'encoder, size, stage':24}{'largest value':>14}{'float64 error':>15}{'float32 error':>15}")
    passed = True
    for name in ENCODERS:
        double, single = (differences(name, dtype, reference) for dtype in ("float64", "float32"))
        for key in double:
            largest = np.abs(reference[key]).max()
            print(f"{key:24}{largest:14.1f}{double[key]:15.1e}{single[key]:15.1e}", flush=True)
            passed &= double[key] <= TOLERANCE and single[key] <= TOLERANCE * largest
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
