"""A bundle and a killed training run, as release 0.1.0 wrote them for the call in `train` below."""

import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

import crackkeras

NOTHING_DRAWN = dict.fromkeys(("lookalikes", "rendered_cracks", "smooth_cracks", "camera", "light"), 0)
CHANGES = {"steps": 40, "epoch_steps": 10, "crop": 32, "batch_size": 2, "learning_rate": 0.2}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("training"), tmp_path / "home"))


def train(out, width=2, **changes):
    keras.utils.set_random_seed(0)
    photo = keras.Input((None, None, 3))
    x = keras.layers.Conv2D(width, 3, padding="same")(keras.layers.Rescaling(1 / 255)(photo))
    model = keras.Model(photo, keras.layers.Conv2D(1, 1, activation="sigmoid")(x))
    return crackkeras.train(model, "photos", out, augmentation=NOTHING_DRAWN, **CHANGES | changes)


def test_its_bundle_opens_predicts_and_is_still_that_calls_result():
    (example,) = crackkeras.load_dataset("photos").test
    photo = keras.utils.img_to_array(keras.utils.load_img(example.photo))
    found = crackkeras.load_model("finished")(photo[None])[0, ..., 0]
    np.testing.assert_array_equal(found > 0.5, example.read_label() == 1)
    tiled = crackkeras.Detector("finished")(example.photo).probability
    np.testing.assert_allclose(
        tiled[:, :-1], found[:, :-1], atol=1e-4
    )  # A tile goes on past the last column.
    assert train("finished").card.scores["photos"]["test"]["f1"] == 1


def test_its_killed_run_goes_on_by_its_own_recipe_to_the_same_weights(capsys):
    train("killed", export=False)
    assert "Going on from step 20" in capsys.readouterr().err
    weights = (crackkeras.load_model(folder).get_weights() for folder in ("killed", "finished"))
    for resumed, unbroken in zip(*weights, strict=True):
        np.testing.assert_allclose(resumed, unbroken, atol=1e-3)


@pytest.mark.parametrize(
    ("change", "named"),
    [({"steps": 41}, "steps"), ({"width": 3}, "network"), ({"optimizer": "sgd"}, "recipe")],
)
def test_another_call_is_refused_its_folder(change, named):
    with pytest.raises(crackkeras.InputError, match=f"holds another run.*{named}"):
        train("killed", **change)
