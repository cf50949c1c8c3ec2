"""No work is lost, nothing stale is used, and no path leaks."""

import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

import crackkeras
from crackkeras import InputError, evaluate, load_dataset
from crackkeras.cli import main


@pytest.fixture
def run(dark_bundle, capsys):
    def run(line):
        model = ["--model", str(dark_bundle)] * line.startswith("predict")
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *model])
        return stop.value.code, capsys.readouterr().err

    return run


@pytest.fixture(autouse=True)
def site(tmp_path, write_files, draw_wall, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files({"north/a.png": draw_wall(top=10), "north/b.png": draw_wall(top=20)}, "photos")


def records(out):
    return {record.image: record for record in crackkeras.open_survey(out).records()}


def kept():
    return [path.read_bytes() for path in sorted(Path("out/details/edited").rglob("*.*"))]


def test_a_new_date_redoes_nothing_and_a_new_photo_keeps_the_edited_mask(run, draw_wall):
    run("predict photos --out out")
    Image.new("L", (128, 96)).save(mask := Path("out/masks/north/a.png"))
    edited = mask.read_bytes()
    os.utime("photos/north/a.png", (1e9, 1e9))
    said = run("predict photos --out out")[1]
    assert "0 done, 2 done before" in said and "Masks edited" in said and mask.read_bytes() == edited
    for name in "ab":
        Image.fromarray(draw_wall(top=ord(name) - 50)).save(f"photos/north/{name}.png")
    assert "masks/north/a.png was edited" in run("predict photos --out out")[1] and kept() == [edited]


def test_a_change_outside_the_sampled_middle_is_seen(run, draw_wall):
    for top in (5, 9):
        Image.fromarray(draw_wall(600, 300, top)).save("big.bmp")
        assert run("predict big.bmp --out out --masks-only")[1].startswith("1 done")


def test_an_edited_table_and_a_stranger_s_mask_are_kept(run, draw_wall):
    run("predict photos --out out")
    Path("out/cracks.csv").write_text("my notes")
    Path("out/masks/c.png").write_text("my mask")
    Image.fromarray(draw_wall()).save("photos/c.png")
    run("predict photos --out out")
    run("report out")
    assert kept() == [b"my notes", b"my mask"] and records("out")["c.png"].crack_px > 0


@pytest.mark.parametrize(
    "line",
    [
        "predict out/masks/north/a.png --out out",
        "predict photos --scales out/images.csv --out out",
        "measure out/masks --out out",
        "measure photos --out photos",
    ],
)
def test_no_run_replaces_its_own_input(run, line):
    run("predict photos --out out --mm-per-px 1")
    status, said = run(line)
    assert status == 2 and ("is an input" in said or "holds what is to be measured" in said)


def test_labels_outrank_a_run_that_was_written_among_them(run):
    run("predict photos --out draft")
    run("data convert draft fix --to labelme")
    assert run("predict fix --out fix")[0] == 0
    label = Path("fix/north/a.json")
    label.write_text(json.dumps(json.loads(label.read_text()) | {"shapes": []}))
    assert run("measure fix --out final")[0] == 0
    assert [len(record.cracks) for record in records("final").values()] == [0, 1]
    assert run("data convert fix set")[0] == 0
    assert [example.read_label().any() for example in load_dataset("set").train] == [False, True]


def test_a_run_inside_a_labelled_folder_adds_no_labels(run):
    run("predict photos --out draft")
    run("data convert draft set")
    photos = [example.photo for example in load_dataset("set").train]
    assert run("predict set/images --out set/results")[0] == 0
    assert [example.photo for example in load_dataset("set").train] == photos
    shutil.rmtree("set/images")
    scores = evaluate("set/results", "set")
    assert len(scores.images) == len(photos) == 2 and scores.counts.iou == 1


def test_a_run_beside_its_photos_is_not_a_labelled_folder(run):
    run("predict photos --out photos/draft")
    with pytest.raises(InputError, match="a run's masks do not count"):
        load_dataset("photos")


@pytest.mark.parametrize(
    ("old", "new", "folder"), [("photos", "site", "north"), ("photos/north", "photos/south", "south")]
)
def test_a_photo_changed_in_a_renamed_folder_counts_once(run, draw_wall, old, new, folder):
    run("predict photos --out out")
    Path(old).rename(new)
    Image.fromarray(draw_wall(top=70)).save(next(Path(new).rglob("a.png")))
    run(f"predict {new.partition('/')[0]} --out out")
    assert list(records("out")) == [f"{folder}/a.png", f"{folder}/b.png"]
    assert run("measure out --out again")[0] == 0


@pytest.mark.parametrize(
    "line", ["measure out --out new", "measure out/masks --photos photos --out new", "data convert out new"]
)
def test_a_mask_is_not_used_on_a_new_photo_but_is_on_one_saved_again(run, draw_wall, line):
    run("predict photos --out out")
    Image.fromarray(draw_wall(top=60)).save("photos/north/a.png")
    Image.fromarray(draw_wall(top=20)).save("photos/north/b.png", compress_level=0)
    status, said = run(line)
    assert status == 1 and "a.png is not the photo" in said and "b.png is not" not in said


def test_the_folder_holds_no_full_path_and_moves_with_its_photos(run, tmp_path, monkeypatch):
    Path("photos/north/torn.jpg").write_text("not a picture")
    Path("photos").rename("client-x")
    run("predict client-x --out out")
    run("measure out --out again")
    for path in (path for out in ("out", "again") for path in Path(out).rglob("*") if path.is_file()):
        assert tmp_path.name.encode() not in path.read_bytes(), path
        assert path.name == "results.jsonl" or b"client-x" not in path.read_bytes(), path
    assert records("again")["north/torn.jpg"].error.startswith("north/torn.jpg is not a picture")
    Path("away").mkdir()
    for name in ("client-x", "out"):
        shutil.move(name, "away")
    assert "2 done, 1 failed" in run("measure away/out --out there")[1]
