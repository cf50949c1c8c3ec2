"""A network's probabilities, as they arrive, to the masks of what counts and of what is in doubt."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from crackkeras.detection import doubt
from crackkeras.detection.packed import Packed
from crackkeras.inference.sizes import shrinking
from crackkeras.inference.tiling import Tile
from crackkeras.measuring.pictures import Windowed
from crackkeras.media.pixels import Box

CERTAIN = 250
"""The level that stands for a probability of 1."""
_WINDOW_PX, _CONTEXT_PX = 4096, 256
_BLOCK_PX = 32  # Marks with an empty block between them have no bearing on each other.


@dataclass(frozen=True)
class Marks:
    """What is marked in one picture. Each is `(H, W)`: an array for a photo, and read by window for a raster.

    Attributes:
        mask: True on the cracks that count.
        doubtful: A mask for each doubt, "faint" or "straight", that any mark has.
        levels: The probability on the marks, from 0 to `CERTAIN`, if a network made them.
    """

    mask: Windowed
    doubtful: dict[str, Windowed] = field(default_factory=dict)
    levels: Windowed | None = None


def find_marks(
    parts: Iterable[tuple[Box, NDArray[np.float32]]],
    shape: tuple[int, ...],
    threshold: float,
    *,
    sort: bool,
    packed: bool = False,
) -> Marks:
    """Gather boxes of probabilities, none overlapping. Unsorted, what reaches the threshold counts."""

    def canvas(dtype: DTypeLike) -> Any:
        return (Packed if packed else np.zeros)(shape, dtype)

    levels, mask, cut = canvas(np.uint8), canvas(bool), math.ceil(threshold * CERTAIN)
    for box, part in parts:
        if len(where := np.flatnonzero(part >= doubt.DOUBT_SHARE * threshold)):
            # Counted from the threshold, so that rounding takes no pixel across it.
            level = np.zeros(part.shape, np.uint8)
            level.ravel()[where] = np.floor((part.flat[where] - np.float32(threshold)) * CERTAIN) + cut
            levels[box] = level
            if not sort:
                mask[box] = level >= cut
    doubtful: dict[str, Any] = {}
    for box, kinds in _sorted_windows(levels, cut, shrinking(shape)) if sort else ():
        mask[box] = kinds == doubt.CRACK
        for name, kind in doubt.DOUBTS.items():
            if (flags := kinds == kind).any():
                doubtful.setdefault(name, canvas(bool))[box] = flags
    return Marks(mask, dict(sorted(doubtful.items())), levels)


def marks_in(probability: NDArray[np.float32], threshold: float, *, sort: bool) -> Marks:
    """`find_marks` in one whole `(H, W)` map."""
    return find_marks(
        [(Tile.whole(*probability.shape).kept, probability)], probability.shape, threshold, sort=sort
    )


def _sorted_windows(levels: Windowed, cut: int, unit_px: float) -> Iterator[tuple[Box, NDArray[np.uint8]]]:
    """Each window that has marks. A mark that crosses its edge is judged by the part in and near it."""
    for top, left in product(*(range(0, side, _WINDOW_PX) for side in levels.shape)):
        above, before, far = min(top, _CONTEXT_PX), min(left, _CONTEXT_PX), _WINDOW_PX + _CONTEXT_PX
        window = levels[top - above : top + far, left - before : left + far]
        if window.any():
            kinds = np.zeros(window.shape, np.uint8)
            for box, group in _groups(window):
                kinds[box] |= doubt.sort_marks(group, cut, CERTAIN, unit_px=unit_px)
            own = np.s_[top : top + _WINDOW_PX, left : left + _WINDOW_PX]
            yield own, kinds[above : above + _WINDOW_PX, before : before + _WINDOW_PX]


def _groups(levels: NDArray[np.uint8]) -> Iterator[tuple[Box, NDArray[np.uint8]]]:
    """The box of each group of marks that lie near each other, and its levels without the other groups."""
    height, width = levels.shape
    rows = np.array([levels[top : top + _BLOCK_PX].max(axis=0) for top in range(0, height, _BLOCK_PX)])
    blocks = np.maximum.reduceat(rows, np.arange(0, width, _BLOCK_PX), axis=1)
    _, labels, bounds, _ = cv2.connectedComponentsWithStats(blocks)
    for number, (x, y, columns, lines, _) in enumerate(bounds.tolist()[1:], 1):
        box = np.s_[y * _BLOCK_PX : (y + lines) * _BLOCK_PX, x * _BLOCK_PX : (x + columns) * _BLOCK_PX]
        own = (labels[y : y + lines, x : x + columns] == number).repeat(_BLOCK_PX, 1).repeat(_BLOCK_PX, 0)
        yield box, levels[box] * own[: levels[box].shape[0], : levels[box].shape[1]]
