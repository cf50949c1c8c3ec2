"""The gaps in a raster whose no-data value is black or white, which real pixels can be too.

The value alone errs both ways: an open crack reaches black, and lossy compression leaves a gap nearly black.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.media.pixels import grown

_ROUNDING = 2  # Levels by which JPEG strays inside a gap.
_RINGING = 4  # At the rim it strays by up to the step to the ground, divided by this.
_BLOCK = 16  # Ringing stays within a block of this many pixels.
_TRIM = 4
_WIDE = 24  # Half the width from which a run is a gap, whatever its shape.
_STRAIGHT = 32  # Half the length from which an edge along the grid is a seam.
_REACH = 64  # How far a gap's corners and inlets run on.

NEAR_PX = _REACH + 2 * _TRIM
CONTEXT_PX = 2 * (_BLOCK + _REACH + _STRAIGHT)


def distance_from(level: int, pixels: NDArray[np.uint8]) -> NDArray[Any]:
    """How many grey levels each RGB pixel is from black, 0, or white, 255."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return 255 - grey if level else grey


def may_have_gaps(distance: NDArray[Any]) -> bool:
    """A quick look. False means that there is no gap further than `NEAR_PX` inside a window."""
    pure = distance <= _ROUNDING
    return bool(pure.any() and (_fits(pure, 0, 2).any() or _fits(pure, 2, 0).any()))


def find_gaps(distance: NDArray[Any]) -> NDArray[np.bool_]:
    """Where nothing was seen, by `distance_from` the no-data value. It depends on `CONTEXT_PX` around."""
    exact, pure = (distance == 0).view(np.uint8), (distance <= _ROUNDING).view(np.uint8)
    ringing = (distance <= grown(distance, _BLOCK) // _RINGING) & grown(pure, _BLOCK) | pure
    blended = distance < 0.7 * grown(distance, 1)
    strict, loose = _runs_that_are_gaps(exact, exact), _runs_that_are_gaps(pure, ringing)
    if not (strict.any() or loose.any()):
        return np.zeros(distance.shape, bool)
    loose |= grown((grown(loose, 1) & (loose | blended)) > exact, _TRIM)
    # Where a gap steps straight up to the ground, nothing was compressed or resampled, and it is exact.
    rim = grown(strict, 1) > strict
    is_clean = _count_near(rim) > 3 * _count_near(rim & (ringing | blended)) + _REACH
    return np.asarray(strict | loose & ~is_clean, bool)


def _runs_that_are_gaps(pure: NDArray[Any], blank: NDArray[Any]) -> NDArray[Any]:
    """The runs of `blank` that are wide, follow the raster's edge or a seam, or are neat holes."""
    seeds = _fits(blank, _WIDE, _WIDE) & _fits(pure, _WIDE // 2, _WIDE // 2) | _seams(pure)
    for edge in (np.s_[:1], np.s_[-1:]):
        seeds[edge] |= _fits(blank[edge], 0, _WIDE) & _fits(pure[edge], 0, 2)
        seeds[:, edge] |= _fits(blank[:, edge], _WIDE, 0) & _fits(pure[:, edge], 2, 0)
    count, numbered, sizes, _ = cv2.connectedComponentsWithStats(blank)
    runs = np.asarray(numbered, np.int32)
    is_seeded = np.bincount(runs[seeds > 0], minlength=count) > 0
    area, span = sizes[:, cv2.CC_STAT_AREA], sizes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1)
    # A crack's black core is long, and has dark flanks.
    is_compact = (span > _TRIM) & (span <= _REACH) & (area >= 0.4 * span**2)
    is_hole = is_compact & (np.bincount(runs[blank > pure], minlength=count) <= 0.1 * area)
    is_hole[0] = False  # Run 0 is all that is not blank.
    gaps = np.zeros(runs.shape, np.uint8)
    if is_seeded.any():
        gaps |= is_seeded.take(runs) & grown(seeds, _REACH)
    if is_hole.any():
        gaps |= is_hole.take(runs)
    return gaps


def _count_near(mask: NDArray[Any]) -> NDArray[Any]:
    return cv2.boxFilter(mask.view(np.uint8), cv2.CV_32S, (2 * (_REACH + _BLOCK) + 1,) * 2, normalize=False)


def _seams(pure: NDArray[np.uint8]) -> NDArray[Any]:
    """Edges that follow a row or a column exactly, as between the sheets of a mosaic."""
    level = pure > cv2.erode(pure, np.ones((3, 1), np.uint8))
    upright = pure > cv2.erode(pure, np.ones((1, 3), np.uint8))
    return np.asarray(_fits(level, 0, _STRAIGHT) | _fits(upright, _STRAIGHT, 0))


def _fits(mask: NDArray[Any], rows: int, columns: int) -> NDArray[Any]:
    """What a rectangle of these half sides can cover while it stays within a mask."""
    shape = np.ones((2 * rows + 1, 2 * columns + 1), np.uint8)
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, shape, borderValue=(0,))
