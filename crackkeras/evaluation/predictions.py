"""Predictors from what users have: a folder of any tool's masks or maps, or a `Detector`."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.data.dataset import Example
from crackkeras.data.labels.pairing import grouped, pair_by_name
from crackkeras.detection.detector import Detector
from crackkeras.errors import InputError
from crackkeras.evaluation.examples import Predictor
from crackkeras.evaluation.truth import LabelOnly, find_masks
from crackkeras.media.maps import MapReader
from crackkeras.media.masks import MaskReader
from crackkeras.scoring.counts import as_probability


def file_predictor(path: Path, examples: Sequence[Example], asked: MaskReader) -> Predictor:
    """Pair each example with the file of its name. A missing one is an error."""
    files, names = find_masks(path, runs_within=True), [Path(example.name) for example in examples]
    is_single = path.is_file() and len(names) == 1
    paired = {names[0]: list(files)} if is_single else pair_by_name(names, list(files))
    if missing := [name for name in names if name not in paired]:
        others = f" and {len(missing) - 1} more" if missing[1:] else ""
        raise InputError(
            f"{path} has no prediction for {missing[0]}{others}; "
            "add one of that name for every label, all black where nothing was found"
        )
    for name, (first, *rest) in paired.items():
        if rest:
            raise InputError(f"{files[first]} and {files[rest[0]]} both predict {name}; keep one of them")
    used = {name: files[found[0]] for name, found in paired.items()}
    kinds = grouped(map(used.__getitem__, names), lambda file: file.suffix)
    readers = {suffix: MapReader.for_set(alike, asked) for suffix, alike in kinds.items()}

    def predict(example: Example) -> NDArray[Any]:
        file = used[Path(example.name)]
        found = readers[file.suffix].read(file)
        return found if found.dtype == bool else as_probability(found, str(file))

    rule = "; ".join(sorted(set(map(str, readers.values()))))
    about = {"name": path.resolve().name, "rule": rule, "unscored": len(files) - len(used)}
    return Predictor(predict, about={"predictions": about})


def detector_predictor(detector: Detector, threshold: float | None, *, flips: bool) -> Predictor:
    """Probabilities that reach the threshold just where `predict`'s mask is: doubtful marks lie under it."""
    if threshold is not None:
        detector = copy.copy(detector)
        detector.threshold = threshold
    card, cut = detector.bundle.card, np.float32(detector.threshold)

    def predict(example: Example) -> NDArray[Any]:
        if isinstance(example, LabelOnly):
            raise InputError("the labels are masks with no photos; give the folder that holds both")
        result = detector(example.photo)
        probability, mask = result.probability, result.mask
        if flips:
            mirrored = (
                np.flip(detector.probability(np.flip(result.photo, axes).copy()), axes)
                for axes in (0, 1, (0, 1))
            )
            probability = sum(mirrored, probability) / np.float32(4)
            mask = detector.marks_in(probability).mask[:, :]
        return np.where(mask, np.maximum(probability, cut), np.minimum(probability, cut * np.float32(0.9999)))

    about = {"name": detector.bundle.folder.name, "checksum": card.checksums["model.onnx"]}
    return Predictor(predict, detector.threshold, {"predictions": about | ({"flips": True} if flips else {})})
