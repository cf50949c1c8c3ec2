"""The one scoring loop: examples and a predictor to scores. `evaluate`, training and the yardstick use it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.data.dataset import Example
from crackkeras.errors import InputError
from crackkeras.inference.cores import Cores, core_count
from crackkeras.media.photos import read_photo
from crackkeras.scoring.counts import as_probability
from crackkeras.scoring.scores import ImageScore, Protocol, Scores, score_image
from crackkeras.scoring.sweep import Sweep, sweep
from crackkeras.scoring.tolerance import TOLERANCE_PX

# From uint8 (H, W, 3) RGB to (H, W) crack probabilities. It is called from the caller's thread only.
Predict = Callable[[NDArray[np.uint8]], NDArray[Any]]

# Each thread holds one image's arrays, so their number bounds the memory.
_MOST_THREADS = 8


@dataclass(frozen=True)
class Predictor:
    """A model, a folder of masks, or anything else that has an answer for each example.

    Attributes:
        predict: Gives `(H, W)` probabilities, or a bool mask.
        threshold: The one to use if none is asked for.
        about: What the scores say of it.
        any_thread: Whether several threads may call `predict` at once.
    """

    predict: Callable[[Example], NDArray[Any]]
    threshold: float = 0.5
    about: dict[str, Any] = field(default_factory=dict)
    any_thread: bool = True

    def score(self, examples: Iterable[Example], protocol: Protocol) -> Scores:
        def score(example: Example, found: NDArray[Any]) -> tuple[ImageScore, Sweep]:
            return score_image(example.name, example.group, found, example.read_label(), protocol)

        scored = score_each(examples, self.predict, score, any_thread=self.any_thread)
        return replace(Scores.collect(scored, protocol), about=self.about)


def score_each[Found, Scored](
    examples: Iterable[Example],
    predict: Callable[[Example], Found],
    score: Callable[[Example, Found], Scored],
    *,
    any_thread: bool = False,
) -> Iterator[Scored]:
    """Predict each example once and score it, in order and a few at a time. No image is kept."""
    if any_thread:
        return Cores(min(core_count(), _MOST_THREADS)).map(lambda e: score(e, predict(e)), examples)
    # Two threads are enough to keep up with a model.
    return Cores(2).map(lambda job: score(*job), ((example, predict(example)) for example in examples))


def score_examples(
    predict: Predict,
    examples: Iterable[Example],
    *,
    threshold: float,
    tolerance_px: int = TOLERANCE_PX,
    quick: bool = False,
) -> Scores:
    """Score a model at a threshold. `quick` leaves out tolerances, centrelines and other thresholds."""
    protocol = Protocol(threshold, tolerance_px, quick)
    return Predictor(on_photos(predict), any_thread=False).score(only_examples(examples), protocol)


def sweep_examples(predict: Predict, examples: Iterable[Example]) -> Sweep:
    """Only the pooled counts, at every threshold: see `.best_threshold` and `.at(threshold)`. Sweeps add."""
    return sum(
        score_each(
            only_examples(examples), on_photos(predict), lambda e, found: sweep(found, e.read_label())
        ),
        Sweep(),
    )


def on_photos(predict: Predict) -> Callable[[Example], NDArray[np.float32]]:
    check_model(predict)
    return lambda e: as_probability(predict(read_photo(e.photo)), f"the prediction for {e.name}")


def check_model(predict: object) -> None:
    if not callable(predict):
        raise InputError(f"predict is {predict!r:.60}; give a function from a photo to its probabilities")


def only_examples(examples: Iterable[Example]) -> Iterator[Example]:
    for example in examples if isinstance(examples, Iterable) else [examples]:
        if not isinstance(example, Example):
            raise InputError(
                f"{example!r:.60} is not an Example; give a split of a set, such as `dataset.test`"
            )
        yield example
