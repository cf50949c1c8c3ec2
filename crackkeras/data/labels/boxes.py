"""Telling a box around a crack from its outline, when both are saved as four corners."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# A smaller rectangle is a stroke of a brush, or a pixel's worth of a traced mask.
_NARROWEST_PX, _SHORTEST_PX = 12, 40


def is_large_rectangle(points: NDArray[np.float64]) -> bool:
    """Whether a polygon, in pixels, is a rectangle at any angle. Nobody draws one by hand round a crack."""
    corners = points[(points != np.roll(points, 1, axis=0)).any(axis=1)]
    if len(corners) != 4:
        return False
    a, b, c, d = corners
    narrow, long = sorted(np.linalg.norm([b - a, c - b], axis=1))
    # Its diagonals are as long as each other, and cross in their middles. Corners may have been rounded.
    flaw = max(np.linalg.norm(a + c - b - d), abs(np.linalg.norm(c - a) - np.linalg.norm(d - b)))
    return bool(flaw <= 2 and narrow > _NARROWEST_PX and long >= _SHORTEST_PX)


def is_dark_throughout(photo: NDArray[np.uint8], points: NDArray[Any]) -> bool:
    """Whether three quarters of a polygon are darker than what is around it, as in a straight, open gap."""
    left, top = (points.min(axis=0) - 20).clip(0).astype(int)
    right, bottom = (points.max(axis=0) + 20).clip(0).astype(int)
    grey = photo[top:bottom, left:right].mean(axis=2)
    inside = cv2.fillPoly(np.zeros(grey.shape, np.uint8), [(points - (left, top)).astype(np.int32)], (1,)) > 0
    if inside.all() or not inside.any():
        return False
    return bool(np.percentile(grey[inside], 75) < 0.85 * np.median(grey[~inside]))
