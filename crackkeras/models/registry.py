"""The networks that a recipe may name."""

import inspect
from importlib import import_module
from typing import Any

import keras

from crackkeras.errors import InputError

# Each is a function of that name in the file named here.
NETWORKS = {
    "hairlinenet": "hairlinenet",
    "carefulnet": "carefulnet",
    "depthcracknet": "depthcracknet",
    "swin_denseaspp": "swin_denseaspp",
    "unet": "unet",
    "deeplabv3plus": "baselines",
    "segformer": "baselines",
}
# A network that holds all the layers of another, and so can start from its weights.
EXTENDS = {"carefulnet": "hairlinenet"}


def build(name: str, options: dict[str, Any], *, size: int | None, pretrained: bool) -> keras.Model:
    """Build a network by name. Without `pretrained`, no encoder weights are fetched."""
    if name not in NETWORKS:
        raise InputError(f"there is no network {name!r}; choose from {', '.join(NETWORKS)}")
    network = getattr(import_module(f"crackkeras.models.{NETWORKS[name]}"), name)
    parameters = inspect.signature(network).parameters
    known = parameters.keys() - {"size"}
    if unknown := sorted(options.keys() - known):
        raise InputError(f"{name} has no option {unknown[0]!r}; choose from {', '.join(sorted(known))}")
    for option, value in options.items():
        if isinstance(parameters[option].default, bool) and value not in (True, False):
            raise InputError(f"options.{option} is {value!r}; give true or false")
    if not pretrained and "weights" in known:
        options = {**options, "weights": None}
    return network(size=size, **options)
