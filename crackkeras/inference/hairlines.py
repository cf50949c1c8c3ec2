"""The hairlines that shrinking a photo lost, sought at a larger size and only where that pays."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.inference.sizes import enlarged, shrunk
from crackkeras.inference.tiling import Tile
from crackkeras.inference.windows import Blend, Probability
from crackkeras.media.pixels import Box, grown

MARKED = 0.3
NEAR_PX = 5  # What lies this near to a mark belongs to it.

_CELL_PX = 4  # Marks are followed on a grid this coarse, at a sixteenth of the cost.
_HAIRLINE_PX = 96  # A mark that only a larger size shows must span this.
_RIM_CELLS = 4
_TRACE, _SEEN = 0.01, 0.1
_QUICK_ROUND, _CAREFUL_ROUND = 8, 3

Cells = NDArray[np.bool_]


@dataclass(frozen=True)
class Smaller:
    """What was seen of the photo `factor` times smaller: the verdict, and the quick look alone."""

    found: Probability
    hints: Probability
    factor: float


def with_hairlines(smaller: Smaller, quick: Blend, careful: Blend) -> Probability:
    """What was found, at the size of the photo that the two looks are of, with what only that shows.

    The careful look's probabilities are used up.
    """
    shape, cell = quick.probability.shape, _CELL_PX / smaller.factor
    grid = tuple(-(-side // _CELL_PX) for side in shape)

    def on_grid(levels: NDArray[np.generic]) -> NDArray[np.generic]:
        return enlarged(shrunk(levels, cell), 1, grid)

    unexplained = on_grid(grown(smaller.found >= MARKED, NEAR_PX)) == 0
    # A hairline that was lost mostly leaves a trace.
    traces = np.sqrt(np.asarray(on_grid(smaller.hints), np.float32))
    traces *= (traces >= _TRACE**0.5) & unexplained
    seen = _look(quick, traces, unexplained, _QUICK_ROUND, _long)
    if careful is not quick:
        wanted = _long(seen)
        seen = _look(
            careful, wanted.astype(np.float32), unexplained, _CAREFUL_ROUND, lambda new: new & wanted
        )

    # Each is carried on through the rim of the mark that it leaves, so that the two join.
    rows, columns = (
        at * _CELL_PX for at in np.divmod(np.flatnonzero(grown(_long(seen), _RIM_CELLS)), grid[1])
    )
    within = np.arange(_CELL_PX)
    at = (
        (rows[:, None, None] + within[:, None]).clip(max=shape[0] - 1),
        (columns[:, None, None] + within).clip(max=shape[1] - 1),
    )
    hairlines = careful.probability[at]
    # Fresh memory of this size costs more than the enlarging does.
    found = enlarged(smaller.found, smaller.factor, shape, spare=careful.probability)
    found[at] = np.maximum(found[at], hairlines)
    return found


def _look(
    blend: Blend, promise: Probability, unexplained: Cells, count: int, hairlines: Callable[[Cells], Cells]
) -> Cells:
    """Run `count` tiles at a time, and return the cells that they newly mark.

    The likeliest tiles go first, and those into which a hairline runs. Once a round bears out nothing,
    the rest is the surface's grain.
    """
    seen, borne_out = np.zeros_like(unexplained), np.zeros_like(unexplained)
    hopes = [(float(promise[_cells(tile.kept)].sum()), tile) for tile in blend.waiting]
    queue = [tile for hope, tile in sorted(hopes, key=lambda pair: -pair[0]) if hope > 0]
    while tiles := _in_turn(blend.waiting, queue, borne_out)[:count]:
        blend.run(tiles)
        marked = np.zeros_like(seen)
        for tile in tiles:
            peaks = _peaks(blend.probability[tile.seen])
            seen[_cells(tile.seen)], marked[_cells(tile.seen)] = peaks >= _SEEN, peaks >= MARKED
        seen &= unexplained
        new = hairlines(seen) & marked
        if max(np.count_nonzero(new[_cells(tile.seen)]) for tile in tiles) * _CELL_PX < _HAIRLINE_PX / 2:
            break
        borne_out |= new
    return seen


def _in_turn(waiting: list[Tile], queue: list[Tile], borne_out: Cells) -> list[Tile]:
    reached = [tile for tile in waiting if borne_out[_cells(tile.seen)].any()]
    return reached + [tile for tile in queue if tile in waiting and tile not in reached]


def _cells(box: Box) -> Box:
    rows, columns = (slice(side.start // _CELL_PX, -(-side.stop // _CELL_PX)) for side in box)
    return rows, columns


def _peaks(probability: Probability) -> Probability:
    """The greatest value in each cell."""
    greatest = cv2.dilate(probability, np.ones((_CELL_PX, _CELL_PX), np.uint8), anchor=(0, 0))
    return np.asarray(greatest[::_CELL_PX, ::_CELL_PX], np.float32)


def _long(cells: Cells) -> Cells:
    return spanning(cells, _HAIRLINE_PX / _CELL_PX, 1)


def spanning(marked: NDArray[np.bool_], span: float, link: int) -> NDArray[np.bool_]:
    """The marks that span so much, once each has grown by `link` to bridge small breaks."""
    long = np.zeros(marked.shape, np.uint8)
    outlines = cv2.findContours(grown(marked, link), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    kept = [outline for outline in outlines if math.hypot(*cv2.boundingRect(outline)[2:]) >= span]
    return np.asarray(cv2.drawContours(long, kept, -1, 1, cv2.FILLED).view(bool) & marked, bool)
