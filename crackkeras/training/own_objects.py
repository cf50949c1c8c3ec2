"""The caller's own loss, optimiser, metrics and callbacks, which take the place of the recipe's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from numbers import Real
from typing import Any

import keras
from keras import callbacks as keras_callbacks

from crackkeras.errors import InputError, check_kinds

_SET_THE_RATE = (keras_callbacks.LearningRateScheduler, keras_callbacks.ReduceLROnPlateau)


@dataclass(frozen=True)
class OwnObjects:
    """What is None is left to the recipe. `settings` are further arguments of `model.compile`."""

    loss: Any = None
    loss_weights: Any = None
    optimizer: keras.Optimizer | None = None
    metrics: Any = None
    callbacks: Sequence[keras_callbacks.Callback] = ()
    settings: dict[str, Any] = field(default_factory=dict)

    def changes(self) -> dict[str, Any]:
        """The changes by which a recipe gives way to them."""
        changes: dict[str, Any] = {}
        if self.loss is not None:
            changes["loss"] = None
        if self.optimizer is not None or any(isinstance(each, _SET_THE_RATE) for each in self.callbacks):
            changes |= {"schedule": "constant", "warmup": 0}
        if self.optimizer is not None:
            changes |= {"learning_rate": None, "weight_decay": 0}
        return changes

    def names(self) -> dict[str, str]:
        """What a card says of them."""
        given = {"loss": self.loss, "optimizer": self.optimizer, "callbacks": self.callbacks or None}
        return {
            role: ", ".join(name_of(each) for each in keras.tree.flatten(value) if each is not None)
            for role, value in given.items()
            if value is not None
        }


def gather(model: Any, loss: Any, optimizer: Any, callbacks: Any) -> OwnObjects:
    """The arguments of `train`, checked, over what `model` was compiled with."""
    compiled = compiled_with(model)
    if loss is None:
        loss = compiled.get("loss")
    elif is_terms(loss):
        loss = None
    if optimizer is None:
        optimizer = compiled.get("optimizer")
    check_kinds((str, keras.Optimizer), "one such as keras.optimizers.SGD(0.01)", optimizer=optimizer)
    check_kinds((list, tuple), "a list of Keras callbacks", callbacks=callbacks)
    for callback in callbacks or ():
        check_kinds(keras_callbacks.Callback, "a keras.callbacks.Callback", callback=callback)
        if isinstance(callback, keras_callbacks.TensorBoard) and not find_spec("tensorboard"):
            raise InputError("the TensorBoard callback needs its package; run: pip install tensorboard")
    try:
        optimizer = keras.optimizers.get(optimizer)
    except ValueError as error:
        raise InputError(f"Keras has no optimizer {optimizer!r}; give one such as 'adam' or 'sgd'") from error
    return OwnObjects(
        None if loss is None else keras.tree.map_structure(_checked_loss, loss),
        compiled.get("loss_weights"),
        optimizer,
        compiled.get("metrics") or compiled.get("weighted_metrics"),
        list(callbacks or ()),
        {name: compiled[name] for name in ("run_eagerly", "jit_compile") if name in compiled},
    )


def compiled_with(model: Any) -> dict[str, Any]:
    """The arguments that `model.compile` was given, if it was called."""
    if not getattr(model, "compiled", False):
        return {}
    # Keras gives these out only serialised, which would lose the objects themselves.
    return {**model._compile_config.config, "optimizer": model.optimizer}


def is_terms(loss: Any) -> bool:
    """Whether `loss` weighs the terms of the recipe's loss, and is not a loss for each output."""
    return isinstance(loss, dict) and all(isinstance(weight, Real) for weight in loss.values())


def name_of(given: Any) -> str:
    return given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)


def _checked_loss(loss: Any) -> Any:
    if loss is None:  # An output that is not trained.
        return None
    if isinstance(loss, type):
        raise InputError(f"loss is the class {loss.__name__}; give one made from it: {loss.__name__}()")
    try:
        loss = keras.losses.get(loss)
    except ValueError as error:
        raise InputError(f"{loss!r} is not a loss; give one such as keras.losses.Dice()") from error
    if getattr(loss, "from_logits", False):
        raise InputError(
            "the loss has from_logits=True, but a network here gives probabilities; leave it out"
        )
    return loss
