"""What follows training: exports, a threshold from the val split, and scores on whole photos."""

import shlex
import sys
from dataclasses import replace
from functools import partial
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from crackkeras.bars import with_bar
from crackkeras.data.dataset import Dataset, Split
from crackkeras.detection.marks import marks_in
from crackkeras.evaluation.examples import Predict, score_examples, sweep_examples
from crackkeras.inference.bundle import Bundle, open_bundle
from crackkeras.inference.card import write_card
from crackkeras.inference.engine import Engine, first_look
from crackkeras.inference.search import Search
from crackkeras.inference.tiling import probability_map
from crackkeras.inference.windows import Fed
from crackkeras.models.loading import load_model
from crackkeras.scoring.counts import Counts
from crackkeras.scoring.intervals import paired
from crackkeras.scoring.sweep import Sweep
from crackkeras.training.loop import gpus
from crackkeras.training.own_model import OwnModel
from crackkeras.training.sets import Portion

_THRESHOLDS = np.arange(5, 96, 5) / 100
_NEAR_ENOUGH = 0.001


def finish(
    bundle: Bundle, portions: list[Portion], start: Bundle | None, own: OwnModel | None, export: bool
) -> Bundle:
    """Export where TensorFlow is at hand, and put the threshold and the scores on the card.

    What an earlier call finished is left as it is.
    """
    network = own.network if own else None
    if export and not (bundle.card.scores and (bundle.folder / "model.onnx").exists()):
        bundle = _exported(bundle, own)
    if bundle.card.scores:
        return bundle
    datasets = [portion.dataset for portion in portions if portion.ingredient.scored]
    fixed = bundle.card.recipe["threshold"]
    after = _Contender(bundle, network, datasets, fixed)
    # The start chooses its threshold by the same rule, so that training gets no credit for a better one.
    before = _Contender(start, None, datasets, fixed) if start else None

    scores: dict[str, Any] = {}
    for dataset, val in zip(datasets, after.vals, strict=True):
        figures = scores[dataset.name] = {}
        if dataset.val:
            figures["val"] = val.at(after.threshold).to_json()
        split = "test" if dataset.test else "val"
        if (examples := getattr(dataset, split)) and (dataset.test or before):
            counts = after.counts(examples)
            figures[split] = sum(counts, Counts()).to_json()
            if before:
                earlier = before.counts(examples)
                figures[f"{split} before"] = sum(earlier, Counts()).to_json()
                figures[f"{split} gain"] = _gain(counts, earlier, examples, before.threshold)
    card = write_card(bundle.folder, replace(bundle.card, threshold=after.threshold, scores=scores))
    return Bundle(bundle.folder, card)


def choose_threshold(sweeps: list[Sweep]) -> float:
    """The threshold with the best mean F1 over the sets. Where F1 is flat, the one nearest a half."""
    f1 = np.nan_to_num([[sweep.at(threshold).f1 for threshold in _THRESHOLDS] for sweep in sweeps]).mean(
        axis=0
    )
    good = _THRESHOLDS[f1 >= f1.max() - _NEAR_ENOUGH]
    return float(good[np.abs(good - 0.5).argmin()])


def predictor(bundle: Bundle, model: keras.Model | None = None) -> Predict:
    """A photo to its probability map: on ONNX Runtime if the bundle is exported and there is no GPU.

    `model` is the bundle's network, if it is already in memory.
    """
    exported = (bundle.folder / "model.onnx").exists()
    run = Engine(bundle) if exported and not gpus() else (model or load_model(bundle.folder)).predict_on_batch
    if bundle.card.feeding.mode == "search":
        quick = first_look(bundle.card)
        return Search(Fed(run, bundle.card.feeding), quick.fed if quick else None)
    return partial(probability_map, run, feeding=bundle.card.feeding)


class _Contender:
    """A network at its threshold: the `fixed` one, or else the best on the val splits."""

    def __init__(
        self, bundle: Bundle, model: keras.Model | None, datasets: list[Dataset], fixed: float | None
    ) -> None:
        self._predict, self._sorts = predictor(bundle, model), bundle.card.sorts_marks
        self.vals = [
            sweep_examples(self._predict, with_bar(each.val, "Choosing a threshold")) for each in datasets
        ]
        self.threshold = fixed or choose_threshold(self.vals)

    def counts(self, split: Split) -> list[Counts]:
        """Of the masks that `predict` would write."""

        def mask(photo: NDArray[np.uint8]) -> NDArray[np.bool_]:
            return marks_in(self._predict(photo), self.threshold, sort=self._sorts).mask[:, :]

        scores = score_examples(mask, with_bar(split, "Scoring"), threshold=self.threshold, quick=True)
        return [image.counts for image in scores.images]


def _gain(after: list[Counts], before: list[Counts], split: Split, threshold: float) -> dict[str, Any]:
    groups = [example.group for example in split]
    gain = paired(after, before, groups, "f1")
    low, high = gain["interval"] or (None, None)
    return {
        "f1": gain["difference"],
        "f1_low": low,
        "f1_high": high,
        "p_value": gain["p_value"],
        "more_than_noise": gain["more_than_noise"],
        "photos": len(set(groups)),
        "threshold_before": threshold,
    }


def _exported(bundle: Bundle, own: OwnModel | None) -> Bundle:
    folder = bundle.folder
    if keras.backend.backend() != "tensorflow":
        command = [
            "crackkeras",
            "export",
            str(folder),
            "--format",
            "onnx",
            "--out",
            str(folder / "model.onnx"),
        ]
        print(f"Predicting needs an export. Where TensorFlow is, run: {shlex.join(command)}", file=sys.stderr)
        return bundle
    from crackkeras.training.export import finish_bundle

    finish_bundle(folder, own and own.network, saved_model=not (own and "saved_model" in own.left_out))
    return open_bundle(folder)
