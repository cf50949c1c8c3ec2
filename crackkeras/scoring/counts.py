"""Pixel counts of one mask against its label, and the scores that follow from them.

Counts add, so a set's score does not depend on how its images are batched or ordered. A score with
nothing to be a share of is NaN, and null in JSON.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from crackkeras.errors import InputError

SOUND, CRACK = 0, 1
POOLED = ("precision", "recall", "f1", "iou", "miou")


class Summable:
    """A dataclass whose fields add one by one."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class Counts(Summable):
    """Crack pixels found (`tp`), invented (`fp`) and missed (`fn`), and sound pixels left alone (`tn`)."""

    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0

    @property
    def labelled(self) -> int:
        return self.tp + self.fn

    @property
    def precision(self) -> float:
        """Zero where there are cracks and nothing was marked, as in scikit-learn."""
        return share(self.tp, self.tp + self.fp or self.fn)

    @property
    def recall(self) -> float:
        return share(self.tp, self.labelled)

    @property
    def f1(self) -> float:
        return share(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def iou(self) -> float:
        return share(self.tp, self.tp + self.fp + self.fn)

    @property
    def miou(self) -> float:
        """The mean of the crack's IoU and the background's, over those that occur."""
        both = [iou for iou in (self.iou, share(self.tn, self.tn + self.fp + self.fn)) if not math.isnan(iou)]
        return share(sum(both), len(both))

    def to_json(self) -> dict[str, Any]:
        return {name: known(getattr(self, name)) for name in POOLED}


def count(crack: NDArray[np.bool_], labels: NDArray[Any]) -> Counts:
    """Count a bool mask against labels of its shape: 0 sound, 1 crack, anything else void and left out."""
    check_shapes(crack, labels)
    labelled, sound = labels == CRACK, labels == SOUND
    tp, fp = pixels(np.logical_and(crack, labelled)), pixels(np.logical_and(crack, sound))
    return Counts(tp, fp, pixels(labelled) - tp, pixels(sound) - fp)


def as_probability(values: NDArray[Any], name: str) -> NDArray[np.float32]:
    """Refuse a map with logits or NaN in it, which a threshold would turn into a plausible mask."""
    if np.asarray(values).dtype.kind not in "buif" or not np.size(values):
        raise InputError(
            f"{name} is a {type(values).__name__} without numbers; give an array of probabilities"
        )
    values = np.asarray(values, np.float32)
    low, high = values.min(), values.max()
    # Blending and resizing can overshoot by a rounding error.
    if not (low >= -1e-4 and high <= 1 + 1e-4):
        raise InputError(f"{name} runs from {low:g} to {high:g}; give probabilities from 0 to 1")
    return values


def check_shapes(prediction: NDArray[Any], labels: NDArray[Any]) -> None:
    """Refuse shapes that differ, which NumPy might otherwise broadcast into a wrong count."""
    if prediction.shape != labels.shape:
        raise InputError(
            f"the prediction has shape {prediction.shape} and its label {labels.shape}; "
            "make the prediction at the label's size"
        )


def pixels(mask: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(mask))


def share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def known(score: float) -> float | None:
    """A score as JSON holds it."""
    return None if math.isnan(score) else float(score)
