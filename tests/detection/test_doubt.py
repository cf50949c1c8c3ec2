import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackkeras.detection import marks
from crackkeras.detection.doubt import CRACK, FAINT, STRAIGHT, sort_marks
from crackkeras.detection.marks import find_marks
from crackkeras.detection.packed import Packed

SHAPE = 500, 600


def drawn(points, width=3):
    return cv2.polylines(np.zeros(SHAPE, np.uint8), [np.rint(points).astype(np.int32)], False, 1, width) > 0


def wavy(row, width=3, start=20, stop=580):
    x = np.arange(start, stop)
    return drawn(np.column_stack([x, row + 8 * np.sin(x / 14)]), width)


def share(kinds, where, kind):
    return np.mean(kinds[where] == kind)


def test_the_sure_count_the_weak_are_doubtful_and_specks_go():
    sure, weak, unsure, speck, short = (
        wavy(50),
        wavy(150),
        wavy(250),
        wavy(350, 3, 20, 26),
        wavy(450, 3, 20, 45),
    )
    kinds = sort_marks(0.95 * (sure | speck) + 0.3 * (weak | short) + 0.55 * unsure, 0.5)
    assert np.array_equal(kinds == CRACK, sure) and np.array_equal(kinds == FAINT, weak | unsure)


def test_dashes_count_together_and_a_speck_is_judged_by_the_size_of_the_photo():
    dashes, short = wavy(100) & (np.arange(SHAPE[1]) % 20 < 14), wavy(300, 3, 20, 70)
    assert np.array_equal(sort_marks((dashes | short) * 1.0, 0.5) == CRACK, dashes | short)
    assert np.array_equal(sort_marks((dashes | short) * 1.0, 0.5, unit_px=2.5) == CRACK, dashes)


def test_a_crack_s_rim_is_not_doubtful_but_its_faint_end_is():
    crack, end = wavy(100, stop=300), wavy(100, start=330)
    kinds = sort_marks(np.where(crack, 0.9, 0.35 * (wavy(100) | wavy(100, 13, stop=300))), 0.5)
    assert np.array_equal(kinds == CRACK, crack)
    assert share(kinds, end, FAINT) == 1 and not (kinds[:, :300] == FAINT).any()


@pytest.mark.parametrize("degrees", [0, 3, 30, 45, 90, 121])
@pytest.mark.parametrize("width", [1, 4, 12])
def test_a_ruled_line_is_a_joint_at_any_angle(degrees, width):
    step = 200 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    line = drawn(np.add([-step, step], (300, 250)), width)
    assert np.array_equal(sort_marks(line * 1.0, 0.5), line * STRAIGHT)


def test_a_crack_across_a_grid_of_joints_stays_whole():
    grid = np.zeros(SHAPE, bool)
    for at in (100, 300):
        grid[at : at + 4] = grid[:, at : at + 4] = True
    kinds = sort_marks((grid | (crack := wavy(450))) * 1.0, 0.5)
    assert share(kinds, crack, CRACK) > 0.99 and share(kinds, grid & ~crack, STRAIGHT) > 0.9
    assert cv2.connectedComponents((kinds == CRACK).view(np.uint8))[0] == 2


def test_a_straight_stretch_of_a_long_crack_counts():
    crack = wavy(100, stop=220) | drawn([(220, 100), (352, 100)]) | wavy(100, start=352)
    assert share(sort_marks(crack * 1.0, 0.5), crack, CRACK) == 1


@pytest.mark.parametrize(("level", "kind"), [(1, CRACK), (0.55, FAINT), (0.3, FAINT)])
def test_a_wide_gap_never_vanishes(level, kind):
    gap = drawn([(0, 200), (600, 230)], 40)
    assert np.array_equal(sort_marks(gap * level, 0.5), gap * kind)


@given(st.floats(0.001, 0.999), st.integers(0, 99))
def test_unsorted_marks_are_exactly_what_reaches_the_threshold(threshold, seed):
    steps = np.random.default_rng(seed).normal(size=(30, 40)) * np.logspace(-9, 0, 40)
    probability = (threshold + steps).clip(0, 1).astype(np.float32)
    found = find_marks([(np.s_[0:30, 0:40], probability)], (30, 40), threshold, sort=False)
    assert np.array_equal(found.mask, probability >= threshold) and not found.doubtful


def test_tiles_windows_and_packing_change_nothing(monkeypatch):
    probability = (0.9 * (wavy(60) | drawn([(30, 290), (580, 330)])) + 0.3 * wavy(450)).astype(np.float32)
    whole = sort_marks(probability, 0.5)
    monkeypatch.setattr(marks, "_WINDOW_PX", 300)
    boxes = [np.s_[y : y + 170, x : x + 250] for y in range(0, 500, 170) for x in range(0, 600, 250)]
    found = find_marks(((box, probability[box]) for box in boxes), SHAPE, 0.5, sort=True, packed=True)
    for mask, kind in zip((found.mask, *found.doubtful.values()), (CRACK, FAINT, STRAIGHT), strict=True):
        assert (whole == kind).any() and np.array_equal(mask[:, :], whole == kind)


@given(*[st.integers(0, 1400)] * 4)
def test_a_packed_picture_reads_as_an_array(top, left, height, width):
    array = np.zeros((1300, 1200), np.uint8)
    array[::7, ::5] = np.arange(240)
    packed = Packed(array.shape, np.uint8)
    for box in (np.s_[0:1300, 0:333], np.s_[0:701, 333:1200], np.s_[701:1300, 333:1200]):
        packed[box] = array[box]
    box = np.s_[top : top + height, left : left + width]
    assert np.array_equal(packed[box], array[box])
