import shutil
import subprocess

import cv2
import numpy as np
import pytest

from crackkeras.errors import InputError
from crackkeras.measuring.marker import find_markers, marker_cells, marker_scale
from crackkeras.measuring.marker_sheet import write_marker_sheet
from crackkeras.measuring.settings import Measuring

SQUARE = np.float32([[0, 0], [640, 0], [640, 320], [0, 320]])
VIEWS = {
    "square on": SQUARE,
    "from the left": np.float32([[20, 0], [560, 55], [560, 275], [20, 320]]),
    "from below": np.float32([[70, 30], [570, 30], [640, 300], [0, 300]]),
    "upside down": np.float32([[600, 310], [30, 290], [60, 20], [620, 0]]),
}


def find_marker(photo, side_mm):
    return marker_scale(photo, find_markers(photo), side_mm)


def card(side=180, number=0):
    cells = np.where(marker_cells(number) == 0, 1.15, -1.4)
    return np.pad(np.kron(cells, np.ones((side // 6,) * 2)), side // 4, constant_values=-1.4)


@pytest.mark.parametrize("view", VIEWS)
def test_millimetres_are_right_from_any_side(band, photograph, view):
    scene = np.hstack([band(260, 10, 40), np.pad(card(), 25)])
    scene = cv2.warpPerspective(scene, cv2.getPerspectiveTransform(SQUARE, VIEWS[view]), (640, 320))
    # The marker is darker than the crack, so it is in the mask too.
    (crack,), scale = Measuring(marker_mm=90).measure(scene > 0.2, photograph(scene))
    assert scale.to_json()["source"] == "marker"
    assert crack.length_mm == pytest.approx(130, rel=0.01)
    assert crack.mean_width_mm == pytest.approx(5, rel=0.03)


@pytest.mark.parametrize(("side", "number", "shade"), [(180, 0, 1), (120, 3, 0.15), (36, 9, 1)])
def test_no_marker_is_measured_as_a_crack(band, photograph, side, number, shade):
    second = np.pad(card(side, number), (320 - side * 3 // 2) // 2)
    scene = np.hstack([band(260, 10, 40), np.pad(card(), 25), second])
    photo = photograph(scene, wall=np.where(np.arange(960) < 640, 0.4, 0.4 * shade))
    (crack,), _ = Measuring(marker_mm=90).measure(scene > 0.2, photo)
    assert crack.length_mm == pytest.approx(130, rel=0.01)


@pytest.mark.parametrize("side", [60, 900])
def test_a_marker_is_found_in_a_large_photo_of_a_dark_road(photograph, side):
    photo = np.full((3000, 4000, 3), 60, np.uint8)
    marker = photograph(card(side, number=7))
    photo[1001:, 2002:][: len(marker), : len(marker)] = marker
    assert find_marker(photo, 100).to_json()["mm_per_px"] == pytest.approx(100 / side, rel=0.004)


@pytest.mark.parametrize("light", ["shadow", "glare"])
def test_uneven_light_does_not_change_the_scale(photograph, light):
    wall = np.where(np.arange(300) < 135, 0.1, 0.4) if light == "shadow" else 0.8
    photo = photograph(np.pad(card(120), 60), wall=wall, blur=1.2)
    assert find_marker(photo, 120).to_json()["mm_per_px"] == pytest.approx(1, rel=0.004)


def test_no_marker_and_a_tiny_one_give_no_scale(band, photograph):
    (crack,), scale = Measuring(marker_mm=100).measure(band(200, 8) > 0.5, photograph(band(200, 8)))
    assert (scale, crack.length_mm) == (None, None)
    assert find_marker(photograph(np.pad(card(30), 100)), 100) is None


def test_cracks_far_from_a_small_marker_get_no_millimetres(photograph):
    scene = np.zeros((120, 1600))
    scene[15:105, 10:100] = card(60)
    scene[50:58, 150:400] = scene[50:58, 1300:1500] = 1
    (near, far), _ = Measuring(marker_mm=60).measure(scene == 1, photograph(scene))
    assert near.length_mm == pytest.approx(250, rel=0.02)
    assert far.length_mm is None


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs poppler's pdftoppm")
@pytest.mark.parametrize("side_mm", [40, 100, 250])
def test_the_sheet_prints_at_its_true_size(tmp_path, side_mm):
    write_marker_sheet(tmp_path / "marker.pdf", side_mm)
    subprocess.run(
        ["pdftoppm", "-r", "127", "-png", "-singlefile", "marker.pdf", "page"], cwd=tmp_path, check=True
    )
    scale = find_marker(cv2.imread(str(tmp_path / "page.png")), side_mm)
    assert scale.to_json()["mm_per_px"] == pytest.approx(25.4 / 127, rel=0.003)


def test_a_sheet_of_no_sensible_size_is_refused(tmp_path):
    with pytest.raises(InputError, match="from 10 to 1000"):
        write_marker_sheet(tmp_path / "marker.pdf", 0.1)
