import base64
import io
import json
import re
import shutil
import subprocess
from datetime import date

import ezdxf
import numpy as np
import pytest
import rasterio
from PIL import Image

from crackkeras import open_survey
from crackkeras.cli import main
from crackkeras.measuring.marker import marker_cells
from crackkeras.reporting import report

NAME = "pier/2.png"


def run(*words):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, words)))
    return stop.value.code


def words_of(page, selector):
    return " ".join(page.inner_text(selector).split())


def test_one_file_holds_the_whole_report(out, tmp_path, browser, wall):
    survey = open_survey(out)
    survey.reject(NAME, 1)
    survey.check(NAME)
    survey.note(NAME, None, "<b>Damp</b>")
    names = ["--structure", "Bridge <7>", "--client", "Roads & Co", "--inspector", "The inspector"]
    sent = tmp_path / "mail" / "bridge.html"
    assert run("report", out, *names, "--send", sent) == 0
    assert "Roads &amp; Co" in survey.write_report().read_text("utf-8")
    shutil.rmtree(out.parent)
    assert str(tmp_path) not in sent.read_text("utf-8")

    page = browser.new_page(offline=True)
    page.goto(sent.as_uri())
    assert page.inner_text("h1") == "Crack report: Bridge <7>"
    assert f"taken 2024-05-17, where recorded Reviewed {date.today()}" in words_of(page, "#heading")
    assert page.evaluate("[...document.images].every(one => one.src.startsWith('data:') && one.naturalWidth)")
    assert page.evaluate("[...document.links].every(one => document.querySelector(one.getAttribute('href')))")
    assert re.search(r"deck 2 1 2 8\d\.\d mm .* pier 2 3 10\d mm", words_of(page, "#by-folder"))
    assert re.search(
        r"confirmed 1 of the 5 cracks.* pier/2.png 2 1 1 crack rejected", words_of(page, "#review")
    )
    assert "torn.jpg" in page.inner_text("#failed") and "Note: <b>Damp</b>" in page.inner_text("#photos")

    close_up = page.locator("#close-ups article", has_text="Crack 1 in pier/10.png")
    data = base64.b64decode(close_up.locator("img").get_attribute("src").partition(",")[2])
    assert np.abs(np.array(Image.open(io.BytesIO(data)), float) - wall.draw(1)).mean() < 2
    assert close_up.locator(".bar").inner_text() == "10 mm"
    assert close_up.locator(".bar").bounding_box()["width"] == pytest.approx(100, abs=0.5)


@pytest.mark.parametrize("name", ["report.html", "results.jsonl", "../photos/pier/2.png"])
def test_the_file_to_send_replaces_none_of_the_run_s(out, name):
    before = (out / name).read_bytes()
    assert run("report", out, "--send", out / name) == 2 and (out / name).read_bytes() == before


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler to read the print")
def test_every_photo_prints_under_repeated_headings(out, browser, tmp_path, monkeypatch):
    placed = json.loads((out / "results.jsonl").read_text().splitlines()[0]) | {"cracks": [], "doubtful": []}
    lines = (json.dumps(placed | {"image": f"{number}.jpg"}) + "\n" for number in range(1, 71))
    (out / "results.jsonl").write_text("".join(lines))
    monkeypatch.setattr(report, "PHOTOS_AT_ONCE", 20)
    page = browser.new_page(viewport={"width": 768, "height": 1024})
    page.goto(open_survey(out).write_report().as_uri())
    assert page.locator("article").count() == 20
    page.get_by_role("button", name="Show photos 61 to 70").click()
    assert page.locator("article").count() == 30
    page.get_by_role("link", name="35.jpg").click()
    page.wait_for_function("Math.abs(document.getElementById('photo-35')?.getBoundingClientRect().top) < 99")
    assert page.locator(".switch").bounding_box()["y"] == 0
    page.get_by_label("Show overlays").uncheck()
    page.goto("data:text/html,elsewhere")
    page.go_back()
    page.locator("#photo-35").wait_for()
    assert page.evaluate("overlays.checked === document.querySelector('.overlay').checkVisibility()")
    page.get_by_label("Show overlays").check()
    page.locator("#photo-35").get_by_text("Back to the list").click()
    page.wait_for_function("Math.abs(document.getElementById('row-35').getBoundingClientRect().top) < 999")
    assert page.evaluate(
        "[...document.querySelectorAll('th, td')].every(one => one.scrollWidth <= one.clientWidth + 1)"
    )

    page.pdf(path=tmp_path / "a.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "a.pdf", "-"], text=True)
    assert re.findall(r"^\s*(\d+)\.jpg$", text, re.M) == [str(number) for number in range(1, 71)]
    sheets = [sheet for sheet in text.split("\f") if "-33.86000, -70.50000" in sheet]
    assert len(sheets) > 1 and all(re.search(r"Photo .*GPS", sheet) for sheet in sheets)


def polylines(path):
    found = ezdxf.readfile(path).query("POLYLINE")
    return [np.array(list(one.points()))[:, :2] for one in found if one.dxf.layer.startswith("CRACKS")]


def test_drawings_and_points_hold_what_counts(out, rows):
    open_survey(out).reject("deck/a.jpg", 1)
    open_survey(out).write_report()
    drawn = [np.hypot(*np.diff(line, axis=0).T).sum() for line in polylines(out / "cracks.dxf")]
    assert drawn == pytest.approx([float(row["length_mm"]) for row in rows(out / "cracks.csv")], rel=0.01)
    (point,) = json.loads((out / "photos.geojson").read_bytes())["features"]
    assert (point["geometry"]["coordinates"], point["properties"]["cracks"]) == ([-70.5, -33.86], 1)


def test_a_mosaic_is_drawn_on_its_map(mosaic):
    open_survey(mosaic).write_report()
    assert polylines(mosaic / "cracks-map.dxf")[0].min(axis=0) - (5e5, 5e6) == pytest.approx(
        [0.034, -0.145], abs=0.006
    )


def test_labelme_keeps_the_model_the_review_the_failures_and_each_scale(out, run_on, wall, rows, tmp_path):
    photos, table = out.parent / "photos", tmp_path / "scales.csv"
    Image.fromarray(wall.draw(7)).save(photos / "pier" / "2.tif")
    table.write_text("image,mm_per_px\npier/2.png,0.1\npier/2.tif,0.3\n")
    survey = open_survey(run_on(photos, draft := tmp_path / "draft", scales=table))
    survey.reject(NAME, 1)
    survey.set_scale("pier/10.png", [(0, 0), (100, 0)], 50)
    fix, final = tmp_path / "fix", tmp_path / "final"
    assert run("data", "convert", draft, fix, "--to", "labelme") == 1
    label = fix / "deck" / "a.json"
    label.write_text(json.dumps(json.loads(label.read_text()) | {"shapes": []}))
    assert run("measure", fix, "--out", final, "--scales", table) == 0
    assert [(row["image"], row["cracks"], row["mm_per_px"]) for row in rows(final / "images.csv")] == [
        ("deck/a.jpg", "0", ""),
        ("pier/10.png", "2", "0.5"),
        ("pier/2.png", "1", "0.1"),
        ("pier/2.tif", "2", "0.3"),
    ]
    text = (final / "report.html").read_text("utf-8")
    assert "The model sorting" in text and "No model" not in text and "torn.jpg is not a picture" in text
    changes = re.findall(r"Changed in review: (.*?)\.</p>", text)
    assert changes == ["corrected in a labelling tool", "1 crack rejected", "scale set from a ruler"]


def test_a_marker_s_scale_holds_for_edits_and_drawings(tmp_path, run_on, wall, rows):
    photo = wall.draw()
    photo[110:260, 440:590] = 255
    photo[137:233, 467:563] = marker_cells().repeat(16, 0).repeat(16, 1)[..., None]
    Image.fromarray(photo).save(tmp_path / "é 50%.png")
    survey = open_survey(out := run_on(tmp_path / "é 50%.png", tmp_path / "run", marker_mm=48))
    survey.exclude("é 50%.png", [(0, 0), (320, 359)])
    survey.write_report()
    (crack,) = rows(out / "cracks.csv")
    assert float(crack["length_mm"]) == pytest.approx(wall.length("long", 320, 584) / 2, rel=0.03)
    (line,) = polylines(out / "cracks.dxf")
    assert np.hypot(*np.diff(line, axis=0).T).sum() == pytest.approx(float(crack["length_mm"]), rel=0.01)


def test_a_mosaic_in_degrees_is_drawn_in_metres(tmp_path, run_on, wall, rows):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(2e-8, 0, 15, 0, -2e-8, 45)}
    with rasterio.open(tmp_path / "deck.tif", "w", "GTiff", 600, 360, 3, dtype="uint8", **place) as raster:
        raster.write(np.moveaxis(wall.draw(), 2, 0))
    open_survey(out := run_on(tmp_path / "deck.tif", tmp_path / "run", severity="ltpp")).write_report()
    line = polylines(out / "cracks-map.dxf")[0]
    length_mm = float(rows(out / "cracks.csv")[0]["length_mm"])
    assert 1000 * np.hypot(*np.diff(line, axis=0).T).sum() == pytest.approx(length_mm, rel=0.01)
    assert line[:, 0].min() == pytest.approx(5e5, abs=0.1)
