"""`load_model`: a bundle to a Keras model."""

import textwrap
from os import PathLike
from pathlib import Path
from typing import Any

import keras

from crackkeras.errors import InputError, check_kinds
from crackkeras.inference.bundle import open_bundle
from crackkeras.layers.grey import taking_colour
from crackkeras.models.baselines import keras_cv_models
from crackkeras.models.registry import NETWORKS


def load_model(
    model: str | Path = "hairlinenet", *, custom_objects: dict[str, Any] | None = None
) -> keras.Model:
    """Load a shipped bundle by name, or a trained one by its folder, uncompiled and in Keras's safe mode.

    Args:
        custom_objects: The classes of your own that it holds, by name, unless they are registered.
    """
    check_kinds((str, PathLike), "a shipped name or a bundle's folder", model=model)
    bundle = open_bundle(model)
    if NETWORKS.get(bundle.card.architecture) == "baselines":
        keras_cv_models()  # It registers its layers, or says how to install it.
    path = bundle.file("model.keras")
    try:
        network = keras.saving.load_model(path, custom_objects, compile=False, safe_mode=True)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        # Keras wraps the cause in the whole configuration of each model around it.
        cause = textwrap.shorten(str(error).rpartition("Exception encountered:")[2], 120)
        raise InputError(
            f"{path} cannot be loaded ({cause}); register its own layers with "
            "keras.saving.register_keras_serializable, or give them as custom_objects"
        ) from error
    return taking_colour(network)
