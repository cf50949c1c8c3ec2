"""Models, losses, optimisers and callbacks of the caller's own."""

import csv

import keras
import numpy as np
import pytest
from keras import layers, ops

import crackkeras
from crackkeras import InputError
from crackkeras.data.rendering.scenes import render_set
from crackkeras.training import loop
from crackkeras.training.supervision import _LossWithoutVoid

BRIEF = {"steps": 4, "epoch_steps": 2, "batch_size": 3, "crop": 32, "keep": "last", "export": False}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return crackkeras.load_dataset(render_set(tmp_path_factory.mktemp("photos"), 6, shape=(64, 64)))


@pytest.fixture
def train(dataset, tmp_path):
    return lambda model, **changes: crackkeras.train(model, dataset, tmp_path / "run", **BRIEF | changes)


def network(width=2, middle=lambda x: x, seed=0, extra=False):
    keras.utils.set_random_seed(seed)
    photo = keras.Input((None, None, 3))
    x = middle(layers.Conv2D(width, 3, padding="same")(layers.Rescaling(1 / 255)(photo)))
    crack = layers.Conv2D(1, 1, activation="sigmoid", name="crack")(x)
    if not extra:
        return keras.Model(photo, crack)
    # Not 1x1: with a stride and few channels, oneDNN's gradient of that writes past its memory.
    return keras.Model(photo, [layers.Conv2D(1, 4, 4, activation="sigmoid", name="coarse")(x), crack])


class Squashing(layers.Layer):
    def call(self, x):
        return ops.tanh(x)


class Subclassed(keras.Model):
    """It gives its side output only in training."""

    def __init__(self, activation=ops.relu):
        super().__init__()
        self.activation, self.body = activation, layers.Conv2D(2, 3, padding="same")
        self.head, self.side = (layers.Conv2D(1, side, side, activation="sigmoid") for side in (1, 2))

    def call(self, photo, training=False):
        x = self.activation(self.body(photo / 255.0 - 0.5))
        return [self.head(x), self.side(x)] if training else self.head(x)


def history(bundle):
    with (bundle.folder / "history.csv").open() as file:
        return list(csv.DictReader(file))


def assert_it_predicts_as(model, bundle):
    photo = np.random.default_rng(0).integers(0, 256, (32, 64, 3), np.uint8)
    expected = keras.tree.flatten(model(photo[None].astype("float32")))[-1][0, ..., 0]
    np.testing.assert_allclose(crackkeras.Detector(bundle.folder)(photo).probability, expected, atol=1e-4)


def test_no_other_model_or_object_inherits_a_folder(train):
    first = train(model := network(), loss=keras.losses.Tversky(0.3, 0.7))
    others = {
        "network": (network(width=3), {}),
        "network;": (network(middle=layers.Dropout(0.5)), {}),
        "starting weights": (network(seed=1), {}),
        "loss": (network(), {"loss": keras.losses.Tversky(0.5, 0.5)}),
        "callbacks": (network(), {"callbacks": [keras.callbacks.EarlyStopping()]}),
    }
    for named, (other, changes) in others.items():
        with pytest.raises(InputError, match=f"differs in its {named}"):
            train(other, **{"loss": keras.losses.Tversky(0.3, 0.7)} | changes)
    for same in (model, network()):  # As training left it, and as it was first built.
        assert train(same, loss=keras.losses.Tversky(0.3, 0.7)).card == first.card
    assert not model.compiled


def test_keras_objects_take_the_recipes_place(train, tmp_path):
    model = network()
    before = model.get_weights()
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch: 0.5 / (epoch + 1)),
        keras.callbacks.TensorBoard(tmp_path / "logs"),
        keras.callbacks.ModelCheckpoint(tmp_path / "latest.keras"),
    ]
    bundle = train(model, loss=lambda y, p: 0 * p + 7, optimizer="sgd", callbacks=callbacks)
    assert [(float(e["loss"]), float(e["learning_rate"])) for e in history(bundle)] == [(7, 0.5), (7, 0.25)]
    np.testing.assert_array_equal(model.get_weights()[0], before[0])
    assert list((tmp_path / "logs" / "validation").glob("events.*"))
    assert keras.saving.load_model(tmp_path / "latest.keras", compile=False).count_params() == 59
    assert bundle.card.training["optimizer"] == "SGD"


def test_a_compiled_model_trains_with_what_it_has_and_keeps_it(train):
    model, loss = network(), keras.losses.BinaryFocalCrossentropy()
    optimizer = keras.optimizers.SGD(keras.optimizers.schedules.ExponentialDecay(0.4, 2, 0.5))
    model.compile(optimizer, loss, metrics=[keras.metrics.TrueNegatives(1.0, name="sound"), "accuracy"])
    epochs = history(train(model))
    assert (model.optimizer, model.loss, int(optimizer.iterations)) == (optimizer, loss, 4)
    assert [float(epoch["learning_rate"]) for epoch in epochs] == pytest.approx([0.2, 0.1])
    assert 0 < float(epochs[0]["val_sound"]) <= 32 * 32 * 32  # A 33rd crop fills the last batch, and is void.
    assert 0 <= float(epochs[0]["val_accuracy"]) <= 1


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(
    "loss", ["binary_crossentropy", "categorical_crossentropy", keras.losses.SparseCategoricalCrossentropy()]
)
def test_a_keras_loss_sees_the_crack_and_no_void(loss, channels):
    labels = np.reshape([1, 0, 255, 255], (1, 2, 2, 1))
    crack = np.reshape([0.8, 0.4, 0.9, 0.1], (1, 2, 2, 1))
    found = np.concatenate([1 - crack, crack], -1)[..., -channels:]
    assert float(_LossWithoutVoid(loss)(labels, found)) == pytest.approx(-np.log(0.8 * 0.6) / 4, abs=1e-5)


def test_extra_outputs_are_supervised_and_an_unregistered_layer_predicts(train, capsys):
    model = network(middle=Squashing(), extra=True)
    before = model.get_layer("coarse").get_weights()[0]
    bundle = train(model, export=True, live_norms=0.5)
    said = capsys.readouterr().err.partition("epoch 1")[0]
    assert "the bundle keeps crack" in said and "Python code of its own" in said
    assert (model.get_layer("coarse").get_weights()[0] != before).all()
    assert_it_predicts_as(model, bundle)
    with pytest.raises(InputError, match=r"Squashing.*custom_objects"):
        crackkeras.load_model(bundle.folder)
    assert crackkeras.load_model(bundle.folder, custom_objects={"Squashing": Squashing}).count_params() == 59


def test_a_subclass_trains_predicts_and_is_known_by_its_code(train):
    keras.utils.set_random_seed(0)
    bundle = train(model := Subclassed(), export=True)
    assert model.side.bias.numpy() != 0
    assert_it_predicts_as(model, bundle)
    keras.utils.set_random_seed(0)
    with pytest.raises(InputError, match="network's answers"):
        train(Subclassed(ops.cos))


def test_a_subclass_keeps_its_own_step(train):
    class Penalised(keras.Model):
        def __init__(self):
            super().__init__()
            self.inner = network()

        def call(self, photo):
            return self.inner(photo * 0.5)

        def compute_loss(self, *given, **named):
            return super().compute_loss(*given, **named) + 100

    assert float(history(train(Penalised()))[0]["loss"]) > 100


def through_numpy(x):
    import tensorflow as tf

    return tf.ensure_shape(tf.numpy_function(np.tanh, [x], tf.float32), x.shape)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda: network(middle=layers.Lambda(through_numpy)), "cannot be exported as onnx.*export=False"),
        (lambda: network(middle=layers.MaxPooling2D()), "a map of the photo's size"),
        (
            lambda: keras.Sequential([keras.Input((None, None, 3)), layers.Conv2D(1, 1)]),
            "end it in a sigmoid",
        ),
    ],
)
def test_what_cannot_work_is_said_before_the_first_step(model, cause, train, monkeypatch):
    monkeypatch.delattr(loop, "fit")
    with pytest.raises(InputError, match=cause):
        train(model(), export=True)
