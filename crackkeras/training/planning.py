"""From the arguments of `train` to one recipe."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras

from crackkeras.data.dataset import Dataset
from crackkeras.errors import InputError
from crackkeras.inference.bundle import Bundle
from crackkeras.models.registry import EXTENDS, NETWORKS
from crackkeras.training.recipe import Recipe, Shelf, load_recipe


def plan_recipe(
    model: str | keras.Model | None,
    dataset: str | Path | Dataset | None,
    start: Bundle | None,
    recipe: str | Path | None,
    *changes: Mapping[str, Any],
    shelf: Shelf | None = None,
) -> Recipe:
    """The recipe, with all that the arguments say laid over it, and then `changes`."""
    given: dict[str, Any] = {}
    inherited: dict[str, Any] = {}
    default = "hairlinenet"
    if isinstance(model, str):
        default, given = model, _named_network(model)
    elif model is not None:
        default, given = "plain", _own_network(model)
    if start is not None and not _grows(start, model, recipe):
        card = start.card
        default = "fine-tune"
        given = {"network": card.architecture, "options": card.recipe.get("options", {})}
        # Any network that takes tiles of free size can search, if the recipe asks for that.
        searches = (
            recipe and load_recipe(recipe, network=card.architecture, shelf=shelf).feeding.mode == "search"
        )
        if not searches or card.feeding.mode == "resize" or card.feeding.fixed_size:
            given["feeding"] = asdict(card.feeding)
        else:
            given["feeding"] = {"channels": card.feeding.channels}
        inherited = {"crop": card.recipe.get("crop", card.feeding.size)}
        if card.feeding.fixed_size:  # It is built for that crop, so no recipe may name another.
            given |= inherited
    if isinstance(dataset, Dataset):
        given["sets"] = [{"name": dataset.name}]
    elif dataset is not None:
        given["sets"] = [{"name": dataset.absolute() if isinstance(dataset, Path) else dataset}]
    return load_recipe(recipe or default, given, *changes, shelf=shelf, **inherited)


def default_folder(recipe: Recipe) -> Path:
    name = "-".join(each.short_name for each in recipe.sets) if len(recipe.sets) < 2 else "mix"
    return Path("runs", f"{recipe.network}-{name}" + f"-fold{recipe.fold}" * (recipe.split == "folds"))


def _named_network(name: str) -> dict[str, Any]:
    """Under any recipe, a network keeps what it cannot do without: grey photos, or one size."""
    if name not in NETWORKS:
        raise InputError(
            f"there is no network {name!r}; choose from {', '.join(NETWORKS)}, or use --init BUNDLE"
        )
    feeding = load_recipe(name).feeding
    needs = ({"channels": 1} if feeding.channels == 1 else {}) | (
        {"fixed_size": True} if feeding.fixed_size else {}
    )
    return {"network": name, "feeding": needs}


def _own_network(model: keras.Model) -> dict[str, Any]:
    shape = getattr(model, "input_shape", None)
    if shape is None:  # A subclass does not say what it takes, so the recipe does.
        return {"network": "custom"}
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


def _grows(start: Bundle, model: str | keras.Model | None, recipe: str | Path | None) -> bool:
    """Whether the bundle is only the start of a larger network, and is not fine-tuned as it is."""
    architecture = start.card.architecture
    wanted = model or (recipe and load_recipe(recipe, network=architecture).network)
    if isinstance(wanted, str) and EXTENDS.get(wanted) == architecture:
        return True
    if model is not None and model != architecture:
        raise InputError(f"{start.folder} is a {architecture}; leave out --model, or --init")
    return False
