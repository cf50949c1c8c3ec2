"""`load_model`: a bundle to a Keras model."""

from pathlib import Path

import keras

from crackkeras.inference.bundle import open_bundle
from crackkeras.models.baselines import keras_cv_models
from crackkeras.models.registry import NETWORKS


def load_model(model: str | Path = "hairlinenet") -> keras.Model:
    """Load a shipped bundle by name, or a trained one by its folder, uncompiled and in Keras's safe mode."""
    bundle = open_bundle(model)
    if NETWORKS.get(bundle.card.architecture) == "baselines":
        keras_cv_models()  # It registers its layers, or says how to install it.
    return keras.saving.load_model(bundle.file("model.keras"), compile=False, safe_mode=True)
