"""Scores that forgive a few pixels, since labellers draw one crack at different widths and places."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.scoring.counts import CRACK, Summable, check_shapes, pixels, share
from crackkeras.scoring.thinning import thin

TOLERANCE_PX = 4
MAX_TOLERANCE_PX = 50


@dataclass(frozen=True)
class Matches(Summable):
    """Predicted and labelled pixels, and how many of each lie within the tolerance of the other kind."""

    predicted: int = 0
    predicted_near: int = 0
    labelled: int = 0
    labelled_near: int = 0

    @property
    def precision(self) -> float:
        return share(self.predicted_near, self.predicted or self.labelled)

    @property
    def recall(self) -> float:
        return share(self.labelled_near, self.labelled)

    @property
    def f1(self) -> float:
        if not (self.labelled_near and self.predicted_near):
            return 0.0 if self.predicted or self.labelled else math.nan
        return 2 / (1 / self.precision + 1 / self.recall)

    @property
    def iou(self) -> float:
        """Labelled pixels found, over all labelled pixels and the predicted ones that are near none."""
        return share(self.labelled_near, self.labelled + self.predicted - self.predicted_near)


def match(
    crack: NDArray[np.bool_],
    labels: NDArray[np.uint8],
    *,
    tolerance_px: int = TOLERANCE_PX,
    centrelines: bool = False,
) -> Matches:
    """Match a bool `(H, W)` mask to its labels within a Euclidean distance, leaving void pixels out.

    With `centrelines`, both are thinned first, and `.iou` is the clIoU of Benz and Rodehorst (2024).
    """
    check_shapes(crack, labels)
    predicted, labelled = np.logical_and(crack, labels <= CRACK), labels == CRACK
    if centrelines:
        predicted, labelled = thin(predicted), thin(labelled)
    found, hit = predicted & widened(labelled, tolerance_px), labelled & widened(predicted, tolerance_px)
    return Matches(pixels(predicted), pixels(found), pixels(labelled), pixels(hit))


def widened(mask: NDArray[np.bool_], tolerance_px: int = TOLERANCE_PX) -> NDArray[np.bool_]:
    """The pixels within a Euclidean distance of a bool mask."""
    offsets = np.arange(-tolerance_px, tolerance_px + 1)
    disc = (offsets[:, None] ** 2 + offsets**2 <= tolerance_px**2).astype(np.uint8)
    return cv2.dilate(mask.view(np.uint8), disc) > 0
