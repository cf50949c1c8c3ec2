"""`evaluate`: predictions, however they are given, against labels, however they are given."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from crackkeras.data.dataset import Dataset, Example
from crackkeras.data.sets.splits import ensure_splits
from crackkeras.detection.detector import Detector
from crackkeras.errors import InputError
from crackkeras.evaluation.arrays import array_cases
from crackkeras.evaluation.cases import Case, Label, score_cases
from crackkeras.evaluation.predictions import read_predictions
from crackkeras.evaluation.truth import Truth, from_dataset, from_examples, open_truth
from crackkeras.scoring.scores import Protocol, Scores
from crackkeras.scoring.tolerance import TOLERANCE_PX


def evaluate(
    predictions: Any,
    truth: Any,
    *,
    threshold: float | None = None,
    tolerance_px: int = TOLERANCE_PX,
    split: str | None = None,
    crack_label: str | None = None,
    quick: bool = False,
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

    Raises:
        InputError: A prediction is missing, unreadable or of another size than its label.
    """
    trial = prepare(predictions, read_truth(truth, [predictions], split, crack_label), crack_label)
    return trial.score(threshold, tolerance_px, quick)


@dataclass(frozen=True)
class Trial:
    """Predictions paired with their labels, what there is to say about both, and their usual threshold."""

    cases: Iterable[Case]
    about: dict[str, Any]
    threshold: float = 0.5

    def score(
        self, threshold: float | None = None, tolerance_px: int = TOLERANCE_PX, quick: bool = False
    ) -> Scores:
        protocol = Protocol(self.threshold if threshold is None else threshold, tolerance_px, quick)
        return replace(score_cases(self.cases, protocol), about=self.about)


def read_truth(
    truth: Any, contenders: Sequence[Any] = (), split: str | None = None, crack_label: str | None = None
) -> Any:
    """Turn what `evaluate` takes as truth into a `Truth`. Arrays come back as they are.

    `contenders` are the predictions to be scored. A model among them can narrow the default split.
    """
    if isinstance(truth, str | os.PathLike):
        truth = open_truth(os.fspath(truth), split, crack_label)
    if isinstance(truth, Dataset):
        for model in contenders:
            if isinstance(model, Detector):
                truth = _as_trained(truth, model, split)
        return from_dataset(truth, split)
    if isinstance(truth, Sequence) and truth and isinstance(truth[0], Example):
        return Truth("examples", "all", from_examples(truth, among=truth))
    return truth


def prepare(predictions: Any, truth: Any, crack_label: str | None = None) -> Trial:
    """Pair what `evaluate` takes as predictions with what `read_truth` gave."""
    is_path = isinstance(predictions, str | os.PathLike)
    if not isinstance(truth, Truth):
        if is_path or isinstance(predictions, Detector):
            raise InputError(
                "these labels have no names or photos; give a folder of labels, or arrays for both"
            )
        return Trial(array_cases(predictions, truth), {})
    about = {"truth": {"name": truth.name, "split": truth.split, "rule": truth.rule}}
    if is_path:
        cases, files = read_predictions(Path(predictions).expanduser(), truth.labels, crack_label)
        return Trial(cases, {"predictions": files, **about})
    if not isinstance(predictions, Detector):
        return Trial(array_cases(predictions, truth.labels), about)
    if not all(label.photo for label in truth.labels):
        raise InputError(f"{truth.name} holds masks but no photos; give the folder that holds both")
    bundle = predictions.bundle
    model = {"name": bundle.folder.name, "checksum": bundle.card.checksums["model.onnx"]}
    cases = [Case(label, partial(_detect, predictions, label)) for label in truth.labels]
    return Trial(cases, {"predictions": model, **about}, predictions.threshold)


def _detect(detector: Detector, label: Label) -> NDArray[Any]:
    return detector(str(label.photo)).probability


def _as_trained(dataset: Dataset, model: Detector, split: str | None) -> Dataset:
    """Keep a model from being scored, unasked, on the photos that it learnt from."""
    card = model.bundle.card
    if not any(entry.get("name") == dataset.name for entry in card.data):
        return dataset
    if card.recipe.get("split") == "paper" and split is None:
        raise InputError(
            f"{model.bundle.folder} was trained on a random deal of {dataset.name}, test photos included; "
            "read its held-out scores in card.json, or name a --split to score it all the same"
        )
    size = len(dataset.train + dataset.val + dataset.test)
    if any(e.get("name") == dataset.name and sum(e.get("photos", {}).values()) == size for e in card.data):
        return ensure_splits(dataset) if dataset.train else dataset
    return dataset
