"""Compiling a network so that any Keras loss or metric sees no void, and every output is supervised."""

from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from crackkeras.errors import InputError
from crackkeras.training.folding import StandIn
from crackkeras.training.losses import CrackLoss, crack_planes
from crackkeras.training.metrics import CrackScore
from crackkeras.training.own_objects import OwnObjects, name_of
from crackkeras.training.recipe import Recipe

_OUR_SCORES = ("f1", "miou")


@dataclass(frozen=True)
class Outputs:
    """The names of a model's outputs in training, and the one that its bundle keeps."""

    names: tuple[str, ...] = ("probability",)
    kept: str = "probability"

    def named(self, found: Any) -> dict[str, Any]:
        """A model's answer by name. Outside training, a subclass may give the kept output alone."""
        if isinstance(found, dict):
            return dict(found)
        several = isinstance(found, list | tuple)
        return dict(zip(self.names, found, strict=False)) if several else {self.kept: found}

    def each(self, given: Any, role: str, otherwise: Any = None) -> dict[str, Any]:
        """A value for each output, from one for all, a list or a dict, as `model.compile` takes them."""
        if not isinstance(given, dict | list | tuple):
            return dict.fromkeys(self.names, otherwise if given is None else given)
        if isinstance(given, dict) and given.keys() <= set(self.names):
            return dict.fromkeys(self.names, otherwise) | given
        if isinstance(given, dict) or len(given) != len(self.names):
            raise InputError(f"{role} does not fit the outputs; give one for each of {', '.join(self.names)}")
        return dict(zip(self.names, given, strict=True))


def compiled(
    model: keras.Model, optimizer: keras.Optimizer, recipe: Recipe, objects: OwnObjects, outputs: Outputs
) -> keras.Model:
    """What to call `fit` on: `model`, or a stand-in for it if it has several outputs."""
    ours = CrackLoss(**{str(term): weight for term, weight in recipe.loss.items()})
    losses = outputs.each(ours if objects.loss is None else objects.loss, "loss")
    losses = {
        name: loss if isinstance(loss, CrackLoss) else _LossWithoutVoid(loss)
        for name, loss in losses.items()
        if loss is not None
    }
    if outputs.kept not in losses:
        raise InputError(f"the output {outputs.kept}, which the bundle keeps, has no loss; give it one")
    weights = outputs.each(objects.loss_weights, "loss_weights", 1)
    how = {"metrics": _metrics(objects.metrics, outputs), **objects.settings}
    if outputs != Outputs():
        model = _EveryOutput(model, outputs, {name: (losses[name], weights[name]) for name in losses})
    else:
        how |= {"loss": losses[outputs.kept], "loss_weights": float(weights[outputs.kept])}
    keras.Model.compile(model, optimizer, **how)  # A subclass's own `compile` may take other arguments.
    return model


def _metrics(given: Any, outputs: Outputs) -> list[keras.Metric]:
    """Ours, and the caller's for the kept output."""
    if isinstance(given, dict) or (given and isinstance(given[0], list | tuple)):
        given = outputs.each(given, "metrics")[outputs.kept]
    metrics = {name: CrackScore(name) for name in _OUR_SCORES}
    for each in filter(None, keras.tree.flatten(given)):
        metric = each if isinstance(each, CrackScore) else _MetricWithoutVoid(each)
        metrics.setdefault(metric.name, metric)
    return list(metrics.values())


def _as_it_expects(judge: Any, labels: Any, found: Any) -> tuple[Any, Any, Any]:
    """The truth, the answer and what counts, for a loss or metric. Void becomes sound in both."""
    truth, crack, counted = (plane[..., None] for plane in crack_planes(labels, found))
    name = name_of(judge).lower()
    if not getattr(judge, "__module__", "").startswith("keras."):
        sound = ops.cast(ops.arange(found.shape[-1]) == 0, "float32") * (found.shape[-1] > 1)
        return truth, ops.cast(found, "float32") * counted + sound * (1 - counted), counted
    if "categorical" in name:
        both = ops.concatenate([1 - crack, crack], -1)
        return truth if "sparse" in name else ops.concatenate([1 - truth, truth], -1), both, counted
    return truth, crack, counted


@keras.saving.register_keras_serializable("crackkeras")
class _LossWithoutVoid(keras.Loss):
    def __init__(self, loss: Any) -> None:
        super().__init__(name="loss", dtype="float32")
        self.loss = keras.losses.get(loss)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return self.loss(*_as_it_expects(self.loss, y_true, y_pred)[:2])

    def get_config(self) -> dict[str, Any]:
        return {"loss": keras.saving.serialize_keras_object(self.loss)}


@keras.saving.register_keras_serializable("crackkeras")
class _MetricWithoutVoid(keras.Metric):
    def __init__(self, metric: Any) -> None:
        name = name_of(metric)
        # Keras reads these two words by the labels' shape, and ours are of one class.
        judge = keras.metrics.get("binary_accuracy" if metric in ("accuracy", "acc") else metric)
        whole = isinstance(judge, keras.Metric)
        super().__init__(name=judge.name if whole and not isinstance(metric, str) else name, dtype="float32")
        self.judge, self.metric = judge, judge if whole else keras.metrics.MeanMetricWrapper(judge, name=name)

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        truth, found, counted = _as_it_expects(self.judge, y_true, y_pred)
        by_pixel = getattr(self.judge, "__module__", "").startswith("keras.")
        self.metric.update_state(truth, found, **({"sample_weight": counted} if by_pixel else {}))

    def result(self) -> Any:
        return self.metric.result()

    def reset_state(self) -> None:
        self.metric.reset_state()

    def get_config(self) -> dict[str, Any]:
        return {"metric": keras.saving.serialize_keras_object(self.judge)}


class _EveryOutput(StandIn):
    """Deep supervision: each output has a loss, at the labels' size. The kept one is scored."""

    def __init__(self, model: keras.Model, outputs: Outputs, terms: dict[str, tuple[Any, float]]) -> None:
        super().__init__(model)
        self._named, self._kept, self._terms = outputs.named, outputs.kept, terms
        self.built = True

    def call(self, photos: Any, training: bool = False) -> Any:
        return self._named(self.model(photos, training=training))

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        total = sum(ops.cast(penalty, "float32") for penalty in self.losses)
        for name, (loss, weight) in self._terms.items():
            if name in y_pred:
                total += weight * loss(y, ops.image.resize(ops.cast(y_pred[name], "float32"), y.shape[1:3]))
        return total

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        return super().compute_metrics(x, y, y_pred[self._kept], sample_weight)
