"""Alligator cracking: cracks that part a surface into cells."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.measuring.pictures import Floats

LEAST_CELLS = 4
_LEAST_BRANCHES = 9  # Fewer cannot part that many.
_CANVAS_PER_BRANCH = 1000
_OPEN_SHARE = 0.7
_LEAST_SHARE = 0.15  # Cells that take up less of a crack than this are a spall on it.


def find_pattern(
    lines: list[Floats], length_px: float, width_px: float
) -> tuple[int, int] | tuple[None, None]:
    """The number of cells between a crack's centrelines and their area in pixels, if they make a pattern.

    A cell need not be quite closed, since masks miss the finest cracks. The islands in a braided crack,
    which are hardly wider than it is, are no cells.
    """
    if len(lines) < _LEAST_BRANCHES:
        return None, None
    points = np.concatenate(lines)
    low, size = points.min(axis=0), np.ptp(points, axis=0)
    shrink = max(2, min(width_px, 8), math.sqrt(size.prod() / (_CANVAS_PER_BRANCH * len(lines))))
    margin = int(size.min() / shrink / 4) + 2
    surface = np.ones((size[::-1] / shrink).astype(int) + 2 * margin + 2, np.uint8)
    cv2.polylines(
        surface, [np.rint((line - low) / shrink).astype(np.int32) + margin for line in lines], False, 0
    )
    clearance = _clearance(surface)

    cells, radii, smallest = np.zeros(surface.shape, bool), [], max(5, 1.5 * width_px) / shrink
    reach = 0.5
    while reach < margin - 1:
        # Thickening the lines shuts each doorway narrower than twice the reach.
        count, numbered = cv2.connectedComponents((clearance > reach).view(np.uint8), connectivity=4)
        rooms, radius = np.asarray(numbered, np.int32), np.zeros(count, np.float32)
        np.maximum.at(radius, rooms.ravel(), clearance.ravel())
        is_cell = radius >= max(smallest, reach / _OPEN_SHARE)
        is_cell[[0, rooms[0, 0]]] = is_cell[rooms[cells]] = False
        cells |= is_cell[rooms]
        radii += radius[is_cell].tolist()
        reach = max(2, 1.6 * reach)
    if len(radii) < LEAST_CELLS:
        return None, None

    # The outline wraps the cells, and whatever lies as closely between cracks as they do.
    wrap = min(2 * float(np.median(radii)), margin - 1)
    depth = _clearance(_clearance((clearance <= wrap) | cells) > wrap)
    core = max(smallest, 2)  # Lone cracks that lead away have none.
    area = (_clearance(depth <= core) <= core) & (depth > 0) | cells
    rim = np.count_nonzero(area & (depth <= 1))  # The outermost centrelines run through these pixels.
    area_px = round((np.count_nonzero(area) - rim / 2) * shrink**2)
    sides_px = 2 * math.sqrt(area_px * len(radii))
    return (len(radii), area_px) if sides_px >= _LEAST_SHARE * length_px else (None, None)


def _clearance(inside: NDArray[np.uint8] | NDArray[np.bool_]) -> Floats:
    return np.asarray(cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5), np.float32)
