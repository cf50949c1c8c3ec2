import cv2
import numpy as np
import pytest
from scipy.io import loadmat

from crackkeras.measuring.settings import Measuring

ROAD = Measuring(mm_per_px=2, road_direction_deg=90)


def grid(columns, rows, side):
    """Square cells, and a lone crack that leads away from them."""
    mask = np.zeros((rows * side + 80, columns * side + 400), np.uint8)
    for column, row in np.ndindex(columns, rows):
        cv2.rectangle(mask, (40 + column * side, 40 + row * side, side + 1, side + 1), 1, 3)
    return cv2.line(mask, (40, 40 + side), (mask.shape[1], 40 + side), 1, 3)


@pytest.mark.parametrize(("columns", "rows", "side"), [(3, 2, 60), (12, 2, 40), (3, 3, 300)])
def test_a_pattern_has_the_area_of_its_cells(columns, rows, side):
    (crack,), _ = ROAD.measure(grid(columns, rows, side), None)
    assert (crack.kind, crack.cells) == ("pattern", columns * rows)
    assert crack.pattern_area_mm2 == pytest.approx(columns * rows * (2 * side) ** 2, rel=0.12)


def test_cells_need_not_be_closed():
    mask = grid(4, 2, 80)
    mask[70:90] = mask[150:170] = 0
    mask[40:200, 199:202] = 1
    (crack,), _ = ROAD.measure(mask, None)
    assert (crack.kind, crack.loops, crack.cells) == ("pattern", 0, 8)


def test_a_few_small_cells_do_not_make_a_long_crack_a_pattern():
    mask = cv2.line(np.pad(grid(3, 2, 30), ((0, 0), (0, 3000))), (40, 70), (3400, 70), 1, 3)
    (crack,), _ = ROAD.measure(mask, None)
    assert (crack.loops, crack.kind, crack.pattern_area_px) == (6, "transverse", None)


def test_a_braided_crack_is_no_pattern():
    mask, x = np.zeros((60, 600), np.uint8), np.arange(600)
    strands = [np.column_stack([x, 30 + side * 7 * np.sin(x / 25)]).astype(np.int32) for side in (-1, 1)]
    (crack,), _ = ROAD.measure(cv2.polylines(mask, strands, False, 1, 4), None)
    assert crack.loops >= 4
    assert (crack.kind, crack.pattern_area_px) == ("transverse", None)


@pytest.mark.parametrize(("number", "kind"), [(97, "pattern"), (101, "pattern"), (84, "transverse")])
def test_crackforests_alligator_cracking(real_data, number, kind):
    label = loadmat(real_data / "cfd" / "groundTruth" / f"{number:03}.mat")["groundTruth"][0, 0]
    (crack, *_), _ = ROAD.measure(label["Segmentation"] == 2, None)
    assert crack.kind == kind
    assert (0.4 < (crack.pattern_area_px or 0) / (480 * 320) < 0.8) == (kind == "pattern")
