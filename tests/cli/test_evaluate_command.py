import csv
import json

import pytest
from PIL import Image

from crackkeras.cli import main


@pytest.fixture
def run(capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return stopped.value.code, *capsys.readouterr()

    return call


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.fixture
def walls(draw_wall, tmp_path):
    """Eight labelled walls, and in `shifted` each one's mask three rows too low."""
    for number, name in enumerate(["=1+1", "$^$ é", *"abcdef"]):
        top = 10 + 9 * number
        save(tmp_path / f"walls/images/{name}.png", draw_wall(top=top))
        save(tmp_path / f"walls/masks/{name}.png", draw_wall(top=top)[..., 0] < 100)
        save(tmp_path / f"[bold]shifted/{name}.png", draw_wall(top=top + 3)[..., 0] < 100)
    return tmp_path / "walls"


def test_json_holds_the_pooled_scores_at_its_top_level(run, walls):
    status, out, _ = run("evaluate", walls.parent / "[bold]shifted", walls / "masks", "--json")
    report = json.loads(out)
    assert status == 0
    assert [report[key] for key in ("precision", "recall", "f1", "iou")] == pytest.approx([4 / 7] * 3 + [0.4])
    assert report["tolerant"]["f1"] == report["centreline"]["iou"] == 1


def test_the_table_names_each_protocol(run, walls, dark_bundle):
    status, out, _ = run("evaluate", "--model", dark_bundle, "--dataset", walls, "--threshold", 0.3)
    assert status == 0
    for words in (
        "8 images",
        "crack from probability 0.3",
        "within 4 px",
        "bootstrap over source photos",
    ):
        assert words in out


def test_a_comparison_gives_a_verdict_and_its_files(run, walls, dark_bundle, tmp_path):
    shifted, out = walls.parent / "[bold]shifted", tmp_path / "scores"
    status, printed, _ = run("evaluate", shifted, walls, "--against", dark_bundle, "--out", out)
    assert status == 0 and "[bold]shifted" in printed
    assert "darkness has the higher F1, by more than noise" in printed
    assert not any(tmp_path.name in (out / name).read_text("utf-8") for name in ("scores.json", "scores.csv"))
    report = json.loads((out / "scores.json").read_bytes())
    assert report["comparison"]["scores"]["f1"]["difference"] == pytest.approx(
        4 / 7 - report["against"]["f1"]
    )
    with (out / "scores.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 16 and "'=1+1.png" in [row["image"] for row in rows]
    with Image.open(out / "worst.png") as gallery, Image.open(out / "curves.png") as curves:
        assert gallery.width > 1000 and curves.width > 1000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["walls/masks"], "give PREDICTIONS and TRUTH"),
        (["walls/masks", "walls", "--model", "hairlinenet"], "give PREDICTIONS and TRUTH"),
        (["nowhere", "walls"], "nowhere does not exist"),
        (["walls/masks", "nowhere"], "nowhere does not exist"),
        (["walls/masks/a.png", "walls"], "and 6 more"),
        (["walls/masks", "walls", "--threshold", "50"], "threshold is 50"),
        (["walls/masks", "walls", "--out", "walls/masks/a.png"], "choose another --out"),
    ],
)
def test_a_mistake_gets_one_line_and_no_scores(run, walls, monkeypatch, arguments, message):
    monkeypatch.chdir(walls.parent)
    status, out, err = run("evaluate", *arguments)
    assert (status, out) == (2, "") and message in err and err.count("\n") == 1


def test_the_yardstick_scores_the_sets_at_hand_and_names_the_rest(run, draw_wall, dark_bundle, tmp_path):
    for number in range(24):
        for name, crack in ((f"Volker_DSC{number}_0_0_9_9", 100), (f"noncrack_wall_{number}_0", 0)):
            save(tmp_path / f"merged/train/images/{name}.jpg", draw_wall())
            save(tmp_path / f"merged/train/masks/{name}.jpg", draw_wall()[..., 0] < crack)
    save(tmp_path / "bridges/images/image_0000351.jpg", draw_wall())
    save(tmp_path / "bridges/masks/image_0000351.png", draw_wall(top=70)[..., 0] < 100)
    command = ("yardstick", "--model", dark_bundle, "--data-dir", tmp_path, "--split", "test", "--most", 3)
    report = json.loads(run(*command, "--json")[1])
    assert list(report["conditions"]) == ["native"] and "masonry" in report["missing"]
    native = report["conditions"]["native"]
    assert (native["left_out"]["sources"]["volker"]["f1"], native["bridges"]["pooled"]["length_f1"]) == (1, 0)
    assert native["crack_free"]["pooled"] == {"share": 1, "flagged": 3, "images": 3}
    assert report["steadiness"]["moved_iou"] == 1

    status, out, _ = run(*command, "--line", "bridges", "--condition", "all", "--out", tmp_path / "seen")
    assert status == 0 and "Cracks, darker" in out and "volker" not in out and "left_out" not in out
    written = {file.name for file in (tmp_path / "seen").iterdir()}
    assert written == {"scores.json", "scores.csv", "worst.png", "worst-bridges.png"}
    assert "holds none of masonry" in run(*command, "--line", "masonry")[2]
