"""Pooled counts at every threshold at once, from a histogram of probabilities for each class."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.scoring.counts import CRACK, SOUND, Counts, Summable, check_shapes

# Thresholds are 0, 0.001, ..., 1: fine enough to keep all 256 levels of an 8-bit map apart.
STEPS = 1000
# ODS and OIS are by custom searched over 0.01, 0.02, ..., 0.99.
_HUNDREDTHS = np.arange(10, STEPS, 10)
# np.bincount widens its input to 64 bits, so a large map is counted in pieces.
_PIECE = 1 << 18


@dataclass(frozen=True, eq=False)
class Sweep(Summable):
    """`histogram[label, k]` counts the sound (0) or crack (1) pixels of probability k/1000 to (k+1)/1000."""

    histogram: NDArray[np.int64] = field(default_factory=lambda: np.zeros((2, STEPS + 1), np.int64))

    def at(self, threshold: float) -> Counts:
        """The counts when a probability of at least `threshold`, to the nearest 0.001, is a crack."""
        step = round(threshold * STEPS)
        tn, fn = self.histogram[:, :step].sum(axis=1).tolist()
        fp, tp = self.histogram[:, step:].sum(axis=1).tolist()
        return Counts(tp, fp, fn, tn)

    @property
    def best_threshold(self) -> float:
        """Of 0.01, ..., 0.99, that with the highest F1; among equals, the fewest errors, nearest 0.5."""
        fp, tp = self._marked()[:, _HUNDREDTHS]
        errors = fp + self.histogram[CRACK].sum() - tp
        f1 = 2 * tp / np.maximum(2 * tp + errors, 1)
        return int(_HUNDREDTHS[np.lexsort((abs(_HUNDREDTHS - STEPS // 2), errors, -f1))[0]]) / STEPS

    @property
    def best(self) -> Counts:
        return self.at(self.best_threshold)

    @property
    def graded(self) -> bool:
        """Whether any probability lies between 0 and 1. A plain mask has no threshold left to choose."""
        return bool(self.histogram[:, 1:-1].any())

    def curve(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """Thresholds, precisions and recalls, at each threshold where they change, rising."""
        steps = np.flatnonzero(self.histogram.sum(axis=0))
        fp, tp = self._marked()[:, steps]
        return steps / STEPS, tp / (tp + fp), tp / max(self.histogram[CRACK].sum(), 1)

    @property
    def average_precision(self) -> float:
        """Each precision weighted by the recall that it adds, with no interpolation, as in scikit-learn."""
        if not self.histogram[CRACK].any():
            return math.nan
        _, precision, recall = self.curve()
        return float(np.sum(-np.diff(recall, append=0) * precision))

    def _marked(self) -> NDArray[np.int64]:
        return self.histogram[:, ::-1].cumsum(axis=1)[:, ::-1]


def sweep(probability: NDArray[Any], labels: NDArray[Any]) -> Sweep:
    """Sort probabilities, 0 to 1, by labels of their shape: 0 sound, 1 crack, anything else left out."""
    check_shapes(probability, labels)
    result = Sweep()
    probability, labels = probability.ravel(), labels.ravel()
    for start in range(0, labels.size, _PIECE):
        piece = slice(start, start + _PIECE)
        steps = np.multiply(probability[piece], STEPS, dtype=np.float32).astype(np.int16)
        # Most pixels fall in the lowest bin, where counting them one by one is slowest.
        raised = steps > 0
        for label in (SOUND, CRACK):
            chosen = labels[piece] == label
            above = steps[chosen & raised]
            result.histogram[label] += np.bincount(above, minlength=STEPS + 1)
            result.histogram[label, 0] += np.count_nonzero(chosen) - above.size
    return result
