"""The printed ArUco marker that gives a photo its scale and corrects its perspective."""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.measuring.pictures import Floats, sample_light
from crackkeras.measuring.scale import Scale

SMALLEST_PX = 48
CELLS = 6  # Four of code, and the black border.
CARD = 1.5  # The side of the white card that it is printed on, over its own.
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
_SEARCH_PX = 1600
_SAMPLES = 32
_MOST_BEND = 0.04  # Of a cell.
# Errors in perspective grow with the distance from the marker over its area. They are a few percent here.
_REACH_PER_AREA = 0.25


class Marker(NamedTuple):
    """A marker's number in the dictionary, and its `(4, 2)` corners to within a few pixels."""

    number: int
    corners: Floats


def marker_cells(number: int = 0) -> NDArray[np.uint8]:
    """A marker of OpenCV's `DICT_4X4_50`, one pixel a cell: 0 black, 255 white."""
    return np.asarray(cv2.aruco.generateImageMarker(_dictionary(), number, CELLS), np.uint8)


def find_markers(photo: NDArray[np.uint8]) -> list[Marker]:
    """Every marker in a photo, largest first. They are sought in smaller copies."""
    options = cv2.aruco.DetectorParameters()
    options.errorCorrectionRate = 0
    options.adaptiveThreshWinSizeMin = options.adaptiveThreshWinSizeMax = 23
    options.minMarkerDistanceRate = 0.05  # Or the card's outline, on a dark surface, would hide the marker's.
    detector = cv2.aruco.ArucoDetector(_dictionary(), options)
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) if photo.ndim == 3 else photo
    shrink = max(1, min(max(grey.shape) // _SEARCH_PX, *grey.shape))
    markers: list[Marker] = []
    # The second look is closer, and in the logarithm of the light, where shaded white still reads as white.
    for factor, levels in (
        (shrink, np.arange(256)),
        (max(1, shrink // 2), 89 * np.log1p(np.arange(256) / 16)),
    ):
        small = cv2.resize(grey, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        outlines, numbers, _ = detector.detectMarkers(cv2.LUT(small, levels.astype(np.uint8)))
        for outline, number in zip(outlines, np.ravel(numbers), strict=False):
            corners = (outline[0] + 0.5) * factor - 0.5
            middle = corners.mean(axis=0).tolist()
            if all(cv2.pointPolygonTest(known.corners, middle, False) < 0 for known in markers):
                markers.append(Marker(int(number), corners))
    return sorted(markers, key=lambda marker: -cv2.contourArea(marker.corners))


def marker_scale(photo: NDArray[np.uint8], markers: list[Marker], side_mm: float) -> Scale | None:
    """The scale of the plane that the first sound marker lies in, or None if there is none to trust."""
    for marker in markers:
        corners = _refined(photo, marker.number, marker.corners)
        if corners is not None and (area := cv2.contourArea(corners)) >= SMALLEST_PX**2:
            matrix = cv2.getPerspectiveTransform(corners, _SQUARE * np.float32(side_mm))
            return Scale(np.asarray(matrix, float), "marker", corners, _REACH_PER_AREA * area)
    return None


def without_markers(mask: NDArray[np.generic], markers: list[Marker]) -> NDArray[np.bool_]:
    """A copy of the mask, cleared over each marker's card, whose print a network may take for cracks."""
    cleared = (mask != 0).view(np.uint8)
    for marker in markers:
        to_picture = cv2.getPerspectiveTransform(_SQUARE, marker.corners)
        card = cv2.perspectiveTransform((_SQUARE[None] - 0.5) * 1.08 * CARD + 0.5, to_picture)
        cv2.fillPoly(cleared, [np.rint(card[0]).astype(np.int32)], 0)
    return np.asarray(cleared.view(bool))


def _dictionary() -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)


def _refined(photo: NDArray[np.uint8], number: int, rough: Floats) -> Floats | None:
    """Place the corners by every edge in the pattern. None if they do not lie in one plane, as on bent paper.

    Each edge is read against the black and white beside it, so a shadow across the marker does not move it.
    """
    points, across, whiter = _edges(number)
    square = _SQUARE * CELLS
    to_picture = cv2.getPerspectiveTransform(square, rough.astype(np.float32))
    # How far each edge moves with the eight terms of a homography, and with white bleeding into black.
    terms = np.column_stack([points, np.ones(len(points))])
    along = (points * across).sum(axis=1, keepdims=True)
    moves = np.column_stack([across[:, :1] * terms, across[:, 1:] * terms, -along * points, whiter])
    for _ in range(4):
        first, last = (
            cv2.perspectiveTransform((points + side * across)[None], to_picture)[0] for side in (-0.45, 0.45)
        )
        light = sample_light(photo, first, (last - first) / (_SAMPLES - 1), _SAMPLES)
        before, after = light[:, :3].mean(axis=1), light[:, -3:].mean(axis=1)
        seen = (after - before) * whiter > 0.3 * np.maximum(before, after)
        if seen.mean() < 0.8:
            return None
        offsets = 0.9 * (0.5 - (light.mean(axis=1) - before)[seen] / (after - before)[seen])
        change = np.linalg.lstsq(moves[seen], offsets)[0]
        to_picture = to_picture @ (np.eye(3) + np.append(change[:8], 0).reshape(3, 3))
    is_flat = np.std(moves[seen] @ change - offsets) < _MOST_BEND
    return np.asarray(cv2.perspectiveTransform(square[None], to_picture)[0]) if is_flat else None


def _edges(number: int) -> tuple[Floats, Floats, Floats]:
    """Points on the pattern's edges, in cells; the axis across each; and 1 if white lies ahead, else -1."""
    white, edges = np.pad(marker_cells(number) / 255, 1, constant_values=1), []
    for row, column, part in product(range(CELLS + 1), range(CELLS + 1), (0.3, 0.4, 0.5, 0.6, 0.7)):
        cell = white[row, column]
        edges.append([column, row - part, 1, 0, white[row, column + 1] - cell])
        edges.append([column - part, row, 0, 1, white[row + 1, column] - cell])
    table = np.array([edge for edge in edges if edge[4]])
    return table[:, :2], table[:, 2:4], table[:, 4]
