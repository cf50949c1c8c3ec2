"""Reading a mask or a photo a window at a time, so that neither need fit in memory."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Complexes = NDArray[np.complexfloating[Any, Any]]

WINDOW_PX = 2048
_LINEAR = ((np.arange(256) / 255) ** 2.2).astype(np.float32)
_MOST_LINES = 8192  # cv2.remap takes under 32,767 rows, and fewer keep its arrays small.


class Windowed(Protocol):
    """An array, or anything that gives one for `picture[top:bottom, left:right]`, such as a file on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, window: tuple[slice, slice], /) -> NDArray[Any]: ...


def linear_light(photo: NDArray[np.uint8]) -> Floats:
    """Turn a grey or RGB photo into float32 `(H, W)` light from 0 to 1, in which a lens blurs evenly."""
    colour = photo.ndim == 3 and photo.shape[2] > 1
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) if colour else photo
    return np.asarray(cv2.LUT(grey, _LINEAR), np.float32)


def sample_light(photo: Windowed, origins: Floats, steps: Floats, count: int) -> Floats:
    """Read linear light at `count` points along each of `n` lines. Past the border, the border repeats.

    `origins` and `steps` are `(n, 2)` as x, y, with pixel centres at whole numbers. Returns `(n, count)`.
    """
    light = np.empty((len(origins), count), np.float32)
    for lines, crop, x, y in _crops(photo, origins, steps, count):
        light[lines] = cv2.remap(linear_light(crop), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return light


def sample_roughly(photo: Windowed, origins: Floats, steps: Floats, count: int) -> Floats:
    """Like `sample_light`, and quicker for a few lines. It blends levels, so edges move slightly."""
    light = np.empty((len(origins), count), np.float32)
    for lines, crop, x, y in _crops(photo, origins, steps, count):
        levels = cv2.remap(crop, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        light[lines] = linear_light(np.asarray(levels, np.uint8))
    return light


def sample_strip(
    photo: Windowed, origin: Floats, right: Floats, down: Floats, shape: tuple[int, int]
) -> Floats:
    """Linear light on a grid of `shape`, given its first point and the steps along its rows and columns."""
    corners = origin + np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * shape @ (down, right)
    crop, corner = _crop(photo, corners)
    flags, matrix = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, np.array([right, down, origin - corner]).T
    levels = cv2.warpAffine(crop, matrix, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return linear_light(np.asarray(levels, np.uint8))


def sample_mask(mask: Windowed, origins: Floats, steps: Floats, count: int) -> NDArray[np.bool_]:
    """Like `sample_light`, for whether each point is on the crack. Past the border, none is."""
    inside = np.empty((len(origins), count), bool)
    for lines, crop, x, y in _crops(mask, origins, steps, count):
        marks = crop if crop.itemsize == 1 else crop != 0
        inside[lines] = cv2.remap(marks.view(np.uint8), x, y, cv2.INTER_NEAREST)
    return inside


def by_window(points: Floats) -> list[Ints]:
    """Group the indices of `(n, 2)` points by the window that they fall in."""
    if len(points) and points.max() < WINDOW_PX:
        return [np.arange(len(points))]
    column, row = (points // WINDOW_PX).T
    order = np.lexsort((column, row))
    changes = np.flatnonzero((np.diff(row[order]) != 0) | (np.diff(column[order]) != 0)) + 1
    return np.split(order, changes) if len(order) else []


def _crops(
    picture: Windowed, origins: Floats, steps: Floats, count: int
) -> Iterator[tuple[Ints, NDArray[Any], Floats, Floats]]:
    """Yield batches of nearby lines, the part of the picture under them, and their points within it."""
    along = np.array([np.ones(count), np.arange(count)], np.float32)
    for nearby in by_window(origins + steps * (count // 2)):
        for start in range(0, len(nearby), _MOST_LINES):
            lines = nearby[start : start + _MOST_LINES]
            first, step = origins[lines], steps[lines]
            crop, corner = _crop(picture, np.concatenate([first, first + step * (count - 1)]))
            x, y = np.array([first - corner, step], np.float32).T @ along
            yield lines, crop, x, y


def _crop(picture: Windowed, points: Floats) -> tuple[NDArray[Any], tuple[int, int]]:
    """The part of a picture that holds the points, or lies nearest to them, and its first pixel's x, y."""
    (left, right), (top, bottom) = (
        [min(max(end, 0), size - 1) for end in (math.floor(values.min()), math.ceil(values.max()))]
        for values, size in zip(points.T, picture.shape[1::-1], strict=True)
    )
    return picture[top : bottom + 1, left : right + 1], (left, top)
