"""A photo's cracks at any resolution: a quick look everywhere, and a careful one where that marks something.

Most cracks are found with the photo shrunk to a working size, at which any camera's picture of a wall is much
the same. Larger sizes add only the hairlines that this lost, and smaller ones only the gaps too wide for it.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.inference.hairlines import MARKED, NEAR_PX, Smaller, spanning, with_hairlines
from crackkeras.inference.sizes import enlarged, shrinking, shrunk
from crackkeras.inference.tiling import Mapper
from crackkeras.inference.windows import Blend, Fed, Probability
from crackkeras.media.pixels import grown

_STEP = 3  # The most by which neighbouring sizes differ.
_SHORTEST_SIDE = 64

_HINT, _HINT_PX = 0.02, 24  # So many pixels that reach this in the quick look earn a tile the careful one.
_FOLLOWED, _FOLLOWED_PX = 0.1, 12
_SURE = 0.8
_QUICK_SAY = 0.3  # The quick look's share of the verdict.
_CHANCE = 0.002  # The careful look need give a wide mark no more than this.
_OVERRULED = 0.15  # A gap that only the quick look sees is left in doubt, and not dropped.

_GAP_PX = 56  # A wide mark that spans less at a small size is a junction, a chip or a stain.
_WIDE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))

Photo = NDArray[np.uint8]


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
        coarse = shrunk(photo, factor)
        found, hints = self._cracks(coarse)
        known, smaller_by = found, 1
        while min(coarse.shape[:2]) >= _STEP * _SHORTEST_SIDE:
            coarse, known, smaller_by = shrunk(coarse, _STEP), shrunk(known, _STEP), smaller_by * _STEP
            if (gaps := self._gaps(coarse, known < MARKED)).any():
                np.maximum(found, enlarged(gaps, smaller_by, found.shape), out=found)
                np.maximum(known, gaps, out=known)
        steps = math.ceil(math.log(factor, _STEP))
        for step in reversed(range(steps)):
            quick, careful = self._looks(shrunk(photo, factor ** (step / steps)))
            found = with_hairlines(Smaller(found, hints, factor ** (1 / steps)), quick, careful)
            hints = quick.probability
        return found

    def _looks(self, photo: Photo) -> tuple[Blend, Blend]:
        """The quick look at a photo and the careful one, which may be the same. Neither has begun."""
        careful = Blend(self.careful, photo, self.mapper)
        return Blend(self.quick, photo, self.mapper) if self.quick else careful, careful

    def _begin(self, photo: Photo) -> tuple[Probability, Blend]:
        """What the quick look sees in all of a photo, and the careful one."""
        quick, careful = self._looks(photo)
        quick.run(quick.waiting)
        return quick.probability, careful

    def _cracks(self, photo: Photo) -> tuple[Probability, Probability]:
        """The verdict, and the quick look alone."""
        hints, careful = self._begin(photo)
        if self.quick is None:
            return hints, hints
        careful.run(t for t in careful.waiting if np.count_nonzero(hints[t.kept] >= _HINT) >= _HINT_PX)
        careful.follow(_FOLLOWED, _FOLLOWED_PX)
        found = _pooled(careful.probability, hints)
        # The careful network can take a gap for a shadow or a hole, and that is the worst miss of all.
        # The quick one can take graffiti for a gap. So where they flatly disagree, a person must judge.
        wide = hints * cv2.dilate(_wide(hints >= _SURE), _WIDE)
        np.minimum(wide, _OVERRULED, out=wide, where=grown(careful.probability >= _CHANCE, 2 * NEAR_PX) == 0)
        return np.maximum(found, wide, out=found), hints

    def _gaps(self, coarse: Photo, lacking: NDArray[np.bool_]) -> Probability:
        """The wide marks of a smaller size, where the larger ones are `lacking` any."""
        hints, careful = self._begin(coarse)
        wanted = _wide((hints >= _FOLLOWED) & lacking)
        careful.run(tile for tile in careful.waiting if wanted[tile.kept].any())
        seen = _wide(spanning(_wide(careful.probability >= MARKED).view(bool), _GAP_PX, NEAR_PX) & lacking)
        # With no second opinion, graffiti passes for a gap, but seldom has a crack along or beyond it.
        agreed = seen if self.quick else _touching(seen, ~lacking)
        gaps = careful.probability * cv2.dilate(agreed, _WIDE, iterations=3)
        return np.asarray(np.maximum(gaps, np.float32(_OVERRULED) * _wide((hints >= _SURE) & lacking)))


def _pooled(careful: Probability, quick: Probability) -> Probability:
    """The weighted mean of two networks' log odds, wherever the careful one gives a crack any chance."""
    where = careful > 1e-3
    both = np.clip([careful[where], quick[where]], 1e-4, 1 - 1e-4)
    log_odds = np.array([1 - _QUICK_SAY, _QUICK_SAY]) @ np.log(both / (1 - both))
    pooled = careful.copy()
    pooled[where] = 1 / (1 + np.exp(-log_odds))
    return pooled


def _wide(marked: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.asarray(cv2.morphologyEx(marked.view(np.uint8), cv2.MORPH_OPEN, _WIDE, borderValue=0), np.uint8)


def _touching(marked: NDArray[np.uint8], other: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """The connected pieces that `other` comes near."""
    pieces = cv2.connectedComponents(marked)[1]
    return np.asarray(marked * np.isin(pieces, pieces[grown(other, NEAR_PX) > 0]), np.uint8)
