from pathlib import Path

import pytest
from PIL import Image

import crackkeras
from crackkeras import InputError
from crackkeras.training.callbacks import rate_factor
from crackkeras.training.recipe import load_recipe
from crackkeras.training.sets import open_parts

SHIPPED = sorted(file.stem for file in Path(crackkeras.__file__).parent.glob("training/recipes/*.toml"))


@pytest.mark.parametrize("name", SHIPPED)
def test_a_card_holds_all_of_a_recipe(name):
    stored = load_recipe(name).to_json()
    assert load_recipe("depthcracknet", stored).to_json() == stored


def test_a_file_builds_on_a_shipped_recipe_table_by_table(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "unet"\naugmentation = { grey = 1 }', encoding="utf-8-sig")
    recipe = load_recipe(tmp_path / "mine.toml", {"steps": 7})
    assert (recipe.network, recipe.steps, recipe.augmentation.grey) == ("unet", 7, 1)
    assert recipe.augmentation.flips


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"stepz": 1}, "stepz"),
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
    parts = open_parts(load_recipe("hairlinenet", {"sets": sets}), tmp_path, None)
    assert [[example.name for example in part.dataset.train] for part in parts] == [[safe], [safe]]


def test_the_papers_split_has_the_papers_counts(real_data):
    recipe = load_recipe("depthcracknet", {"sets": [{"name": "deepcrack"}], "split": "paper"})
    (part,) = open_parts(recipe, real_data, None)
    assert part.describe()["photos"] == {"train": 429, "val": 54, "test": 54}
    assert len({e.photo for e in part.dataset.train + part.dataset.val + part.dataset.test}) == 537
