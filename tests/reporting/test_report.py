import csv
import os
import re

import numpy as np
import pytest
from PIL import ExifTags, Image

from crackkeras.measuring.settings import Measuring
from crackkeras.media.position import read_position
from crackkeras.survey.predict import predict

AWKWARD = "=1+1 #2 50% &amp; ü.png" if os.name == "nt" else '=1+1 <b>"x" #2 50%? &amp; ü.png'


def exif(latitude=(33, 51, 36), status="A"):
    tags = Image.Exif()
    tags[ExifTags.IFD.GPSInfo] = {1: "S", 2: latitude, 3: "W", 4: latitude, 6: 120, 9: status}
    return tags


@pytest.fixture(scope="module")
def out(tmp_path_factory, dark_bundle, draw_wall):
    photos = tmp_path_factory.mktemp("photos")
    Image.fromarray(draw_wall(width=1020)).save(photos / AWKWARD)
    Image.fromarray(draw_wall(width=220)).save(photos / "placed.jpg", exif=exif(), quality=95)
    Image.new("RGB", (60, 40), "silver").save(photos / "sound.png")
    (photos / "torn.jpg").write_text("not a picture")
    out = tmp_path_factory.mktemp("out")
    measuring = Measuring(mm_per_px=0.1, severity="aashto-reinforced", road_direction_deg=90)
    predict([photos], out, model=dark_bundle, measuring=measuring)
    return out


def test_the_table_of_images(out):
    with (out / "images.csv").open(encoding="utf-8-sig", newline="") as file:
        awkward, placed, sound, torn = csv.DictReader(file)
    assert awkward["image"] == f"'{AWKWARD}"
    assert (placed["latitude"], placed["longitude"], placed["severity"]) == ("-33.86", "-33.86", "moderate")
    assert (sound["cracks"], sound["length_mm"], sound["latitude"]) == ("0", "0", "")
    assert (torn["status"], torn["cracks"], torn["length_mm"]) == ("failed", "", "")


@pytest.mark.parametrize("tags", [exif((0, 0, 0)), exif(status="V"), exif((200, 0, 0)), Image.Exif()])
def test_a_camera_without_a_fix_gives_no_position(tmp_path, tags):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=tags)
    assert read_position(tmp_path / "a.jpg") is None


def test_the_page_in_a_browser(out, browser):
    page, addresses, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: addresses.append(request.url))
    page.on("pageerror", errors.append)
    page.goto((out / "report.html").as_uri())

    assert page.locator("h2").first.inner_text() == "1 file failed"
    assert page.locator("h3").all_inner_texts() == [AWKWARD, "placed.jpg", "sound.png"]
    assert "moderate 2 120 mm" in " ".join(page.inner_text("#by-severity").split())
    assert re.search(r"darkness.*threshold of 0\.5.*0\.1 mm a pixel", page.inner_text("#method"), re.S)
    assert "GPS -33.860000, -33.860000" in page.inner_text("#photo-2")

    for expected in (["100", "20.0", "0"], ["0", "20.0", "100"]):
        page.get_by_role("button", name="Length, mm").click()
        lengths = page.locator(".sortable td:nth-child(3)").all_inner_texts()
        assert list(map(float, lengths)) == pytest.approx(list(map(float, expected)), abs=0.2)

    assert page.pdf().startswith(b"%PDF")
    page.wait_for_function("[...document.images].filter(image => image.naturalWidth).length === 6")
    assert page.locator(".overlay").first.is_visible()
    page.get_by_label("Show overlays").uncheck()
    assert not page.locator(".overlay").first.is_visible()
    assert not errors
    assert all(address.startswith(("file:", "data:")) for address in addresses)


def test_frames_add_to_no_total(tmp_path, dark_bundle, draw_wall, write_video):
    video = write_video(tmp_path / "drive.mp4", [draw_wall()] * 25)
    Image.fromarray(np.ascontiguousarray(draw_wall(width=70))).save(tmp_path / "still.png")
    predict([video, tmp_path / "still.png"], tmp_path / "out", model=dark_bundle)
    text = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert float(re.search(r"<b>(.*) px</b> total length", text)[1]) == pytest.approx(50, abs=1)
    assert "includes the 3 frames" in text
