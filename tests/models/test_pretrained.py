import json
from functools import partial
from pathlib import Path

import huggingface_hub
import keras
import numpy as np
import pytest
from safetensors.numpy import save_file

from crackkeras.errors import InputError
from crackkeras.layers.blocks import conv_bn, imagenet_normalise, photo_input
from crackkeras.models.hairlinenet import mobilenet_features
from crackkeras.models.pretrained import load_imagenet
from crackkeras.models.resnet import resnet_features
from crackkeras.models.swin import swin_features

REPOSITORY = "timm/resnet34.a1_in1k"
ENCODERS = {
    "swin_tiny": partial(swin_features, name="swin_tiny"),
    "resnet34": partial(resnet_features, name="resnet34"),
    "resnet50": partial(resnet_features, name="resnet50", dilate_last=True),
    "mobilenetv3": lambda photo, weights: mobilenet_features(imagenet_normalise(photo), weights=weights),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ENCODERS)
def test_every_stage_gives_what_torch_gave(name):
    """scripts/parity/compare.py --pin writes the expected values."""
    expected = json.loads(Path(__file__).with_name("torch_values.json").read_bytes())
    photo = photo_input(None)
    try:
        encoder = keras.Model(photo, ENCODERS[name](photo, weights="imagenet"))
    except InputError as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip(str(error))
    for height, width in [(224, 224), (256, 320)]:
        noise = np.random.default_rng(0).integers(0, 256, (1, height, width, 3)).astype(np.float32)
        for stage, output in enumerate(encoder(noise), 1):
            values = output.numpy().flat[np.linspace(0, np.size(output) - 1, 8, dtype=int)]
            np.testing.assert_allclose(values, expected[f"{name} {height}x{width} {stage}"], 1e-4, 1e-4)


@pytest.fixture
def encoder():
    photo = photo_input(32)
    return keras.Model(photo, conv_bn(photo, 4, name="conv1", norm_name="bn1"), name="small")


@pytest.fixture
def arrays():
    rng = np.random.default_rng(0)
    norm = {f"bn1.{part}": rng.random(4) for part in ("weight", "bias", "running_mean", "running_var")}
    return {"conv1.weight": rng.random((4, 3, 3, 3)), **norm}


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_local_file_loads_in_either_precision(encoder, arrays, dtype, tmp_path):
    path = tmp_path / "poids à moi.safetensors"
    save_file({name: array.astype(dtype) for name, array in arrays.items()}, path)
    load_imagenet(encoder, REPOSITORY, str(path))
    kernel, *norm = arrays.values()
    for found, expected in zip(encoder.get_weights(), [kernel.transpose(2, 3, 1, 0), *norm], strict=True):
        np.testing.assert_array_equal(found, expected.astype(dtype))


@pytest.mark.parametrize("change", [{"bn1.bias": None}, {"conv1.weight": np.zeros((8, 3, 3, 3))}])
def test_another_networks_file_is_refused(encoder, arrays, change, tmp_path):
    path = tmp_path / "other.safetensors"
    save_file({name: array for name, array in (arrays | change).items() if array is not None}, path)
    with pytest.raises(InputError, match=f"no {next(iter(change))} that fits small"):
        load_imagenet(encoder, REPOSITORY, path)


@pytest.mark.parametrize("name", ["missing.safetensors", "model.pth", "."])
def test_what_is_no_safetensors_file_is_refused(encoder, name, tmp_path):
    (tmp_path / "model.pth").write_bytes(b"PK" * 20)
    with pytest.raises(InputError, match="is not a safetensors file"):
        load_imagenet(encoder, REPOSITORY, tmp_path / name)


def test_a_failed_download_gives_the_address(encoder, monkeypatch):
    def offline(*_, **__):
        raise huggingface_hub.errors.LocalEntryNotFoundError("offline")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(InputError, match=f"https://huggingface.co/{REPOSITORY}/resolve/0e8757"):
        load_imagenet(encoder, REPOSITORY, "imagenet")
