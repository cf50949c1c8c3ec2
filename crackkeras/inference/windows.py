"""A network over the wanted places of a photo, in overlapping windows that fade into each other."""

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.inference.card import STRIDE, Feeding
from crackkeras.inference.tiling import Box, Mapper, Network, Part, plan_tiles, run_padded

CELL = 16
"""Wanted places are given as a grid of cells with this side."""

_SMALLEST = 224  # A smaller window would give less context than the networks were trained with.


def blended_map(
    network: Network,
    photo: NDArray[np.uint8],
    feeding: Feeding,
    wanted: NDArray[np.bool_] | None = None,
    mapper: Mapper = map,
) -> NDArray[np.float32]:
    """The crack's probability, float32 `(H, W)`. It is 0 outside the `wanted` cells, if any are given."""
    shape = photo.shape[:2]

    def run(window: Box) -> Part:
        return window, run_padded(network, photo[window], feeding)

    total, weight = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for window, probability in mapper(run, plan_windows(shape, feeding, wanted)):
        fade = np.outer(
            *(_fade(side, length, feeding.margin) for side, length in zip(window, shape, strict=True))
        )
        total[window] += probability * fade
        weight[window] += fade
    np.divide(total, weight, out=total, where=weight > 0)
    if wanted is not None:
        total *= cv2.resize(wanted.view(np.uint8), None, fx=CELL, fy=CELL, interpolation=cv2.INTER_NEAREST)[
            : shape[0], : shape[1]
        ]
    return total


def cells_of(marked: NDArray[np.bool_]) -> NDArray[np.int32]:
    """How many marked pixels each cell holds."""
    rows, columns = (np.append(np.arange(0, side, CELL), side) for side in marked.shape)
    sums = cv2.integral(marked.view(np.uint8))[np.ix_(rows, columns)]
    return np.asarray(np.diff(np.diff(sums, axis=0), axis=1), np.int32)


def plan_windows(shape: tuple[int, ...], feeding: Feeding, wanted: NDArray[np.bool_] | None) -> list[Box]:
    """The tiles that hold wanted cells, each drawn in round them."""
    windows = []
    for tile in plan_tiles(shape[0], shape[1], feeding):
        if wanted is None:
            windows.append(tile.seen)
            continue
        own = wanted[tuple(slice(side.start // CELL, -(-side.stop // CELL)) for side in tile.kept)]
        if own.any():
            rows, columns = (
                _around(np.flatnonzero(own.any(axis=1 - axis)) * CELL + kept.start, seen, feeding.margin)
                for axis, (kept, seen) in enumerate(zip(tile.kept, tile.seen, strict=True))
            )
            windows.append((rows, columns))
    return windows


def _around(cells: NDArray[np.intp], seen: slice, margin: int) -> slice:
    """The part of `seen` that holds the cells which start at these pixels, with room on both sides."""
    first, last = int(cells[0]) - margin, int(cells[-1]) + CELL + margin
    length = -(-max(last - first, _SMALLEST) // STRIDE) * STRIDE
    start = min((first + last - length) // 2, seen.stop - length + STRIDE - 1) // STRIDE * STRIDE
    start = max(start, seen.start)
    return slice(start, min(max(start + length, last), seen.stop))


def _fade(side: slice, length: int, margin: int) -> NDArray[np.float32]:
    """A weight that rises from each end of a window, unless the photo ends there too."""
    at = np.arange(side.stop - side.start, dtype=np.float32) + 0.5
    inside = np.minimum(at if side.start else np.inf, at[::-1] if side.stop < length else np.inf)
    rise = np.minimum(inside / max(2 * margin, 1), np.ones_like(at))
    return np.asarray(rise * rise * (3 - 2 * rise), np.float32)
