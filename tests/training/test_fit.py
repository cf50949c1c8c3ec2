import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
from dataclasses import replace

import keras
import numpy as np
import pytest
from PIL import Image

import crackkeras
from crackkeras import InputError
from crackkeras.cli import main
from crackkeras.data.dataset import Dataset
from crackkeras.data.rendering.scenes import render_set
from crackkeras.data.sampling.samples import Sampler
from crackkeras.inference.card import read_card, write_card
from crackkeras.models import carefulnet
from crackkeras.training import checkpoint, finishing, loop
from crackkeras.training.losses import CrackLoss
from crackkeras.training.metrics import CrackScore

QUICK = {"crop": 32, "batch_size": 4, "learning_rate": 0.03, "epoch_steps": 20}
USUAL = {"steps": 80, "live_norms": 0.5, "augmentation": {"light": 0}} | QUICK


def tiny():
    keras.utils.set_random_seed(0)
    x = photo = keras.Input((None, None, 3))
    x = keras.layers.Conv2D(6, 5, padding="same", use_bias=False)(keras.layers.Rescaling(1 / 255)(x))
    x = keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(x))
    return keras.Model(photo, keras.layers.Conv2D(1, 3, padding="same", activation="sigmoid")(x))


def history(folder):
    with (folder / "history.csv").open() as file:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:  # Two layers cannot tell a joint from a crack.
        patch.setattr("crackkeras.data.rendering.scenes.add_lookalike", lambda photo, _: photo)
        return render_set(tmp_path_factory.mktemp("photos"), 12, shape=(64, 96))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def train(photos, out, **changes):
    return crackkeras.train(tiny(), photos, out, **USUAL | changes)


@pytest.fixture(scope="module")
def bundle(photos, tmp_path_factory):
    return train(photos, tmp_path_factory.mktemp("run"))


def test_training_learns_and_writes_a_bundle_that_predicts(bundle, photos):
    written = {"model.keras", "model.onnx", "card.json", "saved_model", "curves.png", "checkpoint.npz"}
    assert written <= {file.name for file in bundle.folder.iterdir()}
    epochs = history(bundle.folder)
    assert [epoch["step"] for epoch in epochs] == [20, 40, 60, 80]
    assert epochs[-1]["loss"] < 0.8 * epochs[0]["loss"]
    (scores,) = bundle.card.scores.values()
    assert scores["val"]["f1"] > 0.4
    assert crackkeras.Detector(bundle.folder)(next((photos / "images").iterdir())).mask.any()


def test_another_run_is_never_overwritten(bundle, photos):
    with pytest.raises(InputError, match="holds another run, which differs in its recipe's steps"):
        train(photos, bundle.folder, steps=81)


def test_a_folder_is_refused_while_a_run_writes_to_it(photos, tmp_path):
    def start_another(logs):
        with pytest.raises(InputError, match="being written by another run"):
            train(photos, tmp_path, steps=3, export=False)

    meddler = keras.callbacks.LambdaCallback(on_train_begin=start_another)
    first = train(photos, tmp_path, steps=2, export=False, callbacks=[meddler])
    assert json.loads((tmp_path / "plan.json").read_text())["recipe"]["steps"] == 2
    assert first.card.training["steps"] == 2


def test_a_finished_run_is_left_as_it_is_and_gives_the_model_its_weights(bundle, photos):
    before, model = contents(bundle.folder), tiny()
    assert crackkeras.train(model, photos, bundle.folder, **USUAL).card == bundle.card
    assert contents(bundle.folder) == before
    np.testing.assert_array_equal(
        model.get_weights()[0], crackkeras.load_model(bundle.folder).get_weights()[0]
    )


def test_a_corrected_label_makes_it_another_run(bundle, photos, tmp_path):
    moved = shutil.copytree(photos, tmp_path / photos.name)
    assert train(moved, bundle.folder).card == bundle.card
    mask = next((moved / "masks").iterdir())
    pixels = np.array(Image.open(mask).convert("L"))
    pixels[:2] = 255
    Image.fromarray(pixels).save(mask)
    with pytest.raises(InputError, match="differs in its photos or labels"):
        train(moved, bundle.folder)


@pytest.mark.parametrize("name", ["model.keras", "history.csv", "saved_model/v1/notes.txt", "plan.json"])
def test_a_folder_with_the_users_files_is_refused(name, photos, write_files):
    folder = write_files({name: "mine"})
    with pytest.raises(InputError, match=name.split("/")[0]):
        train(photos, folder)
    assert contents(folder) == {folder / name: b"mine"}


def test_a_bundle_holds_no_path(bundle, photos):
    assert bundle.card.recipe["sets"][0]["name"] == photos.name
    assert not [path for path, data in contents(bundle.folder).items() if bytes(photos.parent) in data]


@pytest.mark.parametrize(
    "given",
    [
        {"model": crackkeras.hairlinenet},
        {"dataset": ["a.jpg"]},
        {"out": 3},
        {"init": 3},
        {"recipe": {"steps": 3}},
        {"loss": 3},
        {"loss": keras.losses.Dice},
        {"optimizer": keras.optimizers.SGD},
        {"optimizer": "fastest"},
        {"callbacks": keras.callbacks.History()},
        {"steps": "many"},
        {"minutes": object()},
    ],
    ids=lambda given: next(iter(given)),
)
def test_a_wrong_type_is_named(given):
    with pytest.raises(InputError, match=next(iter(given))):
        crackkeras.train(**given)


def test_a_better_threshold_is_not_credited_to_training(bundle, photos, tmp_path, capsys):
    start = shutil.copytree(bundle.folder, tmp_path / "start")
    write_card(start, replace(bundle.card, threshold=0.99))
    options = ["--dataset", photos, "--init", start, "--out", tmp_path / "run"]
    with pytest.raises(SystemExit, match="0"):
        main(
            ["train", *map(str, options), "--set=steps=1", "--set=learning_rate=1e-12", "--set=export=false"]
        )
    gain = read_card(tmp_path / "run").scores[photos.name]["test gain"]
    assert gain["f1"] == pytest.approx(0, abs=1e-3)
    assert gain["threshold_before"] == bundle.card.threshold
    assert "too few photos to tell (2 separate ones" in capsys.readouterr().out


def test_mining_returns_to_the_starts_false_alarms(bundle, photos, tmp_path, monkeypatch):
    folder = shutil.copytree(photos, tmp_path / "photos")
    for number in range(2):  # Dark lines that are not labelled.
        picture = np.full((64, 96, 3), 170, np.uint8)
        picture[20 + 20 * number : 23 + 20 * number] = 20
        Image.fromarray(picture).save(folder / "images" / f"joint{number}.png")
        Image.new("L", (96, 64)).save(folder / "masks" / f"joint{number}.png")
    everything = crackkeras.load_dataset(folder).train
    joints = [example for example in everything if "joint" in example.name]
    others = [example for example in everything if "joint" not in example.name]
    dataset = Dataset("joints", joints + others[2:], others[:2], ())
    samplers, fit = [], loop.fit
    monkeypatch.setattr(loop, "fit", lambda *given: samplers.append(given[2]) or fit(*given))
    crackkeras.train(None, dataset, tmp_path / "run", init=bundle, mining=4, steps=1, export=False)
    (sampler,) = samplers
    for number, example in enumerate(sampler.examples[:2]):
        assert np.median(example.alarms[:, 1]) == pytest.approx(21 + 20 * number, abs=2)
    assert sampler.shares[:2] == pytest.approx(4 * sampler.shares.min())


def test_a_network_that_grows_from_a_bundle_starts_with_its_answers(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(carefulnet, "_DINO_WIDTH", 64)
    monkeypatch.setattr(carefulnet, "_TAPS", (1,))
    picture, started = np.random.default_rng(0).uniform(0, 255, (1, 32, 32, 3)), []

    def stop(model, *_):
        started.append(model)
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "fit", stop)
    with pytest.raises(KeyboardInterrupt):
        crackkeras.train(
            "carefulnet", photos, tmp_path, init="hairlinenet", crop=32, options={"weights": None}
        )
    assert started[0].name == "carefulnet"
    np.testing.assert_allclose(started[0](picture), crackkeras.load_model()(picture), rtol=1e-4)
    with pytest.raises(InputError, match="is a hairlinenet"):
        crackkeras.train("unet", photos, tmp_path, init="hairlinenet")


def test_small_crops_are_half_as_wide_and_four_times_as_many(photos, tmp_path, monkeypatch):
    shapes, batch = {}, Sampler.batch

    def watched(self, step):
        made = batch(self, step)
        if self.count is None:
            shapes[int(step)] = made[0].shape[:2]
        return made

    monkeypatch.setattr(Sampler, "batch", watched)
    train(photos, tmp_path, crop=64, steps=8, epoch_steps=2, small_crops=0.75, live_norms=0.25, export=False)
    assert [shapes[step] for step in range(8)] == [(16, 32)] * 6 + [(4, 64)] * 2
    assert [epoch["step"] for epoch in history(tmp_path)] == [2, 4, 6, 8]


@pytest.mark.parametrize("step", [20, 60], ids=["live norms", "folded norms"])
def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(
    step, bundle, photos, tmp_path, monkeypatch, capsys
):
    def save_and_die(self, batch, logs=None):
        if self.state.step == step:
            self.save()
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint.Checkpoint, "on_train_batch_begin", save_and_die)
        train(photos, tmp_path, export=False)
    train(photos, tmp_path, export=False)
    assert f"Going on from step {step}" in capsys.readouterr().err
    for ours, unbroken in zip(
        *(crackkeras.load_model(f).get_weights() for f in (tmp_path, bundle.folder)), strict=True
    ):
        np.testing.assert_allclose(ours, unbroken, atol=1e-4)


def test_fine_tuning_fits_its_minutes_and_scores_before_and_after(bundle, photos, tmp_path, capsys):
    options = ["--dataset", photos, "--init", bundle.folder, "--out", tmp_path, "--minutes", 0.03, "--json"]
    with pytest.raises(SystemExit) as stop:
        main(["train", *map(str, options), "--set", "keep=last"])
    (scores,) = json.loads(capsys.readouterr().out).values()
    assert stop.value.code == 0
    assert scores["test before"] == next(iter(bundle.card.scores.values()))["test"]
    assert scores["test gain"]["f1"] == pytest.approx(scores["test"]["f1"] - scores["test before"]["f1"])
    tuned, start = (crackkeras.load_model(folder).get_weights()[0] for folder in (tmp_path, bundle.folder))
    assert (tuned != start).any()
    assert history(tmp_path)[-1]["seconds"] >= 1.8


@pytest.mark.parametrize(("line", "crop"), [("", 32), ("crop = 64", 64)])
def test_fine_tuning_keeps_the_bundles_crop_unless_the_recipe_names_one(line, crop, bundle, photos, tmp_path):
    (recipe := tmp_path / "mine.toml").write_text(f'base = "fine-tune"\nsteps = 1\n{line}')
    tuned = crackkeras.train(
        dataset=photos, out=tmp_path / "run", init=bundle.folder, recipe=recipe, export=False
    )
    assert tuned.card.recipe["crop"] == crop


def test_a_plateau_halves_the_rate_and_then_stops(photos, tmp_path):
    frozen = tiny()
    frozen.layers[3].trainable = False
    changes = {
        "schedule": "plateau",
        "learning_rate": 1e-12,
        "patience": 4,
        "epoch_steps": 2,
        "monitor": "loss",
    }
    crackkeras.train(frozen, photos, tmp_path, export=False, **QUICK | changes)
    assert [epoch["learning_rate"] * 1e12 for epoch in history(tmp_path)] == pytest.approx(
        [1, 1, 0.5, 0.25, 0.125]
    )


def test_plain_keras_fits_with_our_data_loss_and_metrics_and_reloads(photos, tmp_path):
    model = tiny()
    model.compile(keras.optimizers.Adam(0.03), CrackLoss(), metrics=[CrackScore("f1"), CrackScore("miou")])
    batches = crackkeras.load_dataset(photos).train.to_tf(size=32, batch_size=4, augment=False)
    logs = model.fit(batches, epochs=8, shuffle=False, verbose=0).history
    assert logs["loss"][-1] < logs["loss"][0]
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").loss.dice == 0.1


@pytest.mark.slow
def test_the_script_trains_depthcracknet_mirrored_over_two_devices(photos, tmp_path):
    program = """
        import runpy, sys
        import tensorflow as tf
        tf.config.set_logical_device_configuration(
            tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
        )
        from crackkeras.training import loop
        loop.gpus, fit = lambda: ["/cpu:0", "/cpu:1"], loop.fit
        loop.fit = lambda net, *rest: print(len(net.weights[0].value.values), "copies") or fit(net, *rest)
        runpy.run_path("scripts/train.py", run_name="__main__")
    """
    changes = [
        f"--set={change}" for change in ("steps=2", "live_norms=0.5", "batch_size=4", "feeding.size=32")
    ]
    command = [
        sys.executable,
        "-c",
        textwrap.dedent(program),
        "--dataset",
        photos,
        "--out",
        tmp_path,
        *changes,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("2 copies")
    assert json.loads((tmp_path / "card.json").read_text())["architecture"] == "depthcracknet"


def test_on_jax_each_epoch_has_new_samples_and_exports_are_left_for_later(photos, tmp_path):
    pytest.importorskip("jax", reason="needs JAX: `uv run --with jax pytest`")
    program = """
        import sys
        sys.modules["tensorflow"] = None
        import crackkeras, keras
        from crackkeras.data.sampling.samples import Sampler
        seen, batch = set(), Sampler.batch
        Sampler.batch = lambda self, step: (self.count or seen.add(step), batch(self, step))[1]
        photo = keras.Input((None, None, 3))
        model = keras.Model(photo, keras.layers.Conv2D(1, 1, activation="sigmoid")(photo / 255))
        crackkeras.train(model, *sys.argv[1:], crop=32, batch_size=2, steps=9, epoch_steps=3)
        assert seen >= set(range(9)), seen
    """
    command = [sys.executable, "-c", textwrap.dedent(program), photos, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"KERAS_BACKEND": "jax"})
    assert done.returncode == 0, done.stderr
    assert list(json.loads((tmp_path / "card.json").read_text())["checksums"]) == ["model.keras"]


def test_without_tensorflow_the_advised_export_works(photos, tmp_path, monkeypatch, capsys):
    unexported = train(photos, tmp_path / "my run", steps=1, export=False)
    with monkeypatch.context() as patch:
        patch.setattr(keras.backend, "backend", lambda: "jax")
        finishing.finish(unexported, [], None, None, True)
    with pytest.raises(SystemExit, match="0"):
        main(shlex.split(capsys.readouterr().err.partition("run: crackkeras ")[2]))
    assert crackkeras.Detector(unexported.folder)(next((photos / "images").iterdir())).mask.shape == (64, 96)
