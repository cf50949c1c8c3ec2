"""A record's cracks and marks in doubt as lines in the picture, and the pixels that belong to them."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from crackkeras.errors import InputError
from crackkeras.measuring.pictures import Floats, Windowed
from crackkeras.media.pixels import edges_of
from crackkeras.results.records import Measures, Record

if TYPE_CHECKING:
    from scipy.spatial import KDTree

Flags = NDArray[np.bool_]
StoredShape = dict[str, Any]
"""One crack, as `Crack.shape_to_json` gives it."""

NOWHERE = np.empty((0, 2))
_SHARED_PX = (
    1.5  # A pixel about as near to two lines belongs to both, so that neither breaks where they meet.
)


@dataclass(eq=False)
class Mark:
    """A crack or a mark in doubt. Its shape is read only when it is needed.

    Attributes:
        verdict: What a person said of it.
        change: Whether a person drew it, or changed its extent.
    """

    measures: Measures
    read_shape: Callable[[], StoredShape]
    verdict: Literal["accepted", "rejected"] | None = None
    change: Literal["added", "edited"] | None = None

    @property
    def number(self) -> int:
        return int(self.measures["number"])

    @property
    def counts(self) -> bool:
        """Whether it is in the totals."""
        return self.verdict == "accepted" or not (self.verdict or self.measures.get("doubt"))

    @property
    def anchor(self) -> tuple[float, ...]:
        get = self.measures.get  # Version 0.1.0 kept no widest place.
        return get("widest_x") or get("number", 0), get("widest_y", 0), get("length_px", 0)

    @property
    def width_px(self) -> float:
        """The width of its mask."""
        return float(self.measures["mask_width_px"])

    @cached_property
    def lines(self) -> list[Floats]:
        return [np.array(line, float) for line in self.read_shape()["centrelines"]]

    @cached_property
    def points(self) -> Floats:
        """`(n, 2)` points along its centrelines, about a pixel apart."""
        return along(self.lines)

    @cached_property
    def widest(self) -> tuple[Floats, Floats]:
        """Where its greatest width was read, and the unit vector across it there."""
        if "widest_x" in self.measures:
            place = np.array([self.measures["widest_x"], self.measures["widest_y"]])
        else:  # Version 0.1.0 kept only the stations.
            stations = self.read_shape()["stations"]
            at = int(np.argmax([width or 0 for width in stations["width_px"]]))
            place = np.array([stations["x"][at], stations["y"][at]])
        apart = np.hypot(*(self.points - place).T)
        near = self.points[apart <= apart.min() + max(8, self.width_px)]
        return place, np.linalg.eigh(np.cov(near.T, bias=True))[1][:, 0]


def marks_of(out: Path, record: Record) -> list[Mark]:
    """A record's cracks, and then its marks in doubt."""

    def read_shape(number: int) -> StoredShape:
        path = out / str(record.shapes)
        try:
            return _shapes(path, path.stat().st_mtime_ns, record.stamp)[number]
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"{path} is missing or damaged; delete it, and repeat the run") from error

    both = (*(record.cracks or ()), *(record.doubtful or ()))
    return [Mark(measures, partial(read_shape, measures["number"])) for measures in both]


@lru_cache(maxsize=4)
def _shapes(path: Path, *_version: object) -> dict[int, StoredShape]:
    stored = json.loads(path.read_bytes())
    return {shape["number"]: shape for shape in stored["cracks"] + stored.get("doubtful", [])}


def along(lines: Iterable[ArrayLike]) -> Floats:
    """`(n, 2)` points along lines, their ends included, at most a pixel apart."""
    parts = [NOWHERE]
    for line in map(np.asarray, lines):
        gone = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum())
        steps = np.linspace(0, gone[-1], int(gone[-1]) + 2)
        parts.append(np.column_stack([np.interp(steps, gone, values) for values in line.T]))
    return np.concatenate(parts)


def tree_of(points: Floats) -> KDTree:
    from scipy.spatial import KDTree

    return KDTree(points)


def distances(points: Floats, others: Floats, most: float = np.inf) -> Floats:
    """From each point to the nearest of the others. Past `most`, it is infinite."""
    if len(points) and most < np.inf:
        others = others[within(others, points, most)]
    return np.asarray(tree_of(others).query(points, distance_upper_bound=most)[0])


def within(points: Floats, others: Floats, margin: float) -> Flags:
    """Which points lie in the box round the others."""
    low, high = others.min(axis=0) - margin, others.max(axis=0) + margin
    return np.asarray(((points >= low) & (points <= high)).all(axis=1))


def links(points: Floats, reach_px: float) -> Any:
    """The sparse graph of distances between points that are near each other."""
    tree = tree_of(points)
    graph = tree.sparse_distance_matrix(tree, reach_px, output_type="coo_matrix")
    graph.data += 1e-6  # A distance of zero would read as no link.
    return graph.tocsr()


@dataclass(frozen=True)
class Claim:
    """The marked pixels that belong to some lines, as a mask that is read by window.

    Attributes:
        masks, strokes: What is marked: by the run, and by a person, as a line with its width.
        rivals: Points of other lines. A pixel that is nearer to one of them is theirs.
    """

    shape: tuple[int, ...]
    masks: Sequence[Windowed]
    strokes: Sequence[tuple[Floats, float]]
    points: Floats
    rivals: Floats
    reach_px: float

    def __getitem__(self, box: tuple[slice, slice], /) -> Flags:
        top, bottom, left, right = edges_of(box, self.shape)
        window, corners = (
            np.zeros((bottom - top, right - left), bool),
            np.array([[left, top], [right, bottom]]),
        )
        if not window.size or not len(near := self.points[within(self.points, corners, self.reach_px)]):
            return window
        around = np.array([near.min(axis=0) - self.reach_px, near.max(axis=0) + self.reach_px + 1])
        (x, y), (x_end, y_end) = around.astype(int).clip(*corners).tolist()
        if x == x_end or y == y_end:
            return window
        ink = np.zeros((y_end - y, x_end - x), np.uint8)
        for mask in self.masks:
            ink |= mask[y:y_end, x:x_end]
        for line, width_px in self.strokes:
            draw(ink, line - (x, y), width_px, 1)
        pixels = np.argwhere(ink)[:, ::-1] + (x, y)
        own = distances(pixels, near, self.reach_px)
        is_own = np.isfinite(own) & (own <= distances(pixels, self.rivals, self.reach_px) + _SHARED_PX)
        window[pixels[is_own, 1] - top, pixels[is_own, 0] - left] = True
        return window


def draw(canvas: NDArray[np.uint8], line: Floats, width_px: float, colour: Any) -> None:
    cv2.polylines(canvas, [np.rint(line).astype(np.int32)], False, colour, max(1, round(width_px) - 1))
