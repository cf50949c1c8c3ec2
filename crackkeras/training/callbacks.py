"""Keras callbacks that spend a budget of steps or minutes, and say how it goes."""

import math
import sys
import time
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np

from crackkeras.bars import Bar
from crackkeras.training.recipe import Recipe

# On JAX, setting the rate copies the model's state back from the step, so it is set only this many times.
_RATE_CHANGES = 400


@dataclass
class State:
    """How far a run has come.

    Attributes:
        spent: The share of the budget that is gone.
        history: For each epoch, its logs with its `step` and `seconds`.
    """

    step: int = 0
    seconds: float = 0
    spent: float = 0
    history: list[dict[str, float]] = field(default_factory=list)


def rate_factor(recipe: Recipe, spent: float) -> float:
    """The schedule's share of the peak learning rate, once that share of the budget is spent."""
    if spent < recipe.warmup:
        return max(spent / recipe.warmup, 0.02)
    decay = (spent - recipe.warmup) / (1 - recipe.warmup)
    return (1 + math.cos(math.pi * decay)) / 2 if recipe.schedule == "cosine" else 1 - decay


class Budget(keras.callbacks.Callback):
    """Keeps `state`, follows the recipe's schedule, and stops when its minutes, or else its steps, are spent.

    The schedule is laid over the time left after the first step, which compiles and may be slow.

    Args:
        until: The share of the budget at which to stop.
        rate: The peak of the schedule.
    """

    def __init__(self, recipe: Recipe, state: State, *, until: float, rate: float) -> None:
        super().__init__()
        self.recipe, self.state, self.until, self.rate = recipe, state, until, rate
        self._tick = time.monotonic()
        self._first_step = state.step + 1
        self._rate_set_at = -math.inf

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        # All is done before the step: a hook after it would make the host wait for the GPU's logs.
        recipe, state = self.recipe, self.state
        if recipe.scheduled and state.spent - self._rate_set_at >= 1 / _RATE_CHANGES:
            self._rate_set_at = state.spent
            self.model.optimizer.learning_rate = self.rate * rate_factor(recipe, state.spent)
        last, self._tick = self._tick, time.monotonic()
        took = self._tick - last
        state.step += 1
        if recipe.minutes is None:
            state.spent = min(state.step / recipe.steps, 1)
        elif took >= (left := 60 * recipe.minutes - state.seconds):
            state.spent = 1
        elif state.step > self._first_step + 1:
            state.spent += (1 - state.spent) * took / left
        state.seconds += took
        if state.spent >= self.until:
            self.model.stop_training = True

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        scores = {name: float(value) for name, value in logs.items() if np.ndim(value) == 0}
        rate = float(keras.ops.convert_to_numpy(self.model.optimizer.learning_rate))
        place = {"epoch": epoch + 1, "step": self.state.step, "seconds": round(self.state.seconds, 1)}
        self.state.history.append({**place, "learning_rate": rate, **scores})
        if not math.isfinite(scores["loss"]):
            self.model.stop_training = True


class EpochReport(keras.callbacks.Callback):
    """Moves a bar over what is left of the budget, and prints a line for each epoch on standard error."""

    def __init__(self, state: State, bar: Bar) -> None:
        super().__init__()
        self.state, self.bar, self._from = state, bar, state.spent

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.bar.reach((self.state.spent - self._from) / (1 - self._from))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        shown = [name for name in ("loss", "f1", "val_loss", "val_f1") if name in logs]
        scores = "  ".join(f"{name} {logs[name]:.4f}" for name in shown)
        print(f"epoch {epoch + 1}  step {self.state.step}  {self.state.spent:.0%}  {scores}", file=sys.stderr)
