"""The places along a crack where its width is read."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crackkeras.measuring.centrelines import Centreline
from crackkeras.measuring.pictures import Floats, Ints
from crackkeras.measuring.profiles import LINES

STATION_PX = 16


class ReadFrom:
    """What a stretch's width was read from. A gap is where the mask is broken."""

    PHOTO = 0
    MASK = 1
    GAP = 2


@dataclass(frozen=True)
class Stations:
    """The `n` places along a crack where its width is read, each for a short stretch.

    Attributes:
        branch: Which of the crack's centrelines each is on.
        points: `(n, 2)` as x, y.
        normals: `(n, 2)`, unit vectors across the crack.
        stretch_px: The length of crack that each stands for.
        source: One of `ReadFrom`'s numbers.
        resolved: Where there is a width, and not only a range.
        read_px: `(n, 3)`: the least that the width can be, the best guess, and the most.
        held_px: The same, cut down to what holds over a length, which a pore or a chip does not.
    """

    branch: Ints
    points: Floats
    normals: Floats
    stretch_px: Floats
    source: Ints
    resolved: NDArray[np.bool_]
    read_px: Floats
    held_px: Floats

    @property
    def width_px(self) -> Floats:
        """The width, or NaN where it is not known."""
        return np.where(self.resolved, self.read_px[:, 1], np.nan)

    @property
    def width_under_px(self) -> Floats:
        """A bound where the photo shows the crack to be too fine for a width, else NaN."""
        return np.where(~self.resolved & (self.source == ReadFrom.PHOTO), self.read_px[:, 2], np.nan)

    @property
    def is_read(self) -> NDArray[np.bool_]:
        """Where the best guess rests on more than the width of a mask that may be loose."""
        return np.asarray(self.resolved | (self.source == ReadFrom.PHOTO))

    def __getitem__(self, some: slice) -> Stations:
        return Stations(*(values[some] for values in vars(self).values()))

    def widest(self, *, has_width: bool) -> int:
        """The station that sets the greatest width, or else the top of its range."""
        column = 1 if has_width else 2
        held, read = self.held_px[:, column], self.read_px[:, column]
        return int(
            np.where(self.is_read | (not has_width), held - 1e-3 * np.abs(read - held), -np.inf).argmax()
        )

    def edges(self) -> Floats:
        """The `(n, 2, 2)` points on either side of the crack, NaN where its width is not known."""
        half = self.normals * self.width_px[:, None] / 2
        return np.stack([self.points - half, self.points + half], axis=1)


def place_stations(centrelines: list[Centreline]) -> tuple[Stations, Floats, Floats]:
    """Space stations evenly along each core, with the mask's width.

    Also returns the `(n, LINES, 2)` points and normals of the lines across the crack that make up each.
    """
    sizes = np.array([len(line.core) for line in centrelines])
    counts = np.maximum(np.rint(sizes / STATION_PX), 1).astype(int)
    branch = np.repeat(np.arange(len(sizes)), counts)
    stretch = (sizes / counts)[branch]
    nth = np.arange(len(branch)) - (counts.cumsum() - counts)[branch]
    first, last = (sizes.cumsum() - sizes)[branch, None], sizes.cumsum()[branch, None] - 1
    at = first + ((nth[:, None] + (np.arange(LINES) + 0.5) / LINES) * stretch[:, None]).astype(int)

    core = np.concatenate([line.core for line in centrelines], dtype=np.float32)
    radii = np.concatenate([line.radius for line in centrelines])[at]
    in_gap = np.concatenate([line.in_gap for line in centrelines])[at].sum(axis=1) > LINES // 2
    # A wide crack's centreline follows every notch in its edges, so its direction is taken over more of it.
    span = np.maximum(radii, 4).astype(int)
    tangents = core[np.minimum(at + span, last)] - core[np.maximum(at - span, first)]
    normals = _unit(tangents[..., ::-1] * np.array([1, -1], np.float32))
    middles = core[at[:, LINES // 2 - 1 : LINES // 2 + 1]].mean(axis=1)
    # The first and last stations also stand for what lies between the core and the tips.
    ends = core[np.column_stack([sizes.cumsum() - sizes, sizes.cumsum() - 1])]
    beyond = np.linalg.norm([line.tips for line in centrelines] - ends, axis=2)
    stretch[counts.cumsum() - counts] += beyond[:, 0]
    stretch[counts.cumsum() - 1] += beyond[:, 1]
    width = np.repeat(2 * radii.mean(axis=1, keepdims=True, dtype=float) - 1, 3, axis=1)
    source = np.where(in_gap, ReadFrom.GAP, ReadFrom.MASK)
    stations = Stations(branch, middles, _unit(normals.sum(axis=1)), stretch, source, ~in_gap, width, width)
    return stations, core[at], normals


def by_crack_mean(values: Floats, weights: Floats, crack: Ints) -> Floats:
    """At each station, the weighted mean over its crack. NaN where a crack has no weight."""
    total = np.bincount(crack, weights).astype(float)
    total[total == 0] = np.nan
    return np.asarray(np.bincount(crack, np.where(weights > 0, values, 0) * weights) / total)[crack]


def by_crack_median(values: Floats, weights: Floats, crack: Ints) -> Floats:
    """Like `by_crack_mean`. Cracks are numbered in order from 0."""
    order, total = np.lexsort((values, crack)), np.bincount(crack, weights)
    middle = weights[order].cumsum().searchsorted(total.cumsum() - total / 2 - 1e-6)
    return np.where(total > 0, values[order[middle.clip(max=len(order) - 1)]], np.nan)[crack]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.hypot(vectors[..., :1], vectors[..., 1:]), 1e-9))
