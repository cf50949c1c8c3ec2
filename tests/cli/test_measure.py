import csv
import json

import numpy as np
import pytest
from PIL import Image

from crackkeras.cli import main
from crackkeras.results.folder import read_records


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def records(out):
    return {record.image: record for record in read_records(out)}


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def site(tmp_path, draw_wall, monkeypatch):
    """Two photos of a crack 108 by 7 px, and masks of it 11 px wide."""
    monkeypatch.chdir(tmp_path)
    loose = np.zeros((96, 128), np.uint8)
    loose[38:49, 10:118] = 255
    for name in ("a", "north/b"):
        for path, pixels in ((f"photos/{name}.png", draw_wall()), (f"masks/{name}_mask.png", loose)):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(path)
    return tmp_path


def test_masks_alone_give_their_own_width(site):
    assert run("measure", "masks", "--out", "out") == 0
    record = records(site / "out")["north/b_mask.png"]
    (crack,) = record.cracks
    assert (crack["width_source"], crack["length_mm"]) == ("mask", None)
    assert crack["mean_width_px"] == pytest.approx(11, rel=0.01)
    assert np.array_equal(Image.open(site / "out" / record.mask), Image.open("masks/a_mask.png"))
    shapes = json.loads((site / "out" / record.shapes).read_text())
    assert (shapes["format"], shapes["cracks"][0]["centrelines"][0][0][1]) == (1, 43)


@pytest.mark.parametrize(
    "given", [("masks", "--photos", "photos"), (".",), ("masks", "--photos", "."), (".", "--photos", ".")]
)
def test_photos_give_the_true_width(site, given):
    assert run("measure", *given, "--out", "out", "--mm-per-px", 0.1, "--severity", "0.5,1") == 0
    cracks = rows(site / "out" / "cracks.csv")
    assert [float(crack["mean_width_mm"]) for crack in cracks] == pytest.approx([0.7, 0.7], rel=0.02)
    for row in rows(site / "out" / "images.csv"):
        assert row["severity"] == "0.5 to 1 mm"
        assert float(row["length_mm 0.5 to 1 mm"]) == pytest.approx(10.8, rel=0.01)


def test_a_file_that_fails_never_reads_as_no_cracks(site):
    (site / "masks" / "broken.png").write_text("not a picture")
    Image.new("L", (128, 96)).save("masks/orphan.png")
    Image.new("L", (64, 48)).save("masks/a_mask.png")
    assert run("measure", "masks", "--photos", "photos", "--out", "out") == 1
    counts = {row["image"]: (row["status"], row["cracks"]) for row in rows(site / "out" / "images.csv")}
    assert counts.pop("north/b_mask.png") == ("ok", "1")
    assert counts == dict.fromkeys(["a_mask.png", "broken.png", "orphan.png"], ("failed", ""))


def test_a_changed_row_of_scales_is_measured_again(site, caplog):
    command = ("measure", "masks", "--photos", "photos", "--out", "out", "--scales", "scales.csv")
    for scale in (0.5, 2):
        (site / "scales.csv").write_text(f"image,mm_per_px\na.png,{scale}\n")
        assert run(*command) == 0
        first, second = rows(site / "out" / "cracks.csv")
        assert float(first["length_mm"]) == pytest.approx(108 * scale, rel=0.01)
        assert second["length_mm"] == ""
    assert "No millimetres for north/b_mask.png" in caplog.text


def test_an_earlier_run_is_measured_again_with_its_photos_and_failures(site, dark_bundle):
    (site / "photos" / "broken.jpg").write_text("not a picture")
    assert run("predict", "photos", "--out", "first", "--model", dark_bundle, "--masks-only") == 1
    assert run("measure", "first", "--out", "second", "--mm-per-px", 1) == 1
    assert run("measure", "second", "--out", "third", "--mm-per-px", 2) == 1
    found = records(site / "third")
    assert found["broken.jpg"].status == "failed"
    assert found["a.png"].cracks[0]["mean_width_mm"] == pytest.approx(14, rel=0.02)
    assert run("measure", "third", "--out", "third", "--mm-per-px", 2) == 2


def test_predictions_are_corrected_in_labelme_and_measured_again(site, dark_bundle):
    assert run("predict", "photos", "--out", "report", "--model", dark_bundle, "--mm-per-px", 0.1) == 0
    assert run("data", "convert", "report", "fixed", "--to", "labelme") == 0
    assert run("measure", "fixed", "--out", "signed", "--mm-per-px", 0.1) == 0
    before = records(site / "report")
    assert {k: r.cracks for k, r in records(site / "signed").items()} == {
        k: [crack | {"confidence": None} for crack in r.cracks] for k, r in before.items()
    }

    def correct(name, shapes):
        path = site / "fixed" / name
        document = json.loads(path.read_text())
        path.write_text(json.dumps(document | {"shapes": shapes(document["shapes"])}))

    missed = {"label": "crack", "shape_type": "linestrip", "points": [[20, 80], [60, 75], [100, 80]]}
    correct("a.json", lambda shapes: [*shapes, missed])
    correct("north/b.json", lambda shapes: [])
    assert run("measure", "fixed", "--out", "signed", "--mm-per-px", 0.1) == 0
    after = records(site / "signed")
    assert [crack["length_mm"] for crack in after["a.png"].cracks] == pytest.approx([10.8, 8.06], rel=0.05)
    assert after["north/b.png"].cracks == []

    eraser = {
        "label": "_background_",
        "shape_type": "polygon",
        "points": [[70, 30], [127, 30], [127, 55], [70, 55]],
    }
    correct("a.json", lambda shapes: [*shapes, eraser])
    assert run("measure", "fixed/a.json", "--out", "one") == 0
    assert records(site / "one")["a.png"].cracks[1]["length_px"] == pytest.approx(60, abs=1)
    for name in ("a.png", "north/b.png"):
        (site / "fixed" / name).replace(site / "photos" / name)
    assert run("measure", "fixed", "--photos", "photos", "--out", "apart") == 0
    assert {name: len(r.cracks) for name, r in records(site / "apart").items()} == {
        "a.png": 2,
        "north/b.png": 0,
    }
    for name in ("a.png", "north/b.png"):
        (site / "photos" / name).replace(site / "fixed" / name)
    (site / "fixed" / "a.json").write_text("{")
    assert run("measure", "fixed", "--out", "signed", "--mm-per-px", 0.1) == 1
    assert [r.status for r in read_records(site / "signed")] == ["failed", "ok"]


def test_a_georeferenced_mask_has_its_own_scale(site):
    rasterio = pytest.importorskip("rasterio")
    grid = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.002, 0, 500_000, 0, -0.002, 5_000_000)}
    mask = np.asarray(Image.open("masks/a_mask.png")) // 255
    mask[:5] = 255
    with rasterio.open("road.tif", "w", "GTiff", 128, 96, 1, dtype="uint8", nodata=255, **grid) as file:
        file.write(mask, 1)
    assert run("measure", "road.tif", "--out", "out") == 0
    (feature,) = json.loads((site / "out" / "cracks.geojson").read_text())["features"]
    assert feature["properties"]["length_mm"] == pytest.approx(216, rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("nowhere",), "does not exist"),
        (("masks", "--marker-mm", 100), "give --photos"),
        (("masks", "--severity", "pci"), "ltpp"),
        (("masks", "--scales", "none.csv"), "none.csv"),
    ],
)
def test_wrong_usage_gets_one_line(site, capsys, arguments, words):
    assert run("measure", *arguments, "--out", "out") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


def test_the_marker_is_a_pdf(tmp_path):
    assert run("marker", "--out", tmp_path / "m.pdf", "--marker-mm", 50) == 0
    assert (tmp_path / "m.pdf").read_bytes().startswith(b"%PDF")
