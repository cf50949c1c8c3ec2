"""`train`: a recipe and labelled photos to a bundle."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import keras

from crackkeras.data.dataset import Dataset
from crackkeras.data.sampling.mining import mine
from crackkeras.errors import check_kinds
from crackkeras.inference.bundle import Bundle, open_bundle
from crackkeras.inference.card import CARD, Card, read_card, write_card
from crackkeras.models.loading import load_model
from crackkeras.models.registry import build
from crackkeras.results.corrections import load_dataset
from crackkeras.training import loop
from crackkeras.training.callbacks import State
from crackkeras.training.curves import write_history
from crackkeras.training.finishing import finish, predictor
from crackkeras.training.folder import claimed, read_plan
from crackkeras.training.own_model import OwnModel
from crackkeras.training.own_objects import OwnObjects, gather, is_terms
from crackkeras.training.planning import default_folder, plan_recipe
from crackkeras.training.recipe import Recipe, first_recipes
from crackkeras.training.sets import Portion, open_portions, training_sampler, validation_sampler


def train(
    model: str | keras.Model | None = None,
    dataset: str | Path | Dataset | None = None,
    out: str | Path | None = None,
    *,
    data_dir: str | Path | None = None,
    crack_label: str | None = None,
    init: str | Path | Bundle | None = None,
    recipe: str | Path | None = None,
    loss: Any = None,
    optimizer: str | keras.Optimizer | None = None,
    callbacks: Sequence[keras.callbacks.Callback] | None = None,
    export: bool = True,
    **changes: Any,
) -> Bundle:
    """Train a network, choose its threshold on the val split, score it, and write a bundle.

    The same call with the same `out` goes on from the last checkpoint. Any other call is refused that folder.

    Args:
        model: A network's name, or a `keras.Model` of your own from levels 0 to 255 to probabilities.
            By default the recipe's, or else HairlineNet.
        dataset: A named set, a labelled folder or a `Dataset`. By default the recipe's sets.
        out: The run's folder. By default `runs/NETWORK-DATASET`.
        data_dir, crack_label: As for `load_dataset`.
        init: A bundle to fine-tune. It is scored on the same photos, and the gain is reported.
        recipe: A shipped recipe's name, or a TOML file. By default the network's own, or `plain` for yours.
        loss: Any loss that `model.compile` takes, or the weights of the recipe's terms: `{"dice": 1}`.
            By default the one that `model` was compiled with, or else the recipe's.
        optimizer: A Keras optimiser, which keeps its own learning rate or schedule. By default the one that
            `model` was compiled with, or else the recipe's.
        callbacks: Keras callbacks, which run after ours.
        export: Whether to write `model.onnx`, which `predict` needs, and `saved_model/`.
        changes: Fields of the recipe to replace, such as `minutes=5` or `options={"sde": False}`.

    Returns:
        The bundle. Its `card.scores` has each set's figures.
    """
    place = (str, PathLike)
    check_kinds((str, keras.Model), "a network's name, or a keras.Model", model=model)
    check_kinds((*place, Dataset), "a set's name, a folder, or what load_dataset returns", dataset=dataset)
    check_kinds((*place, Bundle), "a bundle's name or folder", init=init)
    check_kinds(place, "a recipe's name or a TOML file, and single fields as keywords", recipe=recipe)
    check_kinds(place, "a folder", out=out, data_dir=data_dir)
    check_kinds((str, int), "a class's name", crack_label=crack_label)
    if is_terms(loss):
        changes["loss"] = loss

    start = None if init is None else open_bundle(init.folder if isinstance(init, Bundle) else init)
    objects = gather(model, loss, optimizer, callbacks)
    planned = partial(plan_recipe, model, dataset, start, recipe)
    chosen = planned(objects.changes(), changes)
    folder = default_folder(chosen) if out is None else Path(out).expanduser()
    if (earlier := read_plan(folder)) and earlier.fingerprints is None and earlier.recipe != chosen.to_json():
        # The first release began this run. It had other recipes, and passed over how a model was compiled.
        objects = gather(None, loss, optimizer, callbacks)
        chosen = planned(objects.changes(), changes, shelf=first_recipes())

    own = OwnModel(model, chosen) if isinstance(model, keras.Model) else None
    load = partial(load_dataset, data_dir=data_dir, crack_label=crack_label)
    portions = open_portions(chosen, load, dataset if isinstance(dataset, Dataset) else None)
    with claimed(folder, chosen, portions, start, own, objects), own.lent() if own else nullcontext():
        for about in (portion.describe() for portion in portions):
            photos = ", ".join(f"{count} {split}" for split, count in about["photos"].items())
            print(f"{about['name']}: {photos}. Terms: {about['terms']}.", file=sys.stderr)
        if not (folder / CARD).exists():
            if own:
                own.rehearse(export=export)
            _fit(chosen, portions, start, own, objects, folder)
        elif own:
            own.take_weights(folder)
        return finish(Bundle(folder.resolve(), read_card(folder)), portions, start, own, export)


def _fit(
    recipe: Recipe,
    portions: list[Portion],
    start: Bundle | None,
    own: OwnModel | None,
    objects: OwnObjects,
    folder: Path,
) -> None:
    """Train, and write the history, `model.keras` and last the card, which marks the training as done."""
    miner = None
    if recipe.mining > 1 and (seeker := open_bundle(recipe.miner) if recipe.miner else start):
        miner = partial(mine, predict=predictor(seeker), threshold=seeker.card.threshold)
    samplers = training_sampler(portions, recipe, miner), validation_sampler(portions, recipe)
    keras.utils.set_random_seed(recipe.seed)
    # A bundle is fine-tuned as it was stored, whatever has since become of its network's function.
    stored = start if start is not None and start.card.architecture == recipe.network else None
    # What the caller made was made outside any strategy, and so cannot be mirrored.
    alone = objects.loss is not None or objects.optimizer is not None
    with loop.on_devices([] if own else loop.gpus()[: 1 if alone else None]):
        model = own.model if own else load_model(stored.folder) if stored else _started(recipe, start)
        state = loop.fit(model, recipe, *samplers, folder, objects, own.outputs if own else None)
    write_history(state.history, folder)

    # What is kept is float32, of free size where it can be, and without the optimiser's state.
    if own:
        own.save(folder)
    elif stored:
        keras.Model(model.inputs[0], model.outputs[0], name=model.name).save(folder / "model.keras")
    else:
        size = recipe.size if recipe.feeding.fixed_size else None
        kept = build(recipe.network, recipe.options, size=size, pretrained=False)
        kept.set_weights(model.get_weights())
        kept.save(folder / "model.keras")
    write_card(folder, _card(recipe, portions, start, objects, state))


def _started(recipe: Recipe, start: Bundle | None) -> keras.Model:
    """The recipe's network on its pretrained encoder, with the weights of any that it grows from."""
    size = None if recipe.small_crops else recipe.size
    model = build(recipe.network, recipe.options, size=size, pretrained=True)
    for layer in load_model(start.folder).layers if start else ():
        if layer.weights:
            model.get_layer(layer.name).set_weights(layer.get_weights())
    return model


def _card(
    recipe: Recipe, portions: list[Portion], start: Bundle | None, objects: OwnObjects, state: State
) -> Card:
    data = [portion.describe() for portion in portions]
    data += [entry for entry in (start.card.data if start else []) if entry not in data]
    training = {
        "steps": state.step,
        "samples": state.step * recipe.batch_size,
        "minutes": round(state.seconds / 60, 1),
        "backend": keras.backend.backend(),
        "device": "GPU" if loop.gpus() else "CPU",
        "keras": keras.__version__,
        **objects.names(),
        "before": start and start.card.training,
    }
    card = Card(recipe.network, recipe.feeding, recipe.threshold or 0.5, recipe.to_json(), data, _terms(data))
    return replace(
        card, training=training, sorts_marks=recipe.feeding.mode == "search", first_look=recipe.first_look
    )


def _terms(data: list[dict[str, Any]]) -> str:
    if any("non-commercial" in entry.get("terms", "") for entry in data):
        return (
            "Some of the data that these weights were trained on is for non-commercial use only; see `data`."
        )
    return "See the terms of each set under `data`."
