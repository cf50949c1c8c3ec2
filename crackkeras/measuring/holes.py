"""Holes in a mask that are no islands of surface. The skeleton would run round each twice."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.measuring.pictures import Ints, Windowed, linear_light

_PINHOLE_RADIUS_PX = 4
_PINHOLE_AREA_PX = 400
_WIDEST_HOLLOW_PX = 32


def without_holes(ragged: NDArray[np.uint8], photo: Windowed | None, origin: Ints) -> NDArray[np.uint8]:
    """Fill nicks, pinholes, and hollows where a network has marked only the edges of a wide crack.

    `ragged` is a 0/1 part of a mask, whose first pixel is at the photo's x, y `origin`.
    """
    crack = np.asarray(cv2.morphologyEx(ragged, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)), np.uint8)
    holes = []
    for outline in cv2.findContours(crack, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if (area := cv2.contourArea(outline, oriented=True)) <= 0:  # Outer outlines run the other way round.
            continue
        size = 2 * area / cv2.arcLength(outline, closed=True)  # A round hole's radius, or a long one's width.
        is_pinhole = size < _PINHOLE_RADIUS_PX and area < _PINHOLE_AREA_PX
        if is_pinhole or (
            photo is not None and size < _WIDEST_HOLLOW_PX and _is_dark(outline, crack, photo, origin)
        ):
            holes.append(outline)
    for outline in holes:
        cv2.fillPoly(crack, [outline], 1)
    return crack


def _is_dark(outline: NDArray[Any], crack: NDArray[np.uint8], photo: Windowed, origin: Ints) -> bool:
    """Whether the photo in a hole looks like the crack round it, rather than the surface beyond that."""
    corner, size = np.reshape(cv2.boundingRect(outline), (2, 2))
    low = np.maximum(np.maximum(origin + corner - _WIDEST_HOLLOW_PX, origin), 0)
    high = np.minimum(origin + corner + size + _WIDEST_HOLLOW_PX, origin + crack.shape[::-1])
    (left, top), (right, bottom) = low.tolist(), np.minimum(high, photo.shape[1::-1]).tolist()
    light = linear_light(photo[top:bottom, left:right])
    x, y = (low - origin).tolist()
    marked = crack[y : y + len(light), x : x + light.shape[1]] > 0
    within = cv2.fillPoly(np.zeros(light.shape, np.uint8), [outline], 1, offset=(-x, -y)) > 0
    if (marked | within).all():
        return False
    hole, band, surface = (light[part].mean() for part in (within & ~marked, marked, ~(marked | within)))
    return bool(band < 0.8 * surface and hole - band < 0.25 * (surface - band))
