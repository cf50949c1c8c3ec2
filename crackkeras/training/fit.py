"""`train`: a recipe and labelled photos to a bundle."""

import sys
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import keras

from crackkeras.data.sampling.mining import mine
from crackkeras.errors import InputError
from crackkeras.inference.bundle import Bundle, open_bundle
from crackkeras.inference.card import CARD, Card, read_card, write_card
from crackkeras.models.loading import load_model
from crackkeras.models.registry import EXTENDS, NETWORKS, build
from crackkeras.training import loop
from crackkeras.training.curves import write_history
from crackkeras.training.finishing import finish, predictor
from crackkeras.training.folder import claim
from crackkeras.training.recipe import Recipe, load_recipe
from crackkeras.training.sets import Part, open_parts, training_sampler, validation_sampler


def train(
    model: str | keras.Model | None = None,
    dataset: str | Path | None = None,
    out: str | Path | None = None,
    *,
    data_dir: str | Path | None = None,
    crack_label: str | None = None,
    init: str | Path | None = None,
    recipe: str | Path | None = None,
    **changes: Any,
) -> Bundle:
    """Train a network, choose its threshold on the val split, score it, and write a bundle.

    The same call with the same `out` goes on from the last checkpoint.

    Args:
        model: A network's name, or a `keras.Model` of your own from levels 0 to 255 to probabilities.
            By default the recipe's, or else HairlineNet.
        dataset: A named set or a labelled folder. By default the recipe's sets.
        out: The run's folder. By default `runs/NETWORK-DATASET`.
        data_dir, crack_label: As for `load_dataset`.
        init: A bundle to fine-tune. Its scores on the same photos are reported too.
        recipe: A shipped recipe's name, or a TOML file. By default the network's own.
        changes: Fields of the recipe to replace, such as `minutes=5` or `options={"sde": False}`.

    Returns:
        The bundle. Its `card.scores` has each set's figures.
    """
    start = None if init is None else open_bundle(init)
    plan = _plan(model, dataset, start, recipe, changes)
    parts = open_parts(plan, data_dir, crack_label)
    name = "mix" if len(parts) > 1 else Path(parts[0].dataset.name).name
    folder = Path("runs", f"{plan.network}-{name}") if out is None else Path(out)
    claim(folder, plan, parts, start)
    for part in parts:
        about = part.describe()
        photos = ", ".join(f"{count} {split}" for split, count in about["photos"].items())
        print(f"{about['name']}: {photos}. Terms: {about['terms']}.", file=sys.stderr)
    if not (folder / CARD).exists():
        own = model if isinstance(model, keras.Model) else None
        _fit(plan, parts, own, start, folder)
    return finish(Bundle(folder, read_card(folder)), parts, start)


def _plan(
    model: str | keras.Model | None,
    dataset: str | Path | None,
    start: Bundle | None,
    recipe: str | Path | None,
    changes: Mapping[str, Any],
) -> Recipe:
    """The recipe, with all that the arguments say laid over it."""
    given: dict[str, Any] = {}
    inherited: dict[str, Any] = {}
    default = "hairlinenet"
    if isinstance(model, str):
        if model not in NETWORKS:
            raise InputError(
                f"there is no network {model!r}; choose from {', '.join(NETWORKS)}, or use --init BUNDLE"
            )
        default = given["network"] = model
    elif model is not None:
        given = _own_network(model)
    if start is not None:
        card = start.card
        wanted = model or (recipe and load_recipe(recipe, network=card.architecture).network)
        grows = isinstance(wanted, str) and EXTENDS.get(wanted) == card.architecture
        if model is not None and model != card.architecture and not grows:
            raise InputError(f"{start.folder} is a {card.architecture}; leave out --model, or --init")
    if start is not None and not grows:
        default = "fine-tune"
        given = {"network": card.architecture, "options": card.recipe.get("options", {})}
        given["feeding"] = asdict(card.feeding)
        inherited = {"crop": card.recipe.get("crop", card.feeding.size)}
        if card.feeding.fixed_size:  # It is built for that crop, so no recipe may name another.
            given |= inherited
    if dataset is not None:
        given["sets"] = [{"name": str(dataset.absolute()) if isinstance(dataset, Path) else dataset}]
    return load_recipe(recipe or default, given, changes, **inherited)


def _own_network(model: keras.Model) -> dict[str, Any]:
    shape = getattr(model, "input_shape", None)
    if not isinstance(shape, tuple) or len(shape) != 4 or shape[1] != shape[2]:
        raise InputError(
            f"{model.name} takes {shape}; build it on keras.Input((None, None, 3)), or on a square"
        )
    *_, size, channels = shape
    if size is None:
        return {"network": "custom", "feeding": {"channels": channels}}
    return {
        "network": "custom",
        "crop": size,
        "feeding": {"channels": channels, "size": size, "fixed_size": True},
    }


def _fit(
    recipe: Recipe, parts: list[Part], own: keras.Model | None, start: Bundle | None, folder: Path
) -> None:
    """Train, and write the history, `model.keras` and last the card, which marks the training as done."""
    miner = None
    if start is not None and recipe.mining > 1:
        miner = partial(mine, predict=predictor(start), threshold=start.card.threshold)
    samplers = training_sampler(parts, recipe, miner), validation_sampler(parts, recipe)
    keras.utils.set_random_seed(recipe.seed)
    # A bundle is fine-tuned as it was stored, whatever has since become of its network's function.
    built = own is None and (start is None or start.card.architecture != recipe.network)
    gpus = loop.gpus()
    with loop.on_devices(gpus if own is None else []):
        if built:
            size = None if recipe.small_crops else recipe.size
            model = build(recipe.network, recipe.options, size=size, pretrained=True)
            for layer in load_model(start.folder).layers if start else ():
                if layer.weights:
                    model.get_layer(layer.name).set_weights(layer.get_weights())
        else:
            model = own if start is None else load_model(start.folder)
        state = loop.fit(model, recipe, *samplers, folder)
    write_history(state.history, folder)

    # What is kept is float32, of free size where it can be, and without the optimiser's state.
    if built:
        size = recipe.size if recipe.feeding.fixed_size else None
        kept = build(recipe.network, recipe.options, size=size, pretrained=False)
        kept.set_weights(model.get_weights())
    else:
        kept = keras.Model(model.inputs[0], model.outputs[0], name=model.name)
    kept.save(folder / "model.keras")

    data = [part.describe() for part in parts]
    data += [entry for entry in (start.card.data if start else []) if entry not in data]
    training = {
        "steps": state.step,
        "samples": state.step * recipe.batch_size,
        "minutes": round(state.seconds / 60, 1),
        "backend": keras.backend.backend(),
        "device": "GPU" if gpus else "CPU",
        "keras": keras.__version__,
        "before": start and start.card.training,
    }
    card = Card(recipe.network, recipe.feeding, recipe.threshold or 0.5, recipe.to_json(), data, _terms(data))
    write_card(folder, replace(card, training=training))


def _terms(data: list[dict[str, Any]]) -> str:
    if any("non-commercial" in entry.get("terms", "") for entry in data):
        return (
            "Some of the data that these weights were trained on is for non-commercial use only; see `data`."
        )
    return "See the terms of each set under `data`."
