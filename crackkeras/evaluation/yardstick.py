"""How a model does on what it has never seen: whole photos, other sources, and crack-free look-alikes."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.bars import with_bar
from crackkeras.data.dataset import Example
from crackkeras.errors import InputError
from crackkeras.evaluation.conditions import CONDITIONS, Pixels, brought_back
from crackkeras.evaluation.examples import Predict, check_model, only_examples, score_each
from crackkeras.evaluation.lines import LABELLED, LINES, RINGING, check_left_out, choose_photos
from crackkeras.evaluation.readings import Reading, Readings, Steadiness
from crackkeras.media.opening import Opened
from crackkeras.media.photos import read_photo
from crackkeras.scoring.counts import as_probability, count
from crackkeras.scoring.lengths import match_lengths
from crackkeras.scoring.scores import Protocol
from crackkeras.scoring.tolerance import match

if TYPE_CHECKING:
    from crackkeras.detection.detector import Detector


class Answer(NamedTuple):
    """What was found in a photo: probabilities or a bool mask, and the marks that are only listed."""

    crack: Pixels
    doubtful: NDArray[np.bool_] | None = None


def measure_detector(
    detector: Detector,
    split: str = "val",
    lines: Sequence[str] | None = None,
    conditions: Sequence[str] = ("native",),
    most: int | None = None,
    data_dir: Path | None = None,
) -> Readings:
    """Do what `crackkeras yardstick` does: score the masks that a user of this detector gets."""

    def find(photo: Pixels) -> Answer:
        marks = detector.find(Opened(photo))
        doubtful = [mask[:, :] for mask in marks.doubtful.values()]
        return Answer(marks.mask[:, :], np.any(doubtful, axis=0) if doubtful else None)

    photos, missing = choose_photos(lines or LINES, split, most, data_dir)
    check_left_out(detector.bundle.card, photos.get("left_out", ()))
    conditions = list(CONDITIONS) if "all" in conditions else conditions
    readings = _take_readings(find, detector.threshold, photos, lines or LINES, conditions)
    return replace(readings, about={"model": detector.bundle.folder.name, "split": split, "missing": missing})


def yardstick(
    predict: Predict,
    threshold: float,
    left_out: Iterable[Example],
    crack_free: Iterable[Example],
    *,
    conditions: Sequence[str] = ("native", "half", "twice", "fourfold", "darker", "blurred", "grey"),
) -> dict[str, Any]:
    """Score any function from a photo to probabilities on examples of your own, and return JSON.

    `result["conditions"]["native"]["left_out"]["pooled"]["f1"]` is the F1 within 4 px, and
    `...["crack_free"]["pooled"]["share"]` the share of photos flagged. Both have "sources" beside "pooled".
    """

    def find(photo: Pixels) -> Answer:
        return Answer(as_probability(predict(photo), "the prediction"))

    check_model(predict)
    photos = {"left_out": list(only_examples(left_out)), "crack_free": list(only_examples(crack_free))}
    return _take_readings(
        find, Protocol(threshold).threshold, photos, [*photos, "gross"], conditions
    ).to_json()


def _take_readings(
    find: Callable[[Pixels], Answer],
    threshold: float,
    photos: Mapping[str, Sequence[Example]],
    lines: Sequence[str],
    conditions: Sequence[str],
) -> Readings:
    """Score some lines on their `photos`. No photo is predicted twice under one condition."""
    if unknown := [name for name in conditions if name not in CONDITIONS]:
        raise InputError(f"there is no condition {unknown[0]!r}; choose from {', '.join(CONDITIONS)}")
    taken: dict[tuple[str, str], list[Reading]] = {}

    def under(condition: str, line: str) -> list[Reading]:
        def predict(example: Example) -> Answer:
            photo = CONDITIONS[condition](read_photo(example.photo))
            try:
                return find(photo)
            except InputError as error:
                raise InputError(f"{example.name}: {error}") from None

        if (condition, line) not in taken:
            examples = with_bar(photos[line], f"{line}, {condition}")
            read = score_each(examples, predict, lambda e, marks: _reading(e, marks, condition, threshold))
            taken[condition, line] = list(read)
        return taken[condition, line]

    by_condition = {}
    for condition in conditions:
        # Whole photos are large already, and enlarged they would not fit in a laptop's memory.
        fit = [line for line in photos if line != "bridges" or condition not in ("twice", "fourfold")]
        by_condition[condition] = own = {line: under(condition, line) for line in fit if line in lines}
        if "gross" in lines:
            own["gross"] = [
                r for line in fit if line in LABELLED for r in under(condition, line) if r.gross.length
            ]
    steadiness = []
    if "steadiness" in lines and "bridges" in photos:
        steadiness = list(
            map(_steadiness, *(under(name, "bridges") for name in ("native", "half", "moved")), strict=True)
        )
    return Readings(threshold, by_condition, steadiness)


def _reading(example: Example, marks: Answer, condition: str, threshold: float) -> Reading:
    labels = example.read_label()
    crack = brought_back(marks.crack, condition, labels.shape, threshold)
    doubtful = None if marks.doubtful is None else brought_back(marks.doubtful, condition, labels.shape, 0.5)
    strokes = labels
    if example.source in RINGING:
        strokes = np.asarray(cv2.morphologyEx(labels, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)), np.uint8)
    along, gross = match_lengths(crack, strokes, doubtful)
    packed = zlib.compress(np.packbits(Protocol(threshold).crack(marks.crack)).tobytes(), 1)
    return Reading(
        example, count(crack, labels), match(crack, labels), along, gross, marks.crack.shape, packed
    )


def _steadiness(native: Reading, half: Reading, moved: Reading) -> Steadiness:
    from crackkeras.measuring.cracks import measure_cracks

    length, halved = (sum(crack.length_px for crack in measure_cracks(one.mask())) for one in (native, half))
    agreement = count(moved.mask("moved"), native.mask())
    return Steadiness(native, moved, length, halved * native.shape[1] / half.shape[1], agreement)
