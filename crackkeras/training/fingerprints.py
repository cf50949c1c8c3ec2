"""Short marks that tell one model, Keras object or labelled set from another, the same in every process."""

import hashlib
import json
from collections.abc import Iterable
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import keras
import numpy as np

from crackkeras.data.dataset import Example
from crackkeras.inference.card import checksum
from crackkeras.inference.cores import Cores
from crackkeras.training.own_model import OwnModel
from crackkeras.training.own_objects import OwnObjects
from crackkeras.training.sets import Portion

Fingerprints = dict[str, str | list[float]]

_ANSWERS = 16
_ROUNDING = 1e-3  # Between one device and another.
_DEEPEST = 6
# Keras numbers its names by how many such objects the process has made.
_PASSED_OVER = {"name", "shared_object_id", "code", "verbose"}


def same(first: str | list[float], second: str | list[float] | None) -> bool:
    if isinstance(first, list) and isinstance(second, list):
        return np.allclose(first, second, rtol=10 * _ROUNDING, atol=_ROUNDING, equal_nan=True)
    return first == second


def of_model(own: OwnModel) -> Fingerprints:
    """Its layers and weights, and its answers on one picture, which show the wiring and a subclass's code."""
    layers = [
        [type(layer).__name__, None if isinstance(layer, keras.Model) else _settings(layer)]
        for layer in own.model._flatten_layers()  # Keras has no public walk through layers inside layers.
    ]
    shapes = [[list(weight.shape), weight.trainable] for weight in own.model.weights]
    answers = own.answers()[own.outputs.kept].ravel()
    return {
        "network": _digest([json.dumps([layers, shapes]).encode()]),
        "starting weights": _digest(weight.numpy().tobytes() for weight in own.model.weights),
        "network's answers": answers[np.linspace(0, answers.size - 1, _ANSWERS, dtype=int)].tolist(),
    }


def of_objects(objects: OwnObjects) -> Fingerprints:
    # A callback of the caller's own may hold anything, such as the time. It counts by its class alone.
    callbacks = [
        {name: value for name, value in vars(callback).items() if _steers(name, value)}
        if type(callback).__module__.startswith("keras.")
        else type(callback).__name__
        for callback in objects.callbacks
    ]
    given = {"loss": objects.loss, "loss_weights": objects.loss_weights, "optimizer": objects.optimizer}
    return {
        name: _digest([json.dumps(_settings(value)).encode()])
        for name, value in (given | {"callbacks": callbacks or None}).items()
        if value is not None
    }


def of_labelled(portions: list[Portion]) -> Fingerprints:
    """The photos and labels that may have been changed since: all but those of the named sets."""

    def content(example: Example) -> bytes:
        return (checksum(example.photo) + _digest([example.read_label().tobytes()])).encode()

    sets = [portion.dataset for portion in portions if not portion.published]
    examples = [example for each in sets for example in each.train + each.val + each.test]
    return {"photos or labels": _digest(Cores().map(content, examples))} if examples else {}


def _steers(name: str, value: Any) -> bool:
    return not name.startswith("_") and (name == "monitor" or isinstance(value, int | float | FunctionType))


def _settings(value: Any, depth: int = 0) -> Any:
    """What can be told of an object in JSON, without its name or its place in memory."""
    inner = partial(_settings, depth=depth + 1)
    if value is None or isinstance(value, str | int | float):
        return value
    if depth > _DEEPEST:
        return None
    match value:
        case np.generic() | np.ndarray():
            return str(value.tolist())
        case dict():
            return {str(key): inner(each) for key, each in value.items() if key not in _PASSED_OVER}
        case list() | tuple():
            return [inner(each) for each in value]
        case partial():
            return inner([value.func, value.args, value.keywords])
        case CodeType():
            return [value.co_code.hex(), value.co_names, inner(value.co_consts)]
        case FunctionType() if (value.__module__ or "").startswith("keras."):
            return value.__name__
        case FunctionType():
            read = [cell.cell_contents for cell in value.__closure__ or ()]
            read += [value.__globals__.get(name) for name in value.__code__.co_names]
            read = [each for each in read if isinstance(each, int | float | FunctionType | keras.Loss)]
            return inner([value.__code__, value.__defaults__, value.__kwdefaults__, read])
        case keras.Loss() if not type(value).__module__.startswith(("keras.", "crackkeras.")):
            return inner([type(value).call, {k: v for k, v in vars(value).items() if _steers(k, v)}])
    try:
        return [type(value).__name__, inner(value.get_config())]
    except AttributeError, NotImplementedError, TypeError, ValueError:
        return type(value).__name__


def _digest(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()
