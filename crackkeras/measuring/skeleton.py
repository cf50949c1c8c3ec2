"""A mask thinned to a list of pixels, a window at a time, so that memory follows the cracks' length."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.measuring.holes import without_holes
from crackkeras.measuring.pictures import WINDOW_PX, Floats, Ints, Windowed
from crackkeras.scoring.thinning import thin

# Thinning is local, so windows agree on cracks up to about this wide.
_MARGIN_PX = 192


@dataclass(frozen=True)
class Skeleton:
    """The pixels along the middle of a mask, in reading order.

    Attributes:
        points: `(n, 2)` as x, y.
        radius: The distance from each to the nearest pixel outside the mask.
        area: Mask pixels booked to each. Only its sum over a connected piece has a meaning.
        at_border: Set on at least one pixel of each piece whose mask touches the picture's border.
    """

    points: Ints
    radius: Floats
    area: Floats
    at_border: NDArray[np.bool_]

    def links(self) -> Ints:
        """Return `(m, 2)` pairs of neighbouring pixels, without diagonals that only cut a corner."""
        keys, own = _keys(self.points), np.arange(len(self.points), dtype=np.int32)
        padded, below = np.append(keys, [-2, -2]), keys + (1 << 32)
        under = keys.searchsorted(below).astype(np.int32)
        has_east, has_west = padded[own + 1] == keys + 1, padded[own - 1] == keys - 1
        has_south = padded[under] == below
        ways = (
            (own + 1, has_east),
            (under, has_south),
            (under, (padded[under] == below + 1) & ~has_east),
            (under - 1, (padded[under - 1] == below - 1) & ~has_west & ~has_south),
        )
        return np.concatenate([(own[there], other[there]) for other, there in ways], axis=1).T


def find_skeleton(mask: Windowed, photo: Windowed | None) -> Skeleton | None:
    """Thin an `(H, W)` mask whose cracks are not zero. Returns None if it has none."""
    corners = product(range(0, mask.shape[0], WINDOW_PX), range(0, mask.shape[1], WINDOW_PX))
    windows = [found for top, left in corners if (found := _thin_window(mask, photo, top, left))]
    if not windows:
        return None
    points, radius, owners, areas, at_border = (np.concatenate(part) for part in zip(*windows, strict=True))
    if not len(points):
        return None
    keys = _keys(points)
    order = keys.argsort(kind="stable")
    owner = _find(keys[order], _keys(owners))
    area, touches = (np.bincount(owner + 1, values, len(order) + 1)[1:] for values in (areas, at_border))
    return Skeleton(points[order], radius[order], area.astype(np.float32), touches > 0)


def _thin_window(
    mask: Windowed, photo: Windowed | None, top: int, left: int
) -> tuple[Ints, Floats, Ints, Ints, Ints] | None:
    """Return a window's skeleton pixels and their radii; and for each piece of mask, the skeleton pixel
    that stands for it, its pixels within the window, and how many of those are on the picture's border.
    """
    height, width = mask.shape[:2]
    low, high = np.array([left, top]), np.minimum([left + WINDOW_PX, top + WINDOW_PX], [width, height])
    (x0, y0), (x1, y1) = np.maximum(low - _MARGIN_PX, 0), np.minimum(high + _MARGIN_PX, [width, height])
    crack = (mask[int(y0) : int(y1), int(x0) : int(x1)] != 0).view(np.uint8)
    x, y, columns, rows = cv2.boundingRect(crack)
    if not rows:
        return None
    crack = np.asarray(
        cv2.copyMakeBorder(crack[y : y + rows, x : x + columns], 2, 2, 2, 2, cv2.BORDER_CONSTANT), np.uint8
    )
    origin = np.array([x0 + x - 2, y0 + y - 2])

    solid = without_holes(crack, photo, origin)
    count, numbered = cv2.connectedComponents(solid)
    labels = np.asarray(numbered, np.int32)

    def count_within(start: Ints, stop: Ints) -> Ints:
        """Each piece's pixels that are both in the window and between two corners."""
        (x0, y0), (x1, y1) = (
            (np.maximum(start, low) - origin).clip(0),
            (np.minimum(stop, high) - origin).clip(0),
        )
        return np.bincount(labels[y0:y1, x0:x1][crack[y0:y1, x0:x1].view(bool)], minlength=count)

    areas = count_within(low, high)
    border = areas - count_within(np.array([1, 1]), np.array([width - 1, height - 1]))

    flat = np.flatnonzero(thin(solid.view(bool)))
    place = (np.column_stack(np.divmod(flat, solid.shape[1])[::-1]) + origin).astype(np.int32)
    outside = np.maximum(low - place, place - high + 1).clip(0).sum(axis=1)
    radius = cv2.distanceTransform(solid, cv2.DIST_L2, cv2.DIST_MASK_5).ravel()[flat]
    # A piece that only grazes the window has its skeleton in the next one: the nearest pixel stands for it.
    nearest = np.argsort(outside, kind="stable")
    pieces, first = np.unique(labels.ravel()[flat[nearest]], return_index=True)
    return place[outside == 0], radius[outside == 0], place[nearest[first]], areas[pieces], border[pieces]


def _keys(points: Ints) -> Ints:
    return (points[:, 1].astype(np.int64) << 32) + points[:, 0]


def _find(keys: Ints, wanted: Ints) -> Ints:
    """The index of each wanted key among the sorted keys, or -1."""
    index = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[index] == wanted, index, -1)
