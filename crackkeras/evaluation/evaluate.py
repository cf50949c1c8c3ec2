"""`evaluate`: predictions, however they are given, against labels, however they are given."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from crackkeras.bars import with_bar
from crackkeras.data.dataset import Dataset, Example
from crackkeras.detection.detector import Detector
from crackkeras.errors import InputError, check_kinds
from crackkeras.evaluation.arrays import array_examples, pair_arrays
from crackkeras.evaluation.examples import Predictor
from crackkeras.evaluation.predictions import detector_predictor, file_predictor
from crackkeras.evaluation.truth import choose_split, has_names, open_truth
from crackkeras.media.masks import MaskReader
from crackkeras.scoring.comparison import compare
from crackkeras.scoring.counts import Counts
from crackkeras.scoring.scores import Protocol, Scores
from crackkeras.scoring.tolerance import TOLERANCE_PX

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Arrays = ArrayLike | Iterable[ArrayLike]
Predictions = str | os.PathLike[str] | Detector | Arrays
Labels = str | os.PathLike[str] | Dataset | Sequence[Example] | Arrays


def evaluate(
    predictions: Predictions,
    truth: Labels,
    *,
    threshold: float | None = None,
    tolerance_px: int = TOLERANCE_PX,
    split: str | None = None,
    crack_label: str | None = None,
    quick: bool = False,
    flips: bool = False,
) -> Scores:
    """Score predictions against labels.

    Args:
        predictions: A folder or file of masks or probability maps, a `Detector`, or `(H, W)` arrays: one,
            a stack, a list or a generator.
        truth: A folder or file of masks, a labelled folder, a set's name, a `Dataset` or one of its splits,
            or arrays. Files are paired by name, and arrays by order.
        threshold: The least probability that counts as crack. By default the model's own, or 0.5.
        tolerance_px: How far off a pixel may be in the tolerant and centreline scores.
        split: "train", "val", "test" or "all". By default test, else val, else all.
        crack_label: Which class is crack, in files that hold several.
        quick: Keep to the scores from plain counts, which take a small part of the time.
        flips: Average a `Detector`'s probabilities over the photo and its three mirror images.

    Raises:
        InputError: A prediction is missing, unreadable or of another size than its label.
    """
    if has_names(truth):
        how: dict[str, Any] = {
            "threshold": threshold,
            "tolerance_px": tolerance_px,
            "quick": quick,
            "flips": flips,
        }
        return evaluate_many({"": predictions}, truth, split=split, crack_label=crack_label, **how).scores[""]
    if flips or isinstance(predictions, str | os.PathLike | Detector):
        raise InputError("these labels have no names or photos; give a folder of labels, or arrays for both")
    predictor, examples = pair_arrays(predictions, array_examples(truth))
    return predictor.score(examples, Protocol(0.5 if threshold is None else threshold, tolerance_px, quick))


@dataclass(frozen=True)
class Evaluation:
    """Each contender's scores on the same examples, by its name."""

    scores: dict[str, Scores]
    examples: list[Example]
    first: Predictor

    def to_json(self) -> dict[str, Any]:
        """The first one's scores, and those of the second with their comparison."""
        first, *others = self.scores.values()
        against = {"against": others[0].to_json(), "comparison": compare(first, others[0])} if others else {}
        return first.to_json() | against

    def plot_worst(self) -> Figure:
        """The first one's worst images."""
        from crackkeras.evaluation.gallery import Shown, plot_gallery, worst

        scores, named = next(iter(self.scores.values())), {example.name: example for example in self.examples}

        def shown(example: Example, counts: Counts) -> Shown:
            return Shown(example, counts, lambda: scores.protocol.crack(self.first.predict(example)))

        return plot_gallery(worst(shown(named[image.name], image.counts) for image in scores.images))


def evaluate_many(
    contenders: dict[str, Predictions],
    truth: Labels,
    *,
    threshold: float | None = None,
    tolerance_px: int = TOLERANCE_PX,
    split: str | None = None,
    crack_label: str | None = None,
    quick: bool = False,
    flips: bool = False,
) -> Evaluation:
    """Score named predictions, as `evaluate` takes them, on the same labels, which are not arrays.

    By default these leave out what any model among them was trained on.
    """
    cards = [given.bundle.card for given in contenders.values() if isinstance(given, Detector)]
    if flips and not cards:
        raise InputError("flips need a model to run, and these predictions are made already; leave them out")
    check_kinds(str, "train, val, test or all", split=split)
    Protocol(0.5 if threshold is None else threshold, tolerance_px)  # Refuses bad values before the work.
    asked = MaskReader(None if crack_label is None else str(crack_label))
    examples, about = choose_split(open_truth(truth, asked), split, cards)
    paired: dict[str, tuple[Predictor, Iterable[Example]]] = {}
    for name, given in contenders.items():
        if isinstance(given, str | os.PathLike):
            paired[name] = file_predictor(Path(given).expanduser(), examples, asked), examples
        elif isinstance(given, Detector):
            paired[name] = detector_predictor(given, threshold, flips=flips), examples
        else:
            paired[name] = pair_arrays(given, examples)
    scores = {}
    for name, (predictor, each) in paired.items():
        protocol = Protocol(predictor.threshold if threshold is None else threshold, tolerance_px, quick)
        scored = predictor.score(with_bar(each, "Scoring", len(examples)), protocol)
        scores[name] = replace(scored, about=scored.about | {"truth": about})
    return Evaluation(scores, examples, next(iter(paired.values()))[0])
