import json
import os
from dataclasses import replace

import numpy as np
import pytest

from crackkeras.errors import InputError
from crackkeras.inference import bundle as bundles
from crackkeras.inference.bundle import open_bundle
from crackkeras.inference.card import read_card, write_card
from crackkeras.inference.engine import Engine, choose_providers


def edit_card(folder, **changes):
    (folder / "card.json").write_text(json.dumps(json.loads((folder / "card.json").read_text()) | changes))


def test_a_card_survives_writing_and_later_fields(make_bundle, tmp_path):
    card = write_card(make_bundle(tmp_path), replace(read_card(tmp_path), threshold=0.3, terms="für alle"))
    edit_card(tmp_path, added_later=True)
    assert read_card(tmp_path) == card
    assert list(card.checksums) == ["model.onnx"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2}, r"card\.json: its format is 2"),
        ({"checksums": {"model.onnx": "0"}}, r"model\.onnx does not match its checksum"),
        ({"checksums": {}}, r"model\.onnx does not match its checksum"),
        ({"checksums": None}, r"card\.json is not a model card"),
        ({"threshold": 50}, "threshold is 50"),
        ({"feeding": {"size": 500}}, "tile size is 500"),
        ({"feeding": {"size": 2**20}}, "tile size"),
        ({"feeding": {"mode": "whole"}}, "feeding.mode is 'whole'; choose from resize, search, tiles"),
        ({"threshold": "high"}, "threshold: Expected `float`"),
        ({"feeding": []}, r"card\.json is not a model card"),
    ],
)
def test_a_bad_bundle_is_refused_by_name(make_bundle, tmp_path, changes, cause):
    edit_card(make_bundle(tmp_path), **changes)
    with pytest.raises(InputError, match=cause):
        Engine(open_bundle(tmp_path))


def test_a_bundle_is_found_by_name_folder_or_file(dark_bundle, monkeypatch):
    monkeypatch.setattr(bundles, "SHIPPED", dark_bundle.parent)
    ways = ("darkness", str(dark_bundle), dark_bundle / "model.onnx")
    assert {open_bundle(way).folder for way in ways} == {dark_bundle.resolve()}
    with pytest.raises(InputError, match=r"darknes is not a model.*\(darkness\)"):
        open_bundle("darknes")


def test_a_bundle_not_yet_exported_says_how(make_bundle, tmp_path):
    (make_bundle(tmp_path) / "model.onnx").rename(tmp_path / "model.keras")
    with pytest.raises(InputError, match="crackkeras export"):
        Engine(open_bundle(tmp_path))


def test_a_diverged_network_does_not_pass_for_a_sound_wall(make_bundle, tmp_path):
    engine = Engine(open_bundle(make_bundle(tmp_path, level=np.nan)))
    with pytest.raises(InputError, match="NaN"):
        engine(np.zeros((1, 32, 32, 3), np.uint8))


def test_a_gpu_goes_first_and_nothing_leaves_the_machine():
    cpu, cuda = "CPUExecutionProvider", "CUDAExecutionProvider"
    assert choose_providers(["TensorrtExecutionProvider", cuda, cpu]) == [cuda, cpu]
    assert choose_providers(["AzureExecutionProvider", cpu]) == [cpu]
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_giving_memory_back_changes_no_answer(dark_bundle, draw_wall):
    engine, photos = Engine(open_bundle(dark_bundle)), draw_wall()[None]
    before = engine(photos)
    kept = before.copy()
    engine.give_back_memory()
    assert (engine(photos) == kept).all() and (before == kept).all()
