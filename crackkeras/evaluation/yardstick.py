"""How a model does on what it has never seen: other sources, crack-free look-alikes, and poorer pictures."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.bars import with_bar
from crackkeras.data.dataset import Dataset, Example, evenly
from crackkeras.data.labels.pairing import grouped
from crackkeras.errors import InputError
from crackkeras.evaluation.examples import Predict, on_photos, score_each
from crackkeras.inference.card import Card
from crackkeras.scoring.counts import Counts, count, known
from crackkeras.scoring.intervals import METHOD, intervals
from crackkeras.scoring.scores import ALARM_PX, FORMAT, Protocol, false_alarms
from crackkeras.scoring.tolerance import Matches, match

LEFT_OUT = ("volker", "sylvie", "eugen")
CRACK_FREE = "noncrack"
Image = NDArray[np.uint8]


def resized(image: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """Shrink by averaging and enlarge by interpolating, so that neither adds edges."""
    how = cv2.INTER_AREA if height < image.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image, (max(width, 1), max(height, 1)), interpolation=how)


def _zoom(factor: float) -> Callable[[Image], Image]:
    return lambda photo: resized(photo, round(photo.shape[0] * factor), round(photo.shape[1] * factor))


CONDITIONS: dict[str, Callable[[Image], NDArray[Any]]] = {
    "native": lambda photo: photo,
    "half": _zoom(0.5),
    "twice": _zoom(2),
    "fourfold": _zoom(4),
    "darker": lambda photo: cv2.convertScaleAbs(photo, alpha=0.4),
    "blurred": lambda photo: cv2.GaussianBlur(photo, (0, 0), 2),
    "grey": lambda photo: cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB),
}


def yardstick(
    predict: Predict,
    threshold: float,
    left_out: Iterable[Example],
    crack_free: Iterable[Example],
    *,
    conditions: Sequence[str] = tuple(CONDITIONS),
) -> dict[str, Any]:
    """Score a model under each condition, at the label's size, and return the figures as JSON.

    `result["conditions"]["native"]["left_out"]["pooled"]["f1"]` is the F1 within 4 px, and
    `...["crack_free"]["pooled"]["share"]` the share of photos flagged. Both have "sources" beside "pooled".
    """
    protocol = Protocol(threshold)
    if unknown := [name for name in conditions if name not in CONDITIONS]:
        raise InputError(f"there is no condition {unknown[0]!r}; choose from {', '.join(CONDITIONS)}")

    def measured(examples: Iterable[Example], measure: Callable[..., Any]) -> dict[str, list[Any]]:
        def score(example: Example, probability: NDArray[Any]) -> tuple[Example, Any]:
            labels = example.read_label()
            return example, measure(protocol.crack(resized(probability, *labels.shape)), labels)

        def under(name: str) -> list[Any]:
            altered = on_photos(lambda photo: predict(CONDITIONS[name](photo)))
            return list(score_each(with_bar(examples, name), altered, score))

        examples = list(examples)
        return {name: under(name) for name in conditions}

    matches, counts = measured(left_out, match), measured(crack_free, count)
    return {
        "conditions": {
            name: {
                "left_out": _by_source(matches[name], _found),
                "crack_free": _by_source(counts[name], _flagged),
            }
            for name in conditions
        },
        "threshold": threshold,
        "protocol": {
            "left_out": f"pixels matched within {protocol.tolerance_px} px, pooled, at the label's size",
            "crack_free": f"photos with more than {ALARM_PX} crack pixels, at the label's size",
            "interval": METHOD,
        },
        "format": FORMAT,
    }


def choose_examples(
    merged: Dataset, camvid: Dataset, split: str, most: int | None = None
) -> tuple[list[Example], list[Example]]:
    """The left-out and the crack-free examples: "val" to steer by, "test" to report.

    No part of a left-out source is trained on, so its train part joins its test part. `most` limits
    the examples of each source.
    """
    if split not in ("val", "test"):
        raise InputError(f"the yardstick has no split {split!r}; give val or test")
    part = getattr(merged, split)
    left_out = [e for e in (part if split == "val" else merged.train + part) if e.source in LEFT_OUT]
    crack_free = [*(e for e in part if e.source == CRACK_FREE), *getattr(camvid, split)]
    return _spread(left_out, most), _spread(crack_free, most)


def check_left_out(card: Card, examples: Iterable[Example]) -> None:
    """Refuse to call a source left out when the card says that the model was trained on it."""
    sources = {example.source for example in examples}
    for trained_on in card.data:
        if seen := sorted(sources.intersection(trained_on.get("sources", ()))):
            raise InputError(
                f"the model's card says that it was trained on {', '.join(seen)}, which the "
                "yardstick needs left out; train without them, or use `crackkeras evaluate`"
            )


def _spread(examples: Sequence[Example], most: int | None) -> list[Example]:
    """At most so many examples of each source, evenly spaced."""
    sources = grouped(examples, lambda example: example.source).values()
    return [example for own in sources for example in evenly(own, most or len(own))]


def _by_source(
    results: list[tuple[Example, Any]], summarise: Callable[..., dict[str, Any]]
) -> dict[str, Any]:
    sources = grouped(results, lambda result: result[0].source)
    return {
        "pooled": summarise(results),
        "sources": {name: summarise(sources[name]) for name in sorted(sources)},
    }


def _found(results: list[tuple[Example, Matches]]) -> dict[str, Any]:
    matches, groups = [found for _, found in results], [example.group for example, _ in results]
    pooled = sum(matches, Matches())
    return {
        **{name: known(getattr(pooled, name)) for name in ("f1", "precision", "recall")},
        "interval": intervals(matches, groups, ["f1"])["f1"] if results else None,
        "images": len(results),
    }


def _flagged(results: list[tuple[Example, Counts]]) -> dict[str, Any]:
    alarms = false_alarms(counts for _, counts in results)
    return {name: alarms[name] for name in ("share", "flagged", "images")}
