"""Sorting what a network marks: cracks that count, marks that a person must judge, and specks."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.media.pixels import grown

CRACK, FAINT, STRAIGHT = 1, 2, 3
DOUBTS = {"faint": FAINT, "straight": STRAIGHT}

# The two levels follow the threshold, so that a user who moves it moves them too.
DOUBT_SHARE = 0.2  # A mark is a connected piece of what reaches this share of the threshold.
SURE_SHARE = 0.25  # It counts if its core is this share of the way from the threshold to certainty.
# These four lengths are at the size at which the photo was searched.
SPECK_PX = 32  # A mark that counts spans at least this, with the marks near it.
FAINT_PX = 48  # A faint one spans at least this.
HALO_PX = 12  # What is faint and this near to a crack is only that crack's rim.
STRAIGHT_PX = 120  # A joint runs at least this far, and `STRAIGHT_WIDTHS` times its own width,
STRAIGHT_WIDTHS = 12
STRAY_PX = 1.2  # with nine tenths of its middle this near to one line,
BEND = 1 / 800  # plus this share of its length, since lenses bend lines.
STRAIGHT_SHARE = 0.5  # Where such runs are less of a mark than this, they are stretches of a crack.
WIDE_PX = 20  # A wider gap counts however straight it is.

_EDGE_PX = 4
_BEYOND_PX = 240
Flags = NDArray[np.bool_]


def sort_marks(
    probability: NDArray[Any], threshold: float, certain: float = 1, *, unit_px: float = 1
) -> NDArray[np.uint8]:
    """Give each pixel of an `(H, W)` map 0, `CRACK`, `FAINT` or `STRAIGHT`. It runs from 0 to `certain`.

    `unit_px` of the map's pixels make one at the size at which the photo was searched.
    """
    marked, halo = probability >= DOUBT_SHARE * threshold, round(HALO_PX * unit_px)
    where, mark, span = _pieces(marked, halo // 2)
    values = probability.ravel()[where]
    # A mark's rim is always unsure, and a hairline is half rim: a quarter of its pixels make a core.
    reached = values >= threshold
    sure = values >= threshold + SURE_SHARE * (certain - threshold)
    counts = (np.bincount(mark, sure) > np.bincount(mark, reached) / 4) & (span >= SPECK_PX * unit_px)
    kinds = np.zeros(probability.shape, np.uint8)
    kinds.ravel()[where[reached & counts[mark]]] = CRACK
    solid = kinds > 0

    where, mark, span = _pieces(marked & (grown(solid, halo) == 0))
    kinds.ravel()[where[span[mark] >= FAINT_PX * unit_px]] = FAINT
    kinds.ravel()[_joints(solid, STRAIGHT_PX * unit_px, halo // 2)] = STRAIGHT
    return kinds


def _joints(solid: Flags, shortest: float, link_px: int) -> NDArray[np.intp]:
    """The flat indices of straight runs, and of the stubs and crossings that they leave behind."""
    bands, levels = np.zeros(solid.shape, np.uint8), solid.view(np.uint8) * np.uint8(255)
    for start, end in _long_edges(solid, shortest):
        for corners in _straight_bands(levels, start, end):
            cv2.fillConvexPoly(bands, np.rint(corners).astype(np.int32), 1)
    if not bands.any():
        return np.empty(0, np.intp)
    where, mark, _ = _pieces(solid, link_px)
    in_band = bands.ravel()[where] > 0
    has_joint = (np.bincount(mark, in_band) >= STRAIGHT_SHARE * np.bincount(mark))[mark]
    rest = np.zeros(solid.shape, bool)
    rest.ravel()[where[has_joint & ~in_band]] = True
    left, piece, span = _pieces(rest)
    return np.concatenate([where[has_joint & in_band], left[span[piece] < FAINT_PX]])


def _long_edges(solid: Flags, shortest: float) -> Iterator[tuple[complex, complex]]:
    """The ends, as x + iy, of each long stretch of outline that is roughly straight."""
    for outline in cv2.findContours(solid.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        starts = cv2.approxPolyDP(outline, _EDGE_PX, closed=True)[:, 0] @ (1, 1j)
        ends = np.roll(starts, -1)
        is_long = np.abs(ends - starts) >= shortest
        yield from zip(starts[is_long], ends[is_long], strict=True)


def _straight_bands(levels: NDArray[np.uint8], start: complex, end: complex) -> Iterator[NDArray[np.float64]]:
    """If the band behind an edge is a joint, the `(4, 2)` corners of its stretches between junctions.

    Stretches on the same line beyond the edge's ends are of that joint too.
    """
    length = round(abs(end - start))
    along = (end - start) / length
    inwards = along * -1j  # OpenCV's outlines all keep the mark on one side.
    origin = start - (_EDGE_PX + 2) * inwards - _BEYOND_PX * along
    frame, size = np.array([inwards, along, origin]), (WIDE_PX + 4 * _EDGE_PX, length + 2 * _BEYOND_PX)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    strip = cv2.warpAffine(levels, np.array([frame.real, frame.imag]), size, flags=flags) > 80
    first = strip.argmax(axis=1)
    unbroken = np.logical_and.accumulate(strip | (np.arange(size[0]) < first[:, None]), axis=1)
    widths, own = unbroken.sum(axis=1) - first, slice(_BEYOND_PX, -_BEYOND_PX)
    if (width := np.median(widths[own])) > WIDE_PX or length < STRAIGHT_WIDTHS * width:
        return
    is_plain = (widths > 0) & (widths <= 1.5 * width + 2)
    if len(rows := np.flatnonzero(is_plain[own]) + _BEYOND_PX) < 0.8 * length:
        return
    middle = first + (widths - 1) / 2
    line, leeway = np.polyfit(rows, middle[rows], 1), STRAY_PX + BEND * length
    stray = middle - np.polyval(line, np.arange(len(middle)))
    # Averaging over a few pixels takes out the steps of the pixel grid.
    if np.quantile(np.abs(cv2.blur(stray[rows, None], (1, 7))), 0.9) > leeway:
        return
    on_line = is_plain & (np.abs(stray) <= leeway + 1)
    on_line[own] = is_plain[own]
    reach = (0.75 * width + 3) * np.array([-1, -1, 1, 1])
    for top, stop in np.flatnonzero(np.diff(on_line, prepend=False, append=False)).reshape(-1, 2):
        if stop - top >= FAINT_PX or (stop > _BEYOND_PX and top < _BEYOND_PX + length):
            steps = np.array([top, stop - 1, stop - 1, top])
            corners = origin + steps * along + (np.polyval(line, steps) + reach) * inwards
            yield np.column_stack([corners.real, corners.imag])


def _pieces(
    flags: Flags, link_px: int = 0
) -> tuple[NDArray[np.intp], NDArray[np.int32], NDArray[np.float64]]:
    """The flat indices of the true pixels, the piece of each, and each piece's span.

    Pixels are of one piece if they touch once each has grown by `link_px`.
    """
    where = np.flatnonzero(flags)
    if not len(where):
        return where, np.empty(0, np.int32), np.empty(0)
    count, labels = cv2.connectedComponents(grown(flags, link_px) if link_px else flags.view(np.uint8))
    piece = np.asarray(labels.ravel()[where] - 1, np.int32)
    places = np.divmod(where, flags.shape[1])
    low, high = np.full((2, count - 1), max(flags.shape)), np.zeros((2, count - 1), int)
    for axis in (0, 1):
        np.minimum.at(low[axis], piece, places[axis])
        np.maximum.at(high[axis], piece, places[axis])
    return where, piece, np.hypot(*(high - low + 1))
