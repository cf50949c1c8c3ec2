"""`labelled/` holds the splits.json and scores.json that release 0.1.0 wrote for the files made here."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import crackkeras
from crackkeras.cli.score_tables import show_scores

STORED = Path(__file__).with_name("labelled")


def files():
    rows, made = np.arange(48)[:, None] + np.zeros(64), {}
    for n in range(8):
        made[f"walls/images/IMG_{n // 2}-{n % 2}.png"] = np.uint8(rows + 20 * n)[..., None].repeat(3, 2)
        made[f"walls/masks/IMG_{n // 2}-{n % 2}.png"] = abs(rows - 20) < n
        made[f"found/IMG_{n // 2}-{n % 2}.png"] = np.uint8(255 / (1 + (abs(rows - 22) / 4) ** 2))
    return made


@pytest.fixture
def walls(write_files):
    return shutil.copytree(STORED, write_files(files()) / "walls", dirs_exist_ok=True)


def test_a_recorded_split_still_holds(walls):
    dataset, stored = crackkeras.load_dataset(walls), json.loads((STORED / "splits.json").read_bytes())
    assert dataset.val and dataset.test
    assert stored["photos"] == {
        f"images/{example.photo.name}": {"split": split, "group": example.group}
        for split in ("train", "val", "test")
        for example in getattr(dataset, split)
    }


def test_stored_scores_are_shown_and_are_what_is_measured_today(walls, capsys):
    stored = json.loads((STORED / "scores.json").read_bytes())
    today = crackkeras.evaluate(walls.parent / "found", walls, split="all").to_json()
    assert today.pop("average_precision") == pytest.approx(stored["average_precision"])
    assert stored.items() >= today.items() and stored.keys() - today.keys() == {"average_precision"}
    show_scores(stored, ["found"])
    assert f"{100 * stored['f1']:.2f}" in capsys.readouterr().out
