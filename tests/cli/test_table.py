import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import crackkeras
from crackkeras.cli import main
from crackkeras.evaluation.network_size import network_size
from crackkeras.inference.bundle import open_bundle
from crackkeras.inference.card import read_card, write_card


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return err if stopped.value.code else out

    return call


@pytest.fixture
def trained(write_files, draw_wall, make_bundle, tmp_path):
    """Ten test walls, whose cracks are of levels 10 to 100. A run finds those darker than its `level`."""
    files = {}
    for split, count in (("train", 1), ("val", 1), ("test", 10)):
        for number in range(count):
            wall = draw_wall()
            files[f"{split}/masks/{split}{number}.png"] = crack = wall[..., 0] < 100
            files[f"{split}/images/{split}{number}.png"] = np.where(crack[..., None], 10 + 10 * number, wall)
    write_files(files, "walls")

    def train(name, level, **recipe):
        folder = make_bundle(tmp_path / name, level=level)
        write_card(folder, replace(read_card(folder), recipe={"sets": [{"name": "walls"}], **recipe}))
        return name

    return train


def test_seeds_share_a_row_and_each_row_is_set_against_the_first(run, trained):
    runs = [
        trained("weak_seed0", 15, seed=0),
        trained("weak_seed1", 35, seed=1),
        trained("a&b", 140, steps=2),
    ]
    weak, strong = csv.DictReader(run("table", *runs, "--format", "csv").splitlines())
    each = [crackkeras.evaluate(crackkeras.Detector(name), "walls") for name in runs]
    assert [weak[key] for key in ("model", "set", "runs", "images")] == ["weak", "walls", "2", "10"]
    assert float(weak["f1"]) == pytest.approx((each[0].f1 + each[1].f1) / 2)
    assert float(weak["f1_sd"]) == pytest.approx(abs(each[0].f1 - each[1].f1) / 2**0.5)
    assert [float(strong[key]) for key in ("ods", "ois")] == [each[2][key]["f1"] for key in ("ods", "ois")]
    assert float(strong["f1_difference_low"]) > 0 and float(strong["p_value"]) < 0.05 and not weak["p_value"]
    assert f"| {100 * float(weak['f1']):.1f} ± " in run("table", *runs)
    assert r"{a\&b} & walls & 1 & 10 &" in run("table", *runs, "--format", "latex")


def test_any_tools_scores_are_a_row_too(run, trained):
    run("evaluate", "walls/test/masks", "walls", "--out", "perfect")
    shutil.copytree(Path(__file__).parents[1] / "released/labelled", "released")
    ours, perfect, released = csv.DictReader(
        run("table", trained("ours", 55), "perfect", "released", "--format", "csv").splitlines()
    )
    assert float(perfect["f1_difference"]) == pytest.approx(1 - float(ours["f1"])) and not perfect["ods"]
    assert (released["set"], released["images"]) == ("walls (all)", "8") and 0 < float(released["ods"]) < 1


def test_a_run_is_never_scored_on_a_split_that_cannot_be_dealt_again(run, trained):
    name = trained("folded", 55, split="folds", fold=2)
    assert "does not hold the photos" in run("table", name)
    Path("walls").rename("moved")
    assert "give that folder as --dataset" in run("table", name)


def test_rows_for_each_source(run, dark_bundle, write_files, draw_wall):
    files = {}
    for name, crack in (("CFD_080", 100), ("DeepCrack_1", 0)):
        files |= {f"images/{name}.jpg": draw_wall(), f"masks/{name}.jpg": draw_wall()[..., 0] < crack}
    options = ("--dataset", "merged", "--data-dir", write_files(files), "--by-source", "--format", "csv")
    rows = csv.DictReader(run("table", dark_bundle, *options).splitlines())
    precisions = {row["set"]: round(float(row["precision"]), 1) for row in rows}
    assert precisions == {"merged": 0.5, "merged: cfd": 1, "merged: deepcrack": 0}


def test_weights_and_operations_are_counted(make_bundle, tmp_path):
    folder = make_bundle(tmp_path / "sized")
    shapes = {"kernel": (8, 3, 5, 5), "dense": (8, 4), "mixer": (4, 2)}
    nodes = [
        helper.make_node("Transpose", ["photo"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["planes", "kernel"], ["maps"], strides=[2, 2], pads=[2] * 4),
        helper.make_node("Transpose", ["maps"], ["last"], perm=[0, 2, 3, 1]),
        helper.make_node("MatMul", ["last", "dense"], ["mixed"]),
        helper.make_node("Einsum", ["mixed", "mixer"], ["crack"], equation="...c,cd->...d"),
    ]
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in ("photo", "crack")]
    weights = [numpy_helper.from_array(np.ones(shape, np.float32), name) for name, shape in shapes.items()]
    graph = helper.make_graph(nodes, "sized", *ends, weights)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9),
        folder / "model.onnx",
    )
    write_card(folder, read_card(folder))
    assert network_size(open_bundle(folder)) == (640, 2 * 640 * 128**2)
