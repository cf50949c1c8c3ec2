"""A photo's cracks at any resolution: a quick look everywhere, and a careful one where that marks something.

Most cracks are found with the photo shrunk to a working size, at which any camera's picture of a wall is much
the same. Larger sizes add only the hairlines that this lost, and smaller ones only the gaps too wide for it.
"""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.inference.card import Feeding
from crackkeras.inference.tiling import Mapper, Tile, plan_tiles
from crackkeras.inference.windows import Blend, Fed, Probability
from crackkeras.media.pixels import grown

WORKING_PX = 3_000_000
_WHOLE_PX = 64_000_000
_BLOCKS = Feeding(size=4096, margin=96)
_LEAST_SHRINKING = 1.25  # Less would blur the photo for little gain.
_STEP = 3  # The most by which neighbouring sizes differ.
_SHORTEST_SIDE = 64

_HINT, _HINT_PX = 0.02, 24  # So many pixels that reach this in the quick look earn a tile the careful one.
_FOLLOWED, _FOLLOWED_PX = 0.1, 12
_MARKED, _SURE = 0.3, 0.8
_QUICK_SAY = 0.3  # The quick look's share of the verdict.
_OVERRULED = 0.15  # A gap that only the quick look sees is left in doubt, and not dropped.

_HAIRLINE_PX = 96  # A mark that only a larger size shows must span this.
_NEAR_PX = 5  # What lies this near to a mark belongs to it.
_TILES_A_ROUND = 4

_GAP_PX = 56  # A wide mark that spans less at a small size is a junction, a chip or a stain.
_WIDE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))

Photo = NDArray[np.uint8]


def shrinking(shape: tuple[int, ...]) -> float:
    """By how much each side of a photo of this shape is divided to bring it to the working size."""
    area = shape[0] * shape[1]
    factor = math.sqrt((area if area <= _WHOLE_PX else _BLOCKS.size**2) / WORKING_PX)
    return factor if factor >= _LEAST_SHRINKING else 1


def plan_blocks(height: int, width: int) -> list[Tile]:
    """The parts that are searched one by one. Any camera's photo is one part, and an orthomosaic many."""
    return (
        [Tile.whole(height, width)]
        if height * width <= _WHOLE_PX
        else list(plan_tiles(height, width, _BLOCKS))
    )


@dataclass(frozen=True)
class Search:
    """From an `(H, W, 3)` photo to the float32 `(H, W)` probability of a crack.

    Attributes:
        careful: The network that judges.
        quick: One that shows it where to look. Without it, `careful` looks everywhere.
    """

    careful: Fed
    quick: Fed | None = None
    mapper: Mapper = map

    def __call__(self, photo: Photo) -> Probability:
        factor = shrinking(photo.shape)
        working = _shrunk(photo, factor)
        found = self._cracks(working)
        coarse = working
        while min(coarse.shape[:2]) >= _STEP * _SHORTEST_SIDE:
            coarse = _shrunk(coarse, _STEP)
            self._add_gaps(coarse, found)
        steps = math.ceil(math.log(factor, _STEP))
        for step in reversed(range(steps)):
            found = self._with_hairlines(_shrunk(photo, factor ** (step / steps)), found)
        return found

    def _look(self, photo: Photo) -> tuple[Probability, Blend]:
        """The quick look at all of a photo, and the careful one, which has yet to begin if it is another."""
        quick = Blend(self.quick or self.careful, photo, self.mapper)
        quick.run(quick.waiting)
        return quick.probability, Blend(self.careful, photo, self.mapper) if self.quick else quick

    def _cracks(self, photo: Photo) -> Probability:
        hints, careful = self._look(photo)
        careful.run(t for t in careful.waiting if np.count_nonzero(hints[t.kept] >= _HINT) >= _HINT_PX)
        careful.follow(_FOLLOWED, _FOLLOWED_PX)
        if self.quick is None:
            return careful.probability
        found = _pooled(careful.probability, hints)
        # The careful network can take a gap for a shadow or a hole, and that is the worst miss of all.
        # The quick one can take graffiti for a gap. So where they flatly disagree, a person must judge.
        wide = hints * cv2.dilate(_wide(hints >= _SURE), _WIDE)
        np.minimum(wide, _OVERRULED, out=wide, where=grown(careful.probability >= _HINT, 2 * _NEAR_PX) == 0)
        np.maximum(found, wide, out=found)
        return found

    def _add_gaps(self, coarse: Photo, found: Probability) -> None:
        """Raise `found` on the wide marks of a smaller size that it lacks."""
        hints, careful = self._look(coarse)
        lacking = _resized(found, coarse.shape, cv2.INTER_AREA) < _MARKED
        wanted = _wide((hints >= _FOLLOWED) & lacking)
        careful.run(tile for tile in careful.waiting if wanted[tile.kept].any())
        seen = _wide(_long(_wide(careful.probability >= _MARKED).view(bool), _GAP_PX) & lacking)
        # With no second opinion, graffiti passes for a gap, but seldom has a crack along or beyond it.
        agreed = seen if self.quick else _touching(seen, ~lacking)
        gaps = careful.probability * cv2.dilate(agreed, _WIDE, iterations=3)
        np.maximum(gaps, np.float32(_OVERRULED) * _wide((hints >= _SURE) & lacking), out=gaps)
        if gaps.any():
            np.maximum(found, _resized(gaps, found.shape), out=found)

    def _with_hairlines(self, photo: Photo, found: Probability) -> Probability:
        """`found` at the size of `photo`, with the long marks that only this size shows."""
        unexplained = ~_resized(grown(found >= _MARKED, _NEAR_PX), photo.shape, cv2.INTER_NEAREST).view(bool)
        hints, careful = self._look(photo)
        wanted = _long((hints >= _FOLLOWED) & unexplained)
        counts = [(np.count_nonzero(wanted[tile.kept]), tile) for tile in careful.waiting]
        queue = [tile for count, tile in sorted(counts, key=lambda pair: -pair[0]) if count >= _HINT_PX]
        # The likeliest tiles go first. Once a round bears out nothing, the rest is the surface's grain.
        for start in range(0, len(queue), _TILES_A_ROUND):
            careful.run(tiles := queue[start : start + _TILES_A_ROUND])
            borne_out = (wanted[t.kept] & (careful.probability[t.kept] >= _MARKED) for t in tiles)
            if max(map(np.count_nonzero, borne_out)) < _HAIRLINE_PX:
                break
        # Each is carried on through the rim of the mark that it leaves, so that the two join.
        hairlines = grown(_long((careful.probability >= _FOLLOWED) & unexplained), _STEP * _NEAR_PX)
        found = _resized(found, photo.shape)
        return np.maximum(found, careful.probability, out=found, where=hairlines.view(bool))


def _pooled(careful: Probability, quick: Probability) -> Probability:
    """The weighted mean of two networks' log odds, wherever the careful one gives a crack any chance."""
    where = careful > 1e-3
    both = np.clip([careful[where], quick[where]], 1e-4, 1 - 1e-4)
    log_odds = np.array([1 - _QUICK_SAY, _QUICK_SAY]) @ np.log(both / (1 - both))
    pooled = careful.copy()
    pooled[where] = 1 / (1 + np.exp(-log_odds))
    return pooled


def _shrunk(photo: Photo, factor: float) -> Photo:
    shape = tuple(max(1, round(side / factor)) for side in photo.shape[:2])
    return _resized(photo, shape, cv2.INTER_AREA)


def _resized(picture: NDArray[Any], shape: tuple[int, ...], how: int = cv2.INTER_LINEAR) -> NDArray[Any]:
    return (
        picture
        if picture.shape[:2] == shape[:2]
        else cv2.resize(picture, (shape[1], shape[0]), interpolation=how)
    )


def _wide(marked: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.asarray(cv2.morphologyEx(marked.view(np.uint8), cv2.MORPH_OPEN, _WIDE, borderValue=0), np.uint8)


def _touching(marked: NDArray[np.uint8], other: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """The connected pieces that `other` comes near."""
    pieces = cv2.connectedComponents(marked)[1]
    return np.asarray(marked * np.isin(pieces, pieces[grown(other, _NEAR_PX) > 0]), np.uint8)


def _long(marked: NDArray[np.bool_], span_px: int = _HAIRLINE_PX) -> NDArray[np.bool_]:
    """The marks that span so much, across small breaks."""
    long = np.zeros(marked.shape, np.uint8)
    outlines = cv2.findContours(grown(marked, _NEAR_PX), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    kept = [outline for outline in outlines if math.hypot(*cv2.boundingRect(outline)[2:]) >= span_px]
    return np.asarray(cv2.drawContours(long, kept, -1, 1, cv2.FILLED).view(bool) & marked, bool)
