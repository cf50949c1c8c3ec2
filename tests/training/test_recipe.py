from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import crackkeras
from crackkeras import InputError, load_dataset
from crackkeras.cli.train import _parse
from crackkeras.data.dataset import Dataset, Example
from crackkeras.training.callbacks import rate_factor
from crackkeras.training.recipe import first_recipes, load_recipe
from crackkeras.training.sets import open_portions

SHIPPED = sorted(file.stem for file in Path(crackkeras.__file__).parent.glob("training/recipes/*.toml"))


@pytest.mark.parametrize("name", SHIPPED)
def test_a_card_holds_all_of_a_recipe(name):
    stored = load_recipe(name).to_json()
    assert load_recipe("depthcracknet", {"loss": None}, stored).to_json() == stored


def test_a_file_builds_on_a_shipped_recipe_table_by_table(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "unet"\naugmentation = { grey = 1 }', encoding="utf-8-sig")
    recipe = load_recipe(tmp_path / "mine.toml", {"steps": 7})
    assert (recipe.network, recipe.steps, recipe.augmentation.grey) == ("unet", 7, 1)
    assert recipe.augmentation.flips


def test_a_recipe_unsets_its_bases_fields(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "depthcracknet"\nunset = ["threshold", "augmentation.light"]')
    recipe = load_recipe(tmp_path / "mine.toml", _parse(["patience=none"]))
    assert (recipe.threshold, recipe.patience, recipe.augmentation.light) == (None, None, 0)
    assert recipe.augmentation.flips


@pytest.mark.parametrize("name", ["depthcracknet-cpu", "depthcracknet-both", "swin_denseaspp-cpu"])
def test_the_recipes_of_the_published_figures_are_as_they_were(name):
    assert load_recipe(name) == load_recipe(name, shelf=first_recipes())


def test_a_card_names_files_and_folders_without_their_paths(tmp_path):
    changes = {"options": {"weights": tmp_path / "w.safetensors"}, "sets": [{"name": tmp_path / "walls"}]}
    stored = load_recipe("unet", changes, {"steps": np.int64(3)}).to_json()
    assert (stored["options"], stored["sets"][0]["name"]) == ({"weights": "w.safetensors"}, "walls")


def test_the_plain_recipe_draws_nothing():
    how = load_recipe("plain").augmentation
    assert not any(
        (how.lookalikes, how.rulers, how.rendered_cracks, how.smooth_cracks, how.gaps, how.lifted_cracks)
    )


def test_folds_test_each_photo_once_and_keep_its_crops_together(write_files, textured):
    folder = write_files({f"{number}.png": textured(number) for number in range(16)})
    crops = [Example(str(n), folder / f"{n}.png", None, f"photo{n // 2}") for n in range(16)]
    dataset, tested = Dataset("walls", crops[:9], crops[9:11], crops[11:]), []
    for fold in (1, 2, 3):
        changes = {"sets": [{"name": "walls"}], "split": "folds", "folds": 3, "fold": fold, "seed": fold}
        ((_, dealt, _),) = open_portions(load_recipe("plain", changes), given=dataset)
        groups = [{example.group for example in split} for split in (dealt.train, dealt.val, dealt.test)]
        assert all(groups) and sum(map(len, groups)) == 8
        tested += [example.name for example in dealt.test]
    assert sorted(tested) == sorted(example.name for example in crops)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"stepz": 1}, "no field stepz; choose from .* steps,"),
        ({"augmentation": {"flip": True}}, "augmentation.flip; choose from flips"),
        ({"sets": [{"name": "cfd", "labels": "wide"}]}, r"sets\[0\].labels is 'wide'; choose from exact"),
        ({"loss": {"focal": 1}}, "loss.focal; choose from alarm"),
        ({"batch_size": 2.5}, "batch_size: Expected `int`"),
        ({"unset": ["treshold"]}, "unset names treshold"),
        ({"split": "folds", "fold": 6}, "fold is 6"),
        ({"fold": 2}, "--split folds"),
        ({"minutes": 0}, "minutes"),
        ({"schedule": "fast"}, "cosine"),
        ({"crop": 50}, "32"),
        ({"crop": 224, "small_crops": 0.5}, "64"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(change, named):
    with pytest.raises(InputError, match=named):
        load_recipe("hairlinenet", change)


def test_schedules_warm_up_and_end_at_zero():
    for schedule, quarter in (("cosine", 0.854), ("linear", 0.75)):
        recipe = load_recipe("hairlinenet", {"schedule": schedule, "warmup": 0.2})
        factors = [rate_factor(recipe, spent) for spent in (0.1, 0.2, 0.4, 1)]
        assert factors == pytest.approx([0.5, 1, quarter, 0], abs=1e-3)


def test_a_mix_trains_on_no_scene_that_any_of_its_sets_holds_out(tmp_path):
    safe, val, repeated = "20160222_081011_1_1", "20160222_080850_1_1", "20160328_151013_1_1"
    of_test_photo, test = "20160328_154454_361_1", "20160328_154454_1_361"
    for name, crops in {
        "crack500": (safe, val, test),
        "crack500-native": (safe, repeated, of_test_photo),
    }.items():
        (tmp_path / name).mkdir()
        for file in (f"{crop}.{suffix}" for crop in crops for suffix in ("jpg", "png")):
            Image.new("L", (8, 8)).save(tmp_path / name / file)
    sets = [{"name": "crack500"}, {"name": "crack500-native", "scored": False}]
    parts = open_portions(
        load_recipe("hairlinenet", {"sets": sets}), partial(load_dataset, data_dir=tmp_path)
    )
    assert [[example.name for example in part.dataset.train] for part in parts] == [[safe], [safe]]


def test_the_papers_split_has_the_papers_counts(real_data):
    recipe = load_recipe("depthcracknet", {"sets": [{"name": "deepcrack"}], "split": "paper"})
    (part,) = open_portions(recipe, partial(load_dataset, data_dir=real_data))
    assert part.describe()["photos"] == {"train": 429, "val": 54, "test": 54}
    assert len({e.photo for e in part.dataset.train + part.dataset.val + part.dataset.test}) == 537


def test_in_a_mix_only_the_scored_sets_get_their_papers_split(real_data):
    sets = [{"name": "deepcrack"}, {"name": "cfd", "scored": False}]
    load = partial(load_dataset, data_dir=real_data)
    dealt, added = open_portions(load_recipe("hairlinenet", {"sets": sets, "split": "paper"}), load)
    assert dealt.describe()["photos"] == {"train": 429, "val": 54, "test": 54}
    assert {e.name for e in added.dataset.train} <= {e.name for e in load("cfd").train}
