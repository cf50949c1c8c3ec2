"""One file from which a killed run goes on: weights, optimiser, best weights so far and patience."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import numpy as np

from crackkeras.media.files import replacing
from crackkeras.training.callbacks import State

CHECKPOINT = "checkpoint.npz"
_LEAST_SECONDS_APART = 10
_MOST_SHARE_OF_TIME = 0.02


class Checkpoint(keras.callbacks.Callback):
    """Saves often enough that little is lost, and restores when training begins.

    It must come after `watchers`, Keras's own callbacks, which forget all when training begins,
    and before `Budget`, which counts a step as it begins.
    """

    def __init__(self, path: Path, state: State, watchers: list[keras.callbacks.Callback]) -> None:
        super().__init__()
        self.path, self.state, self.watchers = path, state, watchers
        self._due = time.monotonic() + _LEAST_SECONDS_APART

    def on_train_begin(self, logs: Any = None) -> None:
        if not self.path.exists():
            return
        with np.load(self.path) as stored:
            for number, variable in enumerate(self._variables()):
                variable.assign(stored[f"variable{number}"])
            for watcher, memory in zip(self.watchers, json.loads(stored["watchers"].item()), strict=True):
                vars(watcher).update(memory)
            if best := [stored[name] for name in stored if name.startswith("best")]:
                self.watchers[0].best_weights = best

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if (start := time.monotonic()) >= self._due and self.state.step:
            self.save()
            self._due = start + max(_LEAST_SECONDS_APART, (time.monotonic() - start) / _MOST_SHARE_OF_TIME)

    def save(self) -> None:
        arrays = {f"variable{number}": variable.numpy() for number, variable in enumerate(self._variables())}
        arrays |= {f"best{number}": array for number, array in enumerate(self.watchers[0].best_weights or ())}
        memories = [{"best": watcher.best, "wait": watcher.wait} for watcher in self.watchers]
        arrays |= {"state": json.dumps(asdict(self.state)), "watchers": json.dumps(memories, default=float)}
        with replacing(self.path) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)

    def _variables(self) -> list[keras.Variable]:
        return [*self.model.weights, *self.model.optimizer.variables]


def fits(path: Path, model: keras.Model) -> bool:
    """Whether a checkpoint holds weights of the model's shapes, and next the optimiser's count of steps."""
    if not path.exists():
        return False
    with np.load(path) as stored:
        shapes = [stored[name].shape for name in stored if name.startswith("variable")]
    return shapes[: len(model.weights) + 1] == [*(tuple(weight.shape) for weight in model.weights), ()]


def take_weights(path: Path, model: keras.Model) -> None:
    with np.load(path) as stored:
        model.set_weights([stored[f"variable{number}"] for number in range(len(model.weights))])


def read_state(path: Path) -> State:
    """Where the run stood at its last checkpoint, or at the start if there is none."""
    if not path.exists():
        return State()
    with np.load(path) as stored:
        return State(**json.loads(stored["state"].item()))
