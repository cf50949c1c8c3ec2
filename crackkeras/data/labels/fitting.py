"""Whether a label lies on something in its photo, and whether it would lie far better turned or scaled.

Each place in the photo is ranked by how much it is like a dark line. A label's fit is the mean rank along its
middle, in standard deviations above that of the same label put down at random places.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.media.photos import photo_size, read_photo
from crackkeras.media.pixels import shrunk_to
from crackkeras.scoring.thinning import thin

# A label is misplaced if it fits no better than CHANCE, and some other way would fit SURE.
CHANCE, SURE = 2, 5.5
_SIDE_PX = 768
_LARGEST_PX = 100_000_000  # Of a photo. In a larger one, shrinking leaves no crack to see.
_SHORTEST_PX = 60  # At `_SIDE_PX`. A shorter label may fit anywhere by luck.
_SLENDER = 6  # A label under so many widths long is a region, which need not follow a line.
_SHIFTS = np.random.default_rng(0).random((100, 1, 2))
_MOST_POINTS = 400
_SCALES = np.geomspace(1 / 4, 8, 700)
_TURNS = {
    2: "mirrored left to right",
    3: "turned upside down",
    4: "mirrored top to bottom",
    5: "with x and y swapped",
    6: "turned a quarter clockwise",
    7: "mirrored and turned a quarter",
    8: "turned a quarter anticlockwise",
}

Points = NDArray[np.float64]


class Fit:
    """A bool mask of any size, stretched over a photo. That is read only if the mask can be judged."""

    def __init__(self, photo: Path, crack: NDArray[np.bool_]) -> None:
        self._photo, self._size, self._fits = photo, photo_size(photo), dict[int, float]()
        small = shrunk_to(crack * np.uint8(255), _SIDE_PX) > 0
        rows, columns = np.divmod(np.flatnonzero(thin(small)), small.shape[1])
        self._width_px = np.count_nonzero(small) / max(len(rows), 1)
        self._length_px = len(rows)
        fractions = (np.column_stack([columns, rows]) + 0.5) / small.shape[::-1]
        self._points: Points = fractions[:: 1 + len(rows) // _MOST_POINTS]

    def turned(self, orientation: int = 1) -> float:
        """The fit under an EXIF orientation. NaN where it cannot be judged."""
        is_line = self._length_px >= max(_SHORTEST_PX, _SLENDER * self._width_px)
        if not is_line or math.prod(self._size) > _LARGEST_PX:
            return math.nan
        if orientation not in self._fits:
            self._fits[orientation] = self._fit(_turn(self._points, orientation))
        return self._fits[orientation]

    def better_way(self, orientation: int = 1) -> str | None:
        """A way, in words, that puts the label clearly on a crack, if this orientation does not."""
        if not self.turned(orientation) < CHANCE:
            return None
        ways = sorted(self._ways(orientation), key=lambda way: -self._rank(way[0]))
        return next((words for points, words in ways[:5] if self._fit(points) >= SURE), None)

    def _ways(self, orientation: int) -> Iterator[tuple[Points, str]]:
        points, (height, width) = _turn(self._points, orientation), self._size
        yield from ((_turn(points, turn), words) for turn, words in _TURNS.items())
        yield points * (height / width, width / height), "with the photo's width and height swapped"
        yield points * (width / height, height / width), "with the photo's width and height swapped"
        yield points * (width / 100, height / 100), "if its points were percentages"
        for scale in _SCALES[self._length_px * _SCALES >= 2 * _SHORTEST_PX]:
            yield points * scale, f"scaled by {scale:.2f}"

    def _fit(self, points: Points) -> float:
        x, y = (points[:, axis] + _SHIFTS[..., axis] for axis in (0, 1))
        by_chance = self._ranks_at(x - np.floor(x), y - np.floor(y)).mean(axis=1)
        return float((self._rank(points) - by_chance.mean()) / (by_chance.std() + 0.005))

    def _rank(self, points: Points) -> float:
        """Their mean rank. What falls outside the photo ranks lowest."""
        return float(self._ranks_at(*points[(points < 1).all(axis=1)].T).sum() / len(points))

    def _ranks_at(self, x: Points, y: Points) -> Points:
        levels, ranks = self._likeness
        height, width = levels.shape
        return np.asarray(ranks.take(levels.take((y * height).astype(int) * width + (x * width).astype(int))))

    @cached_property
    def _likeness(self) -> tuple[NDArray[np.uint16], Points]:
        """How much each place is like a dark line, in whole levels, and each level's rank from 0 to 1."""
        grey = np.log(
            cv2.cvtColor(shrunk_to(read_photo(self._photo), _SIDE_PX), cv2.COLOR_RGB2GRAY) + np.float32(20)
        )
        smooth = cv2.GaussianBlur(grey, (0, 0), max(1.5, self._width_px / 4))
        xx, yy, xy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
        # A dark line curves the levels upwards across it, and not along it.
        valley = cv2.magnitude(xx - yy, 2 * xy) * (xx + yy > 0)
        near = cv2.dilate(valley, np.ones((3, 3), np.uint8))  # A label may miss its crack by a little.
        levels = (near * (5000 / (near.max() + 1e-9))).astype(np.uint16)
        counts = np.bincount(levels.ravel())
        return levels, (counts.cumsum() - counts / 2) / levels.size


def stretched(labels: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    """Labels at another `(height, width)`, with their hairlines unbroken."""
    moved = np.asarray(cv2.resize(labels, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
    moved[cv2.resize((labels == 1) * np.uint8(255), size[::-1]) > 110] = 1
    return moved


def _turn(points: Points, orientation: int) -> Points:
    """Fractions of a picture's width and height, moved as `decoding.upright` moves its pixels."""
    flips = orientation in (2, 3, 7, 8), orientation in (3, 4, 6, 7)
    points = np.where(flips, 1 - points, points)
    return points[:, ::-1] if orientation > 4 else points
