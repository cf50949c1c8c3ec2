"""From a person's few clicks to a line: along a dark path in the photo, or along a mark."""

import math
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crackkeras.errors import InputError
from crackkeras.measuring.pictures import Floats, Windowed, sample_roughly
from crackkeras.results.marks import Mark, along, links
from crackkeras.results.records import Record

FARTHEST_PX = 4000
_MOST_POINTS = 10_000
_SEARCHED_PIXELS = 250_000
_SNAP_PX = 4
_ACROSS_PX = 96
_PLAIN_WIDTH_PX = 3.0


def checked_points(record: Record, given: ArrayLike, fewest: int, most: int = _MOST_POINTS) -> Floats:
    """Points as an `(n, 2)` array. Those outside the picture go to its border."""
    try:
        points = np.array(given, float)
    except TypeError, ValueError:
        points = np.empty(0)
    if points.shape[1:] != (2,) or not fewest <= len(points) <= most or not np.isfinite(points).all():
        count = fewest if fewest == most else f"{fewest} to {most:,}"
        raise InputError(f"the points are {given!r:.60}; give {count} pairs of x, y")
    return points.clip(-0.5, np.array([record.width, record.height]) - 0.5)


def dark_path(photo: Windowed | None, clicks: Floats) -> tuple[Floats, float]:
    """The `(n, 2)` line that follows a crack through the clicks, and the width of its dark band."""
    if max(math.dist(*pair) for pair in pairwise(clicks)) > FARTHEST_PX:
        raise InputError(f"two clicks are over {FARTHEST_PX:,} px apart; click along the crack more often")
    if photo is None:
        return clicks, _PLAIN_WIDTH_PX
    ends = [_darkest_near(photo, click) for click in clicks]
    line = _smooth(along([np.concatenate([_route(photo, *pair) for pair in pairwise(ends)])]), 5)
    line, width_px = _centred(photo, line)
    return simplified(line), width_px


def stretch_of(mark: Mark, start: Floats, end: Floats) -> Floats:
    """The way along a mark between the points nearest to two clicks. A tip or a fork close by is taken."""
    from scipy.sparse.csgraph import dijkstra

    points, tips = mark.points, np.concatenate([line[[0, -1]] for line in mark.lines])

    def nearest(click: Floats) -> int:
        on_line = points[np.hypot(*(points - click).T).argmin()]
        apart = np.hypot(*(tips - on_line).T)
        place = tips[apart.argmin()] if apart.min() <= 6 + mark.width_px / 2 else on_line
        return int(np.hypot(*(points - place).T).argmin())

    first, way = nearest(start), [nearest(end)]
    graph = links(points, 6).power(2)  # Squared, so that the way skips no point.
    before = dijkstra(graph, indices=first, return_predecessors=True)[1]
    while before[way[-1]] >= 0:
        way.append(int(before[way[-1]]))
    if way[-1] != first or len(way) < 8:
        raise InputError("the two points mark no stretch of one crack; click at both ends of the part to cut")
    return simplified(points[way])


def simplified(line: Floats) -> Floats:
    return np.asarray(cv2.approxPolyDP(line.astype(np.float32), 0.3, closed=False)[:, 0], float)


def _grey(photo: Windowed, points: Floats, margin: float) -> tuple[Floats, Floats]:
    """The blurred levels round some points, and their first pixel's x, y."""
    left, top = np.maximum(points.min(axis=0) - margin, 0).astype(int).tolist()
    right, bottom = (points.max(axis=0) + margin + 1).astype(int).tolist()
    grey = cv2.cvtColor(np.ascontiguousarray(photo[top:bottom, left:right]), cv2.COLOR_RGB2GRAY)
    blurred = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)
    return np.asarray(blurred, np.float32) + 5, np.array([left, top], float)


def _darkest_near(photo: Windowed, click: Floats) -> Floats:
    grey, corner = _grey(photo, click[None], _SNAP_PX)
    places = np.argwhere(grey > 0)[:, ::-1] + corner
    return np.asarray(places[(grey.ravel() + np.hypot(*(places - click).T)).argmin()])


def _route(photo: Windowed, start: Floats, end: Floats) -> Floats:
    from skimage.graph import route_through_array

    grey, corner = _grey(photo, np.array([start, end]), max(24, math.dist(start, end) / 3))
    # Dark against its own surroundings finds a hairline; dark against the whole finds a wider gap.
    around = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((31, 31), np.uint8))
    cost = (grey / (around**0.75 * np.median(grey) ** 0.25)) ** 8 + 0.01
    step = math.ceil(math.sqrt(cost.size / _SEARCHED_PIXELS))
    least = cv2.erode(cost.astype(np.float32), np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
    first, last = ((point - corner)[::-1].astype(int) // step for point in (start, end))
    way = np.array(route_through_array(least, first, last)[0])[:, ::-1]
    return np.asarray(way * step + (step - 1) / 2 + corner)


def _centred(photo: Windowed, line: Floats) -> tuple[Floats, float]:
    """The cheapest way cuts a wide crack's corners, so each point is moved to the middle of the dark band."""
    tangents = np.gradient(_smooth(line, 31), axis=0)
    normals = tangents[:, ::-1] * (1, -1) / np.maximum(np.hypot(*tangents.T), 1e-9)[:, None]
    light = sample_roughly(photo, line - _ACROSS_PX * normals, normals, 2 * _ACROSS_PX + 1)
    light = np.asarray(cv2.blur(light, (1, 5)))
    is_dark = light < (light[:, [_ACROSS_PX]] + np.percentile(light, 65, axis=1, keepdims=True)) / 2
    ahead, behind = (
        np.logical_and.accumulate(is_dark[:, _ACROSS_PX::way], axis=1).sum(axis=1) for way in (1, -1)
    )
    width_px = max(float(np.median(ahead + behind - 1)), _PLAIN_WIDTH_PX)
    shift = np.where(ahead + behind <= 2 * width_px, (ahead - behind) / 2, 0)
    return _smooth(line + shift[:, None] * normals, 2 * round(width_px / 2) + 1), width_px


def _smooth(line: Floats, count: int) -> Floats:
    """A running mean that leaves the ends where they are."""
    padded = np.pad(line, ((count // 2,) * 2, (0, 0)), "reflect", reflect_type="odd")
    return np.column_stack([np.convolve(values, np.ones(count) / count, "valid") for values in padded.T])
