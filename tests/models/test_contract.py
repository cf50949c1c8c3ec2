"""What every network promises, tried on each at a tiny size. The rivals run where keras-cv is installed."""

import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from crackkeras.detection.detector import Detector
from crackkeras.inference.card import Card, Feeding, read_card, write_card
from crackkeras.models import carefulnet, resnet, swin
from crackkeras.models.loading import load_model
from crackkeras.models.registry import NETWORKS, build
from crackkeras.training.export import export, finish_bundle
from crackkeras.training.losses import CrackLoss
from crackkeras.training.metrics import CrackScore

pytestmark = pytest.mark.slow

SIZE = 64
STEPS = 40
FIXED = {"deeplabv3plus", "segformer"}


def make(name, size):
    if NETWORKS[name] == "baselines":
        pytest.importorskip("keras_cv", reason="needs the extra `baselines`")
    keras.utils.set_random_seed(0)
    with pytest.MonkeyPatch.context() as patch:
        # Narrow, shallow encoders have every kind of layer that the full ones have.
        patch.setattr(resnet, "_STAGES", ((8, 3), (16, 1), (24, 1), (32, 3)))
        patch.setitem(swin.VARIANTS, "swin_base", (32, (2, 1, 1, 1), None))
        patch.setattr(carefulnet, "_DINO_WIDTH", 64)
        patch.setattr(carefulnet, "_TAPS", (1, 2))
        return build(name, {}, size=SIZE if name in FIXED else size, pretrained=False)


def walls(model, height=SIZE, width=SIZE):
    """Two grainy walls, with a dark band across one and down the other, and their labels."""
    labels = np.zeros((2, height, width, 1), np.float32)
    labels[0, 16:28], labels[1, :, 36:48] = 1, 1
    grain = np.random.default_rng(0).integers(-15, 15, (2, height, width, model.input_shape[-1]))
    return (180 - 130 * labels + grain).astype(np.float32), labels


@pytest.fixture(scope="module", params=NETWORKS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(name):
    model = make(name, SIZE)
    model.compile(keras.optimizers.Adam(2e-3), CrackLoss(bce=1, dice=1), metrics=[CrackScore("f1")])
    for _ in range(STEPS):
        model.train_on_batch(*walls(model))
    return model


@pytest.fixture(scope="module")
def free(name, fitted):
    model = make(name, None)
    model.set_weights(fitted.get_weights())
    return model


@pytest.fixture(scope="module")
def bundle(name, free, tmp_path_factory):
    folder = tmp_path_factory.mktemp(name)
    free.save(folder / "model.keras")
    write_card(folder, Card(name, Feeding(size=96, margin=8, channels=free.input_shape[-1])))
    finish_bundle(folder)
    return folder


def test_it_overfits_a_batch_in_inference_mode_too(fitted):
    assert fitted.test_on_batch(*walls(fitted), return_dict=True)["f1"] > 0.9


def test_every_weight_gets_a_gradient_in_mixed_precision(name):
    keras.config.set_dtype_policy("mixed_float16")
    try:
        model = make(name, SIZE)
    finally:
        keras.config.set_dtype_policy("float32")
    for weight in model.trainable_weights:
        # Until a matrix of zeros moves, it passes no gradient on.
        if weight.name.endswith(("kernel", ".up")) and not weight.numpy().any():
            weight.assign(keras.random.normal(weight.shape, stddev=0.01))
    photos, labels = walls(model)
    reached = set()
    for _ in range(2):  # Drop path may skip a block for the whole of one batch.
        with tf.GradientTape() as tape:
            probabilities = model(photos, training=True)
            loss = 1024 * CrackLoss()(labels, probabilities)
        gradients = tape.gradient(loss, model.trainable_weights)
        for weight, gradient in zip(model.trainable_weights, gradients, strict=True):
            assert gradient is not None and np.isfinite(tf.convert_to_tensor(gradient)).all(), weight.path
            if np.any(tf.convert_to_tensor(gradient)):
                reached.add(weight.path)
    assert {weight.path for weight in model.trainable_weights} == reached
    assert probabilities.dtype == "float32"
    assert model.compute_dtype == "float16"


def test_it_reloads_compiled_in_a_new_process(fitted, tmp_path):
    photos, labels = walls(fitted)
    fitted.save(tmp_path / "model.keras")
    np.savez(tmp_path / "batch.npz", photos, labels)
    code = (
        "import keras, numpy as np, crackkeras.layers; from crackkeras.training import losses, metrics;"
        "model = keras.saving.load_model('model.keras'); photos, labels = np.load('batch.npz').values();"
        "print(int(model.optimizer.iterations), float(model.loss(labels, model(photos))))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    steps, loss = map(float, done.stdout.split())
    assert (steps, loss) == (STEPS, pytest.approx(float(fitted.loss(labels, fitted(photos))), abs=1e-5))


def test_weights_trained_at_one_size_run_at_another(name, fitted, free):
    photos, _ = walls(fitted)
    np.testing.assert_allclose(free(photos), fitted(photos, training=False), atol=1e-5)
    if name not in FIXED:
        found = free(walls(free, 96, 160)[0]).numpy()
        assert found.shape == (2, 96, 160, free.output_shape[-1])
        assert 0 <= found.min() < 0.5 < found.max() <= 1
        assert found.shape[-1] == 1 or np.allclose(found.sum(-1), 1)


def test_its_bundle_predicts_a_photo_of_any_size(name, free, bundle):
    feeding = read_card(bundle).feeding
    assert (feeding.fixed_size, feeding.size) == ((True, SIZE) if name in FIXED else (False, 96))
    for ours, loaded in zip(free.get_weights(), load_model(bundle).get_weights(), strict=True):
        np.testing.assert_array_equal(ours, loaded)  # Fine-tuning copies weights by their order.
    photos, _ = walls(free)
    detector = Detector(bundle)
    photo = np.broadcast_to(photos[0], (SIZE, SIZE, 3)).astype(np.uint8)
    # In CarefulNet's ONNX, DINOv2's products are at 8 bits, and how they round depends on the CPU.
    bound = 1e-3 if name == "carefulnet" else 1e-4
    np.testing.assert_allclose(detector(photo).probability, free(photos[:1])[0, ..., -1], atol=bound)
    assert detector(np.tile(photo, (2, 2, 1))[:101, :77]).mask.shape == (101, 77)


def test_its_litert_export_agrees(bundle, tmp_path):
    assert export(bundle, "litert", tmp_path / "model.tflite") < 1e-4
