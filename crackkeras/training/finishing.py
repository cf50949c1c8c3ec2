"""What follows training: exports, a threshold from the val split, and scores on whole photos."""

import sys
from dataclasses import replace
from functools import partial
from typing import Any

import keras
import numpy as np

from crackkeras.bars import with_bar
from crackkeras.data.dataset import Split
from crackkeras.evaluation.examples import Predict, sweep_examples
from crackkeras.inference.bundle import Bundle, open_bundle
from crackkeras.inference.card import write_card
from crackkeras.inference.engine import Engine
from crackkeras.inference.tiling import probability_map
from crackkeras.models.loading import load_model
from crackkeras.scoring.sweep import Sweep
from crackkeras.training.loop import gpus
from crackkeras.training.sets import Part

_THRESHOLDS = np.arange(5, 96, 5) / 100
_NEAR_ENOUGH = 0.001


def finish(bundle: Bundle, parts: list[Part], start: Bundle | None) -> Bundle:
    """Export where TensorFlow is at hand, and put the threshold and the scores on the card."""
    if keras.backend.backend() == "tensorflow":
        from crackkeras.training.export import finish_bundle

        finish_bundle(bundle.folder)
    else:
        print(f"Exporting needs TensorFlow: run `crackkeras export {bundle.folder}` there.", file=sys.stderr)
    bundle = open_bundle(bundle.folder.resolve())
    datasets = [part.dataset for part in parts if part.ingredient.scored]
    predict = predictor(bundle)
    vals = [_sweep(predict, dataset.val) for dataset in datasets]
    threshold = bundle.card.recipe["threshold"] or choose_threshold(vals)

    scores: dict[str, Any] = {}
    for dataset, val in zip(datasets, vals, strict=True):
        figures = scores[dataset.name] = {}
        if dataset.val:
            figures["val"] = val.at(threshold).to_json()
        if dataset.test:
            figures["test"] = _sweep(predict, dataset.test).at(threshold).to_json()
    if start is not None:
        predict = predictor(start)
        for dataset in datasets:
            split = "test" if dataset.test else "val"
            before = _sweep(predict, getattr(dataset, split)).at(start.card.threshold)
            scores[dataset.name][f"{split} before"] = before.to_json()
    card = write_card(bundle.folder, replace(bundle.card, threshold=threshold, scores=scores))
    return Bundle(bundle.folder, card)


def choose_threshold(sweeps: list[Sweep]) -> float:
    """The threshold with the best mean F1 over the sets. Where F1 is flat, the one nearest a half."""
    f1 = np.nan_to_num([[sweep.at(threshold).f1 for threshold in _THRESHOLDS] for sweep in sweeps]).mean(
        axis=0
    )
    good = _THRESHOLDS[f1 >= f1.max() - _NEAR_ENOUGH]
    return float(good[np.abs(good - 0.5).argmin()])


def predictor(bundle: Bundle) -> Predict:
    """A photo to its probability map: on ONNX Runtime if the bundle is exported and there is no GPU."""
    exported = (bundle.folder / "model.onnx").exists()
    network = Engine(bundle) if exported and not gpus() else load_model(bundle.folder).predict_on_batch
    return partial(probability_map, network, feeding=bundle.card.feeding)


def _sweep(predict: Predict, split: Split) -> Sweep:
    return sweep_examples(predict, with_bar(split, "Scoring"))
