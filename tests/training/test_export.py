import subprocess
import sys

import keras
import numpy as np
import onnx
import pytest
from keras import layers

from crackkeras.cli import main
from crackkeras.errors import InputError
from crackkeras.inference.bundle import open_bundle
from crackkeras.inference.card import Card, Feeding, read_card, write_card
from crackkeras.training.export import export, finish_bundle
from crackkeras.training.export import formats as export_formats
from crackkeras.training.export.formats import FORMATS

PHOTOS = np.random.default_rng(1).integers(0, 256, (3, 32, 96, 3), np.uint8)


def network(sides=(None, None), activation="relu"):
    keras.utils.set_random_seed(0)
    photo = keras.Input((*sides, 3))
    x = layers.Conv2D(4, 3, padding="same", activation=activation)(layers.Rescaling(1 / 255)(photo))
    x = layers.UpSampling2D()(layers.MaxPooling2D()(x))
    return keras.Model(photo, layers.Conv2D(1, 1, activation="sigmoid")(x), name="small")


def bundled(model, folder):
    folder.mkdir()
    model.save(folder / "model.keras")
    write_card(folder, Card("custom", Feeding(size=96)))
    return folder


@pytest.fixture
def bundle(tmp_path):
    return bundled(network(), tmp_path / "bundle")


@pytest.mark.parametrize("format", FORMATS)
def test_the_command_writes_an_export_that_takes_bytes(bundle, format, tmp_path, capsys):
    out = tmp_path / "modèles" / f"small{FORMATS[format].suffix}"
    with pytest.raises(SystemExit, match="0"):
        main(["export", str(bundle), "--format", format, "--out", str(out)])
    assert f"Wrote {out}" in capsys.readouterr().err
    np.testing.assert_allclose(FORMATS[format].open(out)(PHOTOS), network()(PHOTOS), atol=1e-5)
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.slow
def test_plain_tensorflow_serves_a_saved_model(bundle, tmp_path):
    export(bundle, "savedmodel", tmp_path / "served")
    code = (
        "import sys; sys.modules['crackkeras'] = None; import tensorflow as tf;"
        "model = tf.saved_model.load('served'); photo = tf.fill((1, 32, 64, 3), tf.uint8.max);"
        "photo = tf.cast(photo, tf.uint8); served = model.signatures['serving_default'](photo=photo);"
        "print(served['probability'].numpy().sum(), model.serve(tf.cast(photo, tf.float32)).numpy().sum())"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    expected = network()(np.full((1, 32, 64, 3), 255)).numpy().sum()
    assert list(map(float, done.stdout.split())) == pytest.approx([expected] * 2), done.stderr


def test_layers_that_we_do_not_translate_are_traced_and_named(tmp_path, capsys):
    model, out = network(activation="elu"), tmp_path / "small.onnx"
    export(bundled(model, tmp_path / "bundle"), "onnx", out)
    assert onnx.load(out).producer_name == "tf2onnx"
    assert "a Conv2D with no direct form, so tf2onnx traces it" in capsys.readouterr().err
    assert b"tf_half_pixel_for_nn" not in out.read_bytes()
    np.testing.assert_allclose(FORMATS["onnx"].open(out)(PHOTOS), model(PHOTOS), atol=1e-5)


def test_a_model_saved_in_mixed_precision_exports_in_float32(tmp_path):
    model = network()
    for layer in model.layers:
        layer.dtype_policy = "mixed_bfloat16"
    export(bundled(model, tmp_path / "bundle"), "onnx", tmp_path / "small.onnx")
    found = FORMATS["onnx"].open(tmp_path / "small.onnx")(PHOTOS)
    np.testing.assert_allclose(found, network()(PHOTOS), atol=1e-5)


def test_finishing_twice_leaves_a_whole_bundle_whose_card_gives_a_fixed_size(tmp_path):
    folder = bundled(network((64, 64)), tmp_path / "bundle")
    finish_bundle(folder)
    finish_bundle(folder)
    assert {path.name for path in folder.iterdir()} == {
        "card.json",
        "model.keras",
        "model.onnx",
        "saved_model",
    }
    assert open_bundle(folder).file("model.onnx").is_file()
    assert read_card(folder).feeding == Feeding(size=64, fixed_size=True)


def test_an_export_into_its_bundle_is_put_on_the_card(bundle):
    export(bundle, "onnx", bundle / "model.onnx")
    assert read_card(bundle).checksums.keys() == {"model.keras", "model.onnx"}


def test_an_export_that_disagrees_leaves_the_earlier_one(bundle, tmp_path, monkeypatch):
    out = tmp_path / "small.onnx"
    out.write_bytes(b"earlier")
    wrong = export_formats.translate(network(activation="sigmoid"))
    monkeypatch.setattr(export_formats, "translate", lambda _: wrong)
    with pytest.raises(InputError, match="disagrees with Keras"):
        export(bundle, "onnx", out)
    assert out.read_bytes() == b"earlier"
    assert set(tmp_path.iterdir()) == {bundle, out}


def test_a_diverged_network_is_not_exported(tmp_path):
    model = network()
    model.weights[-1].assign([np.nan])
    with pytest.raises(InputError, match="NaN"):
        export(bundled(model, tmp_path / "bundle"), "onnx", tmp_path / "small.onnx")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", [".", "model.keras", "card.json/model"])
def test_an_export_never_replaces_other_files(bundle, format, name):
    before = {path: path.read_bytes() for path in bundle.iterdir()}
    with pytest.raises(InputError, match=r"is not an earlier|cannot be written"):
        export(bundle, format, bundle / name)
    assert {path: path.read_bytes() for path in bundle.iterdir()} == before


def test_an_export_never_replaces_another_bundles_network(bundle, dark_bundle):
    before = (dark_bundle / "model.onnx").read_bytes()
    with pytest.raises(InputError, match="another bundle"):
        export(bundle, "onnx", dark_bundle / "model.onnx")
    assert (dark_bundle / "model.onnx").read_bytes() == before


def test_a_folder_of_assets_is_not_taken_for_a_saved_model(bundle, write_files):
    with pytest.raises(InputError, match="is not an earlier"):
        export(bundle, "savedmodel", write_files({"assets/logo.svg": "mine"}))


def test_an_unknown_format_is_refused(bundle, tmp_path):
    with pytest.raises(InputError, match="savedmodel, onnx, litert"):
        export(bundle, "coreml", tmp_path / "out")
