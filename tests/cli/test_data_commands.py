import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from crackkeras.cli import main
from crackkeras.data.labels.folders import read_folder
from crackkeras.media.masks import read_mask

BAND = np.broadcast_to((np.arange(48) // 4 == 3)[:, None], (48, 64))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


def names(leak):
    return {split: [Path(photo).stem for photo in photos] for split, photos in leak["photos"].items()}


def test_check_finds_leaks_and_a_fresh_split_has_none(run, write_files, textured):
    photos = {f"train/IMG_{n}-1": textured(n) for n in range(5)}
    photos |= {"test/IMG_0-2": textured(10), "test/pier": textured(1)[::-1], "test/deck": textured(11)}
    masks = {f"masks/{name}.png": BAND & (name != "test/deck") for name in photos}
    folder = write_files(masks | {f"images/{name}.jpg": photo for name, photo in photos.items()})
    status, out, _ = run("data", "check", folder, "--json")
    found = json.loads(out)
    assert status == 1 and found["rules"] == {"white is crack": 7, "no crack": 1}
    assert [(leak["by"], names(leak)) for leak in found["leaks"]] == [
        ("name", {"train": ["IMG_0-1"], "test": ["IMG_0-2"]}),
        ("look", {"train": ["IMG_1-1"], "test": ["pier"]}),
    ]
    assert found["splits"]["train"]["crack_share"] == pytest.approx(4 / 48)
    assert found["splits"]["train"]["label_width_px"] == pytest.approx([4, 4, 4], abs=0.25)
    assert [Path(photo).stem for photo in found["empty_masks"]] == ["deck"]
    assert Image.open("contact-sheet.png").width > 1000

    assert run("data", "split", folder, "--afresh")[0] == 0
    recorded = (folder / "splits.json").read_bytes()
    assert "already split" in run("data", "split", folder, "--seed", 5)[2]
    assert (folder / "splits.json").read_bytes() == recorded
    status, out, _ = run("data", "check", folder)
    assert status == 0 and out.endswith("No problems and no leaks.\n")


def test_check_finds_the_test_photos_of_another_set(run, write_files, textured):
    mine = write_files({f"{n}.jpg": textured(n) for n in range(3)} | {f"{n}.png": BAND for n in range(3)})
    theirs = {"train/x.jpg": textured(0), "test/y.jpg": textured(1)[::-1], "test/2.jpg": textured(9)}
    theirs |= {name.replace(".jpg", ".png"): BAND for name in theirs}
    status, out, _ = run("data", "check", mine, "--against", write_files(theirs, "other"), "--json")
    assert status == 1 and list(map(names, json.loads(out)["leaks"])) == [
        {"train": ["1"], "set other": ["y"]}
    ]


def test_check_lists_every_bad_file(run, write_files, textured):
    files = {f"images/{name}.jpg": textured(0) for name in ("good", "bare", "small", "torn")}
    masks = {"good": BAND, "small": BAND[:40], "torn": b"\x89PNG", "lost": BAND}
    folder = write_files(files | {f"masks/{name}.png": mask for name, mask in masks.items()})
    status, out, _ = run("data", "check", folder, "--sheet", folder / "contact-sheet.png")
    assert status == 1 and "Problems (3)" in out
    assert all(
        words in out for words in ("bare.jpg has no mask", "64x40", "torn.png", "lost.png has no photo")
    )
    assert run("data", "check", folder)[1] == out


def test_predictions_go_to_labelme_and_come_back_corrected(
    run, write_files, draw_wall, dark_bundle, tmp_path
):
    files = {"north/a.png": draw_wall(), "south/a.png": draw_wall(top=20), "torn.jpg": b"half"}
    photos = write_files(files | {"sound.png": np.full((40, 50, 3), 180, np.uint8)})
    run("predict", photos, "--out", "found", "--model", dark_bundle, "--masks-only")
    moved = photos.rename(tmp_path / "moved")
    status, _, err = run("data", "convert", "found", "fix", "--to", "labelme")
    assert status == 2 and "--photos" in err
    status, _, err = run("data", "convert", "found", "fix", "--to", "labelme", "--photos", moved)
    assert status == 1 and "torn.jpg has no mask" in err

    document = json.loads(Path("fix/south/a.json").read_text())
    Path("fix/south/a.json").write_text(json.dumps(document | {"shapes": []}))
    north, sound, south = (example.read_label() for example in read_folder(Path("fix")).train)
    assert north.any() and (north == read_mask(Path("found/masks/north/a.png")).labels).all()
    assert not sound.any() and not south.any()
    assert run("measure", "fix", "--out", "final")[0] == 0
    records = map(json.loads, Path("final/results.jsonl").read_text().splitlines())
    assert {r["image"]: len(r["cracks"]) for r in records} == {
        "north/a.png": 1,
        "sound.png": 0,
        "south/a.png": 0,
    }


def test_no_command_replaces_what_it_did_not_write(run, write_files, textured):
    folder = write_files({f"{n}.jpg": textured(n) for n in range(4)} | {f"{n}.png": BAND for n in range(4)})
    mine = write_files({"curves.png": BAND}, "mine")
    before = {path: path.read_bytes() for path in (*folder.iterdir(), *mine.iterdir())}
    for sheet in (folder / "0.png", mine / "curves.png"):
        assert run("data", "check", folder, "--sheet", sheet)[0] == 2
    for out in (folder / "scores", mine):
        assert run("evaluate", folder, folder, "--out", out)[0] == 2
    assert [run("data", "check", folder, "--sheet", "sheet.png")[0] for _ in range(2)] == [0, 0]
    run("data", "split", folder)
    before[folder / "splits.1.json"] = (folder / "splits.json").read_bytes()
    run("data", "split", folder, "--afresh", "--seed", 3)
    assert {path: path.read_bytes() for path in before} == before


def test_get_draws_the_rendered_set(run, monkeypatch):
    monkeypatch.setattr("crackkeras.data.sets.loading._RENDERED_SPLITS", {"train": range(1)})
    status, out, _ = run("data", "get", "rendered", "--data-dir", "sets")
    assert status == 0 and len(read_folder(Path(out.strip())).train) == 1


def test_convert_writes_images_and_masks(run, write_files, textured):
    folder = write_files({"a.jpg": textured(0), "a.png": BAND * np.uint8(1)})
    assert run("data", "convert", folder, folder / "out")[0] == 2
    assert run("data", "convert", folder, "out")[0] == 0
    assert Path("out/images/a.jpg").read_bytes() == (folder / "a.jpg").read_bytes()
    assert (np.asarray(Image.open("out/masks/a.png")) == 255 * BAND).all()


def test_check_finds_the_leaks_in_deepcrack(run, real_data, tmp_path):
    for stem in ("11289-1", "11158", "11216", "11118", "11129", "11111", "11171"):
        for file in (real_data / "deepcrack").glob(f"*/{stem}.*"):
            (tmp_path / "part" / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, tmp_path / "part" / file.parent.name)
    leaks = json.loads(run("data", "check", "part", "--json")[1])["leaks"]
    assert [(leak["by"], names(leak)) for leak in leaks] == [
        ("name", {"train": ["11289-1"], "test": ["11289-1"]}),
        ("look", {"train": ["11158"], "test": ["11216"]}),
        ("look", {"train": ["11289-1"], "test": ["11289-1"]}),
    ]
