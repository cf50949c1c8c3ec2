"""Scores by length along centrelines, in which a hairline counts for as much as a gap of its length."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.scoring.counts import CRACK, Summable, check_shapes, pixels, share
from crackkeras.scoring.thinning import thin
from crackkeras.scoring.tolerance import Matches, widened

GROSS_PX = 20


@dataclass(frozen=True)
class Gross(Summable):
    """Centreline pixels where the label is over `GROSS_PX` wide: all, those found, and found or doubtful."""

    length: int = 0
    length_found: int = 0
    length_listed: int = 0

    @property
    def found(self) -> float:
        return share(self.length_found, self.length)

    @property
    def listed(self) -> float:
        return share(self.length_listed, self.length)


def match_lengths(
    crack: NDArray[np.bool_], labels: NDArray[np.uint8], doubtful: NDArray[np.bool_] | None = None
) -> tuple[Matches, Gross]:
    """Match the centreline of a bool mask to the labelled area, and the label's centreline to the mask.

    Matching centreline to centreline would fail wide cracks, whose middles easily lie a few pixels apart.
    """
    check_shapes(crack, labels)
    predicted, labelled = crack & (labels <= CRACK), labels == CRACK
    ours, theirs, near = thin(predicted), thin(labelled), widened(predicted)
    along = Matches(pixels(ours), pixels(ours & widened(labelled)), pixels(theirs), pixels(theirs & near))
    # From a middle pixel, the nearest sound one is half a pixel beyond the crack's edge.
    depth = cv2.distanceTransform(labelled.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    gross = theirs & (depth > (GROSS_PX + 1) / 2)
    listed = near if doubtful is None else near | widened(doubtful)
    return along, Gross(pixels(gross), pixels(gross & near), pixels(gross & listed))
