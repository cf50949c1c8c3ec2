"""What is listed apart from the totals: marks in doubt, unusable pictures and copies."""

import csv
import json
import shutil

import numpy as np
import pytest
import rasterio
from PIL import Image

import crackkeras
from crackkeras.measuring.settings import Measuring
from crackkeras.survey.measure import measure
from crackkeras.survey.predict import predict


@pytest.fixture(scope="module")
def bundle(make_bundle, tmp_path_factory):
    return make_bundle(tmp_path_factory.mktemp("bundle"), sorts_marks=True)


@pytest.fixture(scope="module")
def wall():
    """A crack too short to be a joint, a joint, and a band whose probability is 0.5."""
    wall = np.full((200, 400, 3), 180, np.uint8)
    wall[30:37, 20:120] = wall[100:105, 20:380] = 30
    wall[160:169, 200:280] = 100
    return wall


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_marks_in_doubt_are_listed_and_drawn_but_in_no_total(bundle, wall, write_files, tmp_path, capsys):
    out = tmp_path / "out"
    predict(write_files({"a.png": wall}), out, model=bundle)
    (record,), (row,) = crackkeras.open_survey(out).records(), rows(out / "images.csv")
    marks = [(mark["number"], mark["doubt"], mark["confidence"]) for mark in record.cracks + record.doubtful]
    assert marks == [(1, None, 1), (2, "straight", 1), (3, "faint", 0.5)]
    assert Image.open(out / record.mask).getbbox() == (20, 30, 120, 37)
    assert (row["cracks"], row["doubtful"], float(row["length_px"])) == ("1", "2", pytest.approx(100, abs=1))
    assert [[one["number"] for one in rows(out / name)] for name in ("cracks.csv", "doubtful.csv")] == [
        ["1"],
        ["2", "3"],
    ]
    assert ">3?</text>" in (out / record.overlay).read_text()
    assert "1 faint and 1 straight" in (out / "report.html").read_text("utf-8")
    assert "not counted, in: a.png" in capsys.readouterr().err
    result = crackkeras.Detector(bundle)(wall)
    assert [mark.to_json() for mark in result.doubtful] == record.doubtful and "3?" in result._repr_html_()


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_doubts_outlast_a_run_of_masks_alone(bundle, wall, tmp_path, name):
    if name == "a.png":
        Image.fromarray(wall).save(tmp_path / name)
    else:
        grid = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.002, 0, 500_000, 0, -0.002, 0)}
        with rasterio.open(tmp_path / name, "w", "GTiff", 400, 200, 3, dtype="uint8", **grid) as file:
            file.write(wall.transpose(2, 0, 1))
    predict(tmp_path / name, tmp_path / "masks-only", model=bundle, masks_only=True)
    measure(tmp_path / "masks-only", tmp_path / "out")
    (record,) = crackkeras.open_survey(tmp_path / "out").records()
    assert [mark["doubt"] for mark in record.cracks + record.doubtful] == [None, "straight", "faint"]
    maps = [json.loads(path.read_text())["features"] for path in sorted(tmp_path.glob("out/*.geojson"))]
    assert list(map(len, maps)) == ([1, 2] if name == "a.tif" else [])


def test_an_unusable_picture_never_reads_as_sound(dark_bundle, wall, write_files, tmp_path, capsys):
    glare = np.where(wall == 180, 255, wall).astype(np.uint8)
    photos = write_files({"glare.png": glare, "white.png": np.full_like(wall, 255)})
    assert predict(photos, tmp_path / "first", model=dark_bundle).failed == 0
    assert "Too poor to judge: glare.png (blown out), white.png (blown out)" in capsys.readouterr().err
    measure(tmp_path / "first", tmp_path / "second")
    for out in (tmp_path / "first", tmp_path / "second"):
        table = [(row["status"], row["unusable"], row["cracks"]) for row in rows(out / "images.csv")]
        assert table == [("ok", "blown out", "3"), ("ok", "blown out", "")]
        page = (out / "report.html").read_text("utf-8")
        assert "2 pictures too poor to judge" in page and "No cracks found" not in page


def test_a_copy_counts_once(dark_bundle, draw_wall, write_files, tmp_path, capsys):
    photos, out = write_files({"a.png": draw_wall(), "b.png": draw_wall(top=9)}), tmp_path / "out"
    shutil.copy(photos / "a.png", photos / "c.png")
    predict(photos, out, model=dark_bundle)
    assert "Counted once: c.png (the same as a.png)" in capsys.readouterr().err
    assert [row["copy_of"] for row in rows(out / "cracks.csv")] == ["", "", "a.png"]
    assert "<b>2</b> cracks" in (out / "report.html").read_text("utf-8")
    Image.fromarray(draw_wall(top=20)).save(photos / "a.png")
    predict(photos, out, model=dark_bundle)
    assert "<b>3</b> cracks" in (out / "report.html").read_text("utf-8")


def test_the_report_says_what_surface_its_standard_is_for(dark_bundle, draw_wall, write_files, tmp_path):
    measuring = Measuring(mm_per_px=1, severity="ltpp")
    predict(write_files({"a.png": draw_wall()}), tmp_path / "out", model=dark_bundle, measuring=measuring)
    assert "for asphalt only" in (tmp_path / "out/report.html").read_text("utf-8")
