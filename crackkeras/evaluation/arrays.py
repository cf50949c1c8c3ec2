"""Predictions and labels that are already in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.data.dataset import Example
from crackkeras.errors import InputError
from crackkeras.evaluation.examples import Predictor
from crackkeras.evaluation.truth import LabelOnly
from crackkeras.media.maps import white_of
from crackkeras.media.masks import VOID, crack_channel
from crackkeras.media.shades import CLASS_NUMBERS
from crackkeras.scoring.counts import CRACK, as_probability


def array_examples(truth: Any) -> Iterator[Example]:
    """Labels as numbered examples. 255 is void in a set that has it beside 1, and else crack."""
    truth = _images(truth)
    has_void = any(_has_void(np.asarray(label)) for label in _previewed(truth))
    for number, label in enumerate(truth):
        name = str(number)
        yield LabelOnly(name, Path(name), partial(_labels, label, f"label {name}", has_void), name)


def pair_arrays(predictions: Any, examples: Iterable[Example]) -> tuple[Predictor, Iterator[Example]]:
    """Pair arrays in order with examples. Generators are drawn on as the examples are, and only once.

    Whole numbers are a mask in a set that has none above 1, and else the levels of a probability map.
    """
    predictions = _images(predictions)
    waiting: dict[str, Callable[[], NDArray[Any]]] = {}

    def paired() -> Iterator[Example]:
        top = max(map(_top_level, _previewed(predictions)), default=0)
        if 1 < top < CLASS_NUMBERS:
            raise InputError(f"the predictions run from 0 to {top}; give bool masks, such as `classes == 2`")
        for number, (found, example) in enumerate(zip_longest(predictions, examples)):
            if found is None or example is None:
                lacking = "prediction" if found is None else "label"
                raise InputError(f"image {number} has no {lacking}; give as many predictions as labels")
            if top == 1 < _top_level(found):
                raise InputError(
                    f"prediction {number} has levels above 1, unlike those before; give floats or bools"
                )
            top = max(top, _top_level(found))
            waiting[example.name] = partial(_probability, found, f"prediction {number}", top)
            yield example

    take = waiting.pop if isinstance(predictions, Iterator) else waiting.__getitem__
    return Predictor(lambda example: take(example.name)()), paired()


def _images(given: Any) -> Iterable[Any]:
    if not hasattr(given, "shape"):
        if isinstance(given, Mapping | Set | bytes) or not isinstance(given, Iterable):
            raise InputError(f"cannot score a {type(given).__name__}; give a folder, arrays or a Detector")
        return given
    array = np.asarray(given)
    return [array] if array.ndim < 3 or array.shape[2:] == (1,) else array


def _previewed(images: Iterable[Any]) -> Iterable[Any]:
    return () if isinstance(images, Iterator) else images


def _top_level(values: Any) -> int:
    array = np.asarray(values)
    return int(array.max(initial=0)) if array.dtype.kind in "ui" else 0


def _probability(values: Any, name: str, top: int) -> NDArray[Any]:
    array = crack_channel(values, name)
    if array.dtype == bool or (array.dtype.kind != "f" and top <= 1 and array.min() >= 0):
        return array.astype(bool, copy=False)
    return as_probability(array / np.float32(white_of(array)), name)


def _labels(values: Any, name: str, has_void: bool) -> NDArray[np.uint8]:
    array = crack_channel(values, name)
    low, high = array.min(), array.max()
    if low >= 0 and high <= 1:
        return np.asarray(array > 0.5 if array.dtype.kind == "f" else array, np.uint8)
    if has_void and _only_numbers(array):
        return np.asarray(array, np.uint8)
    if _has_void(array):
        raise InputError(f"{name} has void pixels, which a generator cannot announce; give a list of labels")
    if has_void or not low >= 0 or high <= white_of(array) / 2 or high > white_of(array):
        raise InputError(f"{name} runs from {low:g} to {high:g}; give bool labels, such as `labels == 2`")
    return np.asarray(array > white_of(array) // 2).view(np.uint8)


def _has_void(array: NDArray[Any]) -> bool:
    return bool(
        array.dtype != bool and (array == VOID).any() and (array == CRACK).any() and _only_numbers(array)
    )


def _only_numbers(array: NDArray[Any]) -> bool:
    return bool(((array == 0) | (array == CRACK) | (array == VOID)).all())
