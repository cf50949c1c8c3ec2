"""The `model.fit` call: devices, precision, optimiser and callbacks."""

import contextlib
import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import keras

from crackkeras.bars import progress
from crackkeras.data.sampling.pipeline import as_floats, to_keras
from crackkeras.data.sampling.samples import Sampler
from crackkeras.data.sampling.workers import MakeBatch, in_processes
from crackkeras.errors import InputError
from crackkeras.inference.cores import core_count
from crackkeras.training.callbacks import Budget, EpochReport, State
from crackkeras.training.checkpoint import CHECKPOINT, Checkpoint, read_state
from crackkeras.training.folding import Folded
from crackkeras.training.own_objects import OwnObjects
from crackkeras.training.recipe import Recipe
from crackkeras.training.supervision import Outputs, compiled

# An epoch is one sample for each photo, but not so few steps that validating takes over.
_FEWEST_EPOCH_STEPS = 25
_FOLDED_RATE = 0.3  # With no batch statistics to undo a long step, steps must be shorter.
_UNDECAYED = ["bias", "gamma", "beta", "position"]


def gpus() -> list[str]:
    """The names of the GPUs that Keras can train on."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return [device.name for device in tf.config.list_logical_devices("GPU")]
    return [device for device in keras.distribution.list_devices() if device.startswith("gpu")]


@contextlib.contextmanager
def on_devices(devices: list[str]) -> Iterator[None]:
    """Build and fit within this: mixed precision on a GPU, and TensorFlow mirrored over several devices."""
    tensorflow = keras.backend.backend() == "tensorflow"
    with contextlib.ExitStack() as stack:
        if any("gpu" in device.lower() for device in devices):
            stack.callback(keras.config.set_dtype_policy, keras.config.dtype_policy())
            keras.config.set_dtype_policy("mixed_float16" if tensorflow else "mixed_bfloat16")
        if tensorflow and len(devices) > 1:
            import tensorflow as tf

            stack.enter_context(tf.distribute.MirroredStrategy(devices).scope())
        yield


def fit(
    model: keras.Model,
    recipe: Recipe,
    train: Sampler,
    val: Sampler,
    out: Path,
    objects: OwnObjects,
    outputs: Outputs | None = None,
) -> State:
    """Train until the budget or the patience runs out, going on from any checkpoint in `out`."""
    state = read_state(out / CHECKPOINT)
    if state.step:
        print(f"Going on from step {state.step} of the run in {out}.", file=sys.stderr)
    steps = recipe.epoch_steps or max(math.ceil(len(train.examples) / recipe.batch_size), _FEWEST_EPOCH_STEPS)
    watchers = _watchers(recipe)
    checkpoint = Checkpoint(out / CHECKPOINT, state, watchers)
    compile_ = partial(compiled, recipe=recipe, objects=objects, outputs=outputs or Outputs())
    live = compile_(model, _optimizer(recipe, objects.optimizer))
    if not live.optimizer.built:
        live.optimizer.build(model.trainable_variables)
    # A functional model turns bytes into floats by itself, on its device.
    batches = to_keras if isinstance(model, keras.Function) else _float_batches

    def run(network: keras.Model, train: Sampler, *, until: float, rate: float) -> None:
        budget = Budget(recipe, state, until=until, rate=rate)
        with in_processes(train.batch, core_count() if gpus() else 1) as make:
            network.fit(
                batches(train, steps, first=state.step, advance=True, make=make),
                validation_data=batches(val, math.ceil(len(val.examples) / recipe.batch_size)),
                initial_epoch=len(state.history),
                epochs=len(state.history) if state.spent >= 1 else sys.maxsize,
                shuffle=False,
                callbacks=[*watchers, checkpoint, budget, report, *objects.callbacks],
                verbose=0,
            )
        if not math.isfinite(state.history[-1]["loss"]):
            raise InputError(
                f"the loss is not a number; lower learning_rate, and give another folder than {out}"
            )
        if state.spent < until:  # Patience ran out.
            state.spent = 1
        checkpoint.save()

    peak = recipe.learning_rate or math.nan  # Only a schedule reads it, and a schedule has one.
    small = replace(train, size=train.size // 2, batch_size=4 * train.batch_size)
    with progress("Training", 1) as bar:
        report = EpochReport(state, bar)
        # A run that is already over only takes up its checkpoint here.
        if state.spent >= 1:
            run(live, train, until=1, rate=peak)
        for until in sorted({recipe.small_crops, recipe.live_norms, 1}):
            if state.spent >= until:
                continue
            network, rate = live, peak
            if until > recipe.live_norms:
                network, rate = compile_(Folded(model, gpu=bool(gpus())), live.optimizer), peak * _FOLDED_RATE
            run(network, train if until > recipe.small_crops else small, until=until, rate=rate)
    return state


def _float_batches(sampler: Sampler, steps: int, make: MakeBatch | None = None, **how: Any) -> Any:
    if keras.backend.backend() == "tensorflow":
        return as_floats(to_keras(sampler, steps, make=make, **how))

    def floats(step: int) -> Any:
        return tuple(part.astype("float32") for part in (make or sampler.batch)(step))

    return to_keras(sampler, steps, make=floats, **how)


def _optimizer(recipe: Recipe, own: keras.Optimizer | None) -> keras.Optimizer:
    """The caller's own, with any rate or decay that the recipe was also given; or else Adam."""
    if own is not None:
        if recipe.learning_rate is not None:
            try:
                own.learning_rate = recipe.learning_rate
            except TypeError as error:
                raise InputError(
                    "the optimizer has a schedule of its own; leave out learning_rate"
                ) from error
        if recipe.weight_decay:
            own.weight_decay = recipe.weight_decay
        return own
    if recipe.learning_rate is None:
        raise InputError("the recipe has no learning_rate; give one, or an optimizer")
    if not recipe.weight_decay:
        return keras.optimizers.Adam(recipe.learning_rate)
    optimizer = keras.optimizers.AdamW(recipe.learning_rate, weight_decay=recipe.weight_decay)
    optimizer.exclude_from_weight_decay(var_names=_UNDECAYED)
    return optimizer


def _watchers(recipe: Recipe) -> list[keras.callbacks.Callback]:
    """EarlyStopping, which also keeps the best weights, and ReduceLROnPlateau if there is no schedule."""
    watch = {"monitor": f"val_{recipe.monitor}", "mode": "min" if recipe.monitor == "loss" else "max"}
    patience = recipe.patience or sys.maxsize
    stopping = keras.callbacks.EarlyStopping(
        patience=patience, restore_best_weights=recipe.keep == "best", **watch
    )
    if recipe.schedule != "plateau":
        return [stopping]
    return [
        stopping,
        keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=(recipe.patience or 30) // 3, **watch),
    ]
