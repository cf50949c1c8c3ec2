"""A `keras.Model` of the caller's own: tried before the first step, and given back as it was compiled."""

import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.training.checkpoint import CHECKPOINT, take_weights
from crackkeras.training.own_objects import compiled_with
from crackkeras.training.recipe import Recipe
from crackkeras.training.supervision import Outputs

_TRIAL_PX = 128


class OwnModel:
    """Checks that `model` keeps the contract.

    Attributes:
        network: What the bundle holds: a functional model on the same weights, with one output.
        left_out: The bundle's files that cannot be written for it.
    """

    def __init__(self, model: keras.Model, recipe: Recipe) -> None:
        self.model, self.left_out = model, set[str]()
        self._size, channels = recipe.feeding.size, recipe.feeding.channels
        side = recipe.size if recipe.feeding.fixed_size else None
        shape = (1, side or _TRIAL_PX, side or _TRIAL_PX, channels)
        self._picture = np.random.default_rng(0).integers(0, 256, shape).astype(np.float32)
        if recipe.live_norms < 1 and not isinstance(model, keras.Function):
            raise InputError(f"live_norms needs a functional model, which {model.name} is not; set it to 1")
        try:
            found = model(self._picture, training=False)
            if isinstance(model, keras.Function):
                photo, answer = model.inputs[0], model.output
                trained, names = answer, model.output_names
            else:
                photo = keras.Input((side, side, channels))
                answer, trained, names = model(photo), model(keras.Input(shape[1:]), training=True), None
        except Exception as error:  # It is the caller's code, which may raise anything.
            raise InputError(
                f"{model.name} cannot take photos of shape {(side, side, channels)} ({_cause(error)}); if it "
                "takes one size or grey, say so: crop=256, feeding={'fixed_size': True, 'channels': 1}"
            ) from error
        self.outputs = self._outputs(trained, found, names)
        self._check_probabilities()
        self.network = keras.Model(photo, self.outputs.named(answer)[self.outputs.kept], name=model.name)

    def answers(self) -> dict[str, NDArray[np.float32]]:
        """Each output for one picture of noise."""
        found = self.outputs.named(self.model(self._picture, training=False))
        return {name: keras.ops.convert_to_numpy(each).astype(np.float32) for name, each in found.items()}

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Within this the model may be compiled otherwise."""
        how = compiled_with(self.model)
        self._uncompile()
        try:
            yield
        finally:
            self._uncompile()
            if how:
                keras.Model.compile(self.model, **how)

    def rehearse(self, *, export: bool) -> None:
        """Write the bundle's files from the untrained model, and say what fails while no time is yet lost."""
        name = self.model.name
        if len(self.outputs.names) > 1:
            _say(f"{name} has {len(self.outputs.names)} outputs; the bundle keeps {self.outputs.kept}.")
        with tempfile.TemporaryDirectory() as scratch:
            if export and keras.backend.backend() == "tensorflow":
                self._rehearse_exports(Path(scratch))
            try:
                self.network.save(path := Path(scratch, "model.keras"))
            except Exception as error:
                self.left_out.add("model.keras")
                _say(f"Keras cannot save {name} ({_cause(error)}), so the bundle will have no model.keras.")
                return
            try:
                keras.saving.load_model(path)
            except Exception:
                _say(
                    f"{name} holds Python code of its own. Predicting does not need it, but load_model, "
                    "export and --init do: register it with keras.saving.register_keras_serializable."
                )

    def save(self, folder: Path) -> None:
        self._uncompile()  # A subclass is a layer of `network`, and would take its optimiser along.
        if "model.keras" not in self.left_out:
            self.network.save(folder / "model.keras")

    def take_weights(self, folder: Path) -> None:
        """Give the model the weights of its finished run."""
        if (folder / CHECKPOINT).exists():
            take_weights(folder / CHECKPOINT, self.model)
        else:
            self.network.load_weights(folder / "model.keras")

    def _rehearse_exports(self, folder: Path) -> None:
        from crackkeras.training.export import write_verified

        try:
            write_verified(self.network, "onnx", folder / "model.onnx", size=self._size)
        except InputError as error:
            raise InputError(
                f"{error}. Predicting needs ONNX; to train without, give export=False"
            ) from error
        try:
            write_verified(self.network, "savedmodel", folder / "saved_model", size=self._size)
        except InputError as error:
            self.left_out.add("saved_model")
            _say(f"{error}. The bundle will have no saved_model.")

    def _outputs(self, trained: Any, found: Any, names: list[str] | None) -> Outputs:
        if not keras.tree.is_nested(trained):
            return Outputs()
        if isinstance(trained, dict):
            names = list(trained)
        every = tuple(names or (f"output {number}" for number in range(1, len(trained) + 1)))
        maps = Outputs(every, every[0]).named(found)
        whole = [
            name for name in every if getattr(maps.get(name), "shape", ())[1:3] == self._picture.shape[1:3]
        ]
        return Outputs(every, "probability" if "probability" in whole else (whole or every)[0])

    def _check_probabilities(self) -> None:
        for name, found in self.answers().items():
            what = self.model.name if self.outputs == Outputs() else f"{self.model.name}'s {name}"
            if found.ndim != 4 or (name == self.outputs.kept and found.shape[:3] != self._picture.shape[:3]):
                raise InputError(
                    f"{what} gives {found.shape} for photos of {self._picture.shape}; "
                    "give a map of the photo's size, whose last channel is the crack"
                )
            if not 0 <= found.min() <= found.max() <= 1:
                raise InputError(
                    f"{what} gives {found.min():.3g} to {found.max():.3g}; end it in a sigmoid or a softmax"
                )

    def _uncompile(self) -> None:
        self.model.compiled, self.model.optimizer = False, None


def _cause(error: Exception) -> str:
    return textwrap.shorten(f"{type(error).__name__}: {error}", 200)


def _say(line: str) -> None:
    print(line, file=sys.stderr)
