"""A bundle's network to SavedModel, ONNX or LiteRT. An export is kept only if it agrees with Keras."""

import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

import keras
import numpy as np
import onnx
from numpy.typing import NDArray

from crackkeras.errors import InputError, check_kinds
from crackkeras.inference.bundle import open_bundle
from crackkeras.inference.card import CARD, MODEL_FILES, Card, read_card, write_card
from crackkeras.layers.dinov2 import Dinov2
from crackkeras.models.loading import load_model
from crackkeras.training.export.dinov2 import at_8_bits
from crackkeras.training.export.formats import FORMATS

_SAVED_MODEL_PARTS = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}
_LARGEST_TRIAL = 256
_ROUNDING = 0.01


def export(bundle_folder: str | Path, format: str, out: str | Path) -> float:
    """Export a bundle, or a shipped network by name, as "savedmodel" (a folder), "onnx" or "litert".

    Returns:
        The largest difference in probability between the export and Keras on the trial pictures.

    Raises:
        InputError: The export failed or disagrees, or `out` holds something else. Nothing was written.
    """
    check_kinds((str, PathLike), "a shipped name or a bundle's folder", bundle=bundle_folder)
    check_kinds((str, PathLike), "a path", out=out)
    if format not in list(FORMATS):
        raise InputError(f"there is no export format {format!r}; choose from {', '.join(FORMATS)}")
    bundle, out = open_bundle(bundle_folder), Path(out).expanduser().resolve()
    _check_replaceable(out, format)
    other = out.parent != bundle.folder and (out.parent / CARD).exists()
    if other and out.name in (*MODEL_FILES, "saved_model"):
        raise InputError(f"{out} belongs to another bundle; give a path outside {out.parent}")
    with keras.device("cpu"):
        model = load_model(bundle.folder)
    difference = write_verified(model, format, out, size=bundle.card.feeding.size)
    if out == bundle.folder / "model.onnx":
        write_card(bundle.folder, _with_input_size(bundle.card, model))
    return difference


def finish_bundle(folder: Path, model: keras.Model | None = None, *, saved_model: bool = True) -> None:
    """Given `model.keras` and `card.json`, add `model.onnx` and `saved_model/`, and update the card.

    `model` is the bundle's network, if it is in memory. Its layers then need not be registered.
    """
    folder = Path(folder)
    _check_replaceable(folder / "saved_model", "savedmodel")
    write_card(folder, read_card(folder))
    with keras.device("cpu"):
        model = model or load_model(folder)
    card = _with_input_size(read_card(folder), model)
    write_verified(model, "onnx", folder / "model.onnx", size=card.feeding.size)
    write_card(folder, card)
    if saved_model:
        write_verified(model, "savedmodel", folder / "saved_model", size=card.feeding.size)


def write_verified(model: keras.Model, format: str, out: Path, *, size: int = _LARGEST_TRIAL) -> float:
    """Write `model` in float32 at `out`, if the written file agrees with it. Returns the largest difference.

    A model of free size is tried at `size`, up to 256, and at one other.
    """
    _, write, open_export = FORMATS[format]
    trials = _trial_photos(model.input_shape, min(size, _LARGEST_TRIAL))
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=out.parent, prefix=".export", ignore_cleanup_errors=True)
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}); choose another path") from error
    # A GPU rounds its products more coarsely than the tolerance.
    with scratch, keras.device("cpu"), _in_float32(model):
        written = Path(scratch.name, "new")
        try:
            write(model, written)
            found = list(map(open_export(written), trials))
        except InputError:
            raise
        except Exception as error:  # The converters' and runtimes' exceptions share no base.
            cause = textwrap.shorten(f"{type(error).__name__}: {error}", 300)
            raise InputError(f"{model.name} cannot be exported as {format} ({cause})") from error
        difference = max(
            _compare(model, photos, got, format) for photos, got in zip(trials, found, strict=True)
        )
        if format == "onnx" and any(isinstance(layer, Dinov2) for layer in model.layers):
            onnx.save(at_8_bits(onnx.load(written)), written)
            difference = _compare_rounded(model, found, list(map(open_export(written), trials)))
        if out.is_dir():
            out.rename(Path(scratch.name, "old"))
        written.replace(out)
    return difference


@contextmanager
def _in_float32(model: keras.Model) -> Iterator[None]:
    # Keras has no public walk through layers inside layers.
    policies = [(layer, layer.dtype_policy) for layer in model._flatten_layers()]
    for layer, _ in policies:
        layer.dtype_policy = "float32"
    try:
        yield
    finally:
        for layer, policy in policies:
            layer.dtype_policy = policy


def _compare(model: keras.Model, photos: NDArray[np.uint8], found: NDArray[np.float32], format: str) -> float:
    expected = keras.ops.convert_to_numpy(model(photos.astype(np.float32), training=False))
    if np.isnan(expected).any():
        raise InputError(f"{model.name} gives NaN, so its training diverged; train it again")
    # Most probabilities are near zero, where only a relative tolerance can tell right from wrong.
    if found.shape != expected.shape or not np.allclose(found, expected, rtol=2e-3, atol=1e-5):
        raise InputError(
            f"{model.name} as {format} disagrees with Keras on photos of shape {photos.shape}, so nothing "
            "was written; build it at a fixed size"
        )
    return float(np.abs(found - expected).max())


def _compare_rounded(
    model: keras.Model, exact: list[NDArray[np.float32]], rounded: list[NDArray[np.float32]]
) -> float:
    """Rounding to 8 bits moves single pixels at a crack's edge, so it is held to a mean."""
    differences = np.concatenate([np.abs(a - b).ravel() for a, b in zip(exact, rounded, strict=True)])
    if not differences.mean() <= _ROUNDING:
        raise InputError(f"{model.name} at 8 bits disagrees with Keras, so nothing was written")
    return float(differences.max())


def _trial_photos(shape: tuple[int | None, ...], size: int) -> list[NDArray[np.uint8]]:
    """Two batches of grainy, tinted walls, each wall with a dark slanting line."""
    rng = np.random.default_rng(0)
    batches = []
    for free in ((2, 64, 128, 3), (1, size, size, 3)):
        count, height, width, channels = (fixed or side for fixed, side in zip(shape, free, strict=True))
        walls = rng.normal(
            rng.uniform(110, 200, (count, 1, 1, channels)), 8, (count, height, width, channels)
        )
        rows, columns = np.indices((height, width))
        walls[:, np.abs(rows - height / 4 - columns / 3) < 2] *= 0.25
        batches.append(walls.clip(0, 255).astype(np.uint8))
    return batches


def _with_input_size(card: Card, model: keras.Model) -> Card:
    """The card, saying so if the network takes one size alone."""
    height, width = model.input_shape[1:3]
    if height != width:
        raise InputError(
            f"{model.name} takes {height} x {width} pixels; give it a square or a free input size"
        )
    return replace(
        card, feeding=replace(card.feeding, size=height or card.feeding.size, fixed_size=bool(height))
    )


def _check_replaceable(out: Path, format: str) -> None:
    """An export replaces only an earlier one of its kind."""
    suffix = FORMATS[format].suffix
    if out.is_dir():
        names = {part.name for part in out.iterdir()}
        replaceable = not suffix and (
            not names or ("saved_model.pb" in names and names <= _SAVED_MODEL_PARTS)
        )
    else:
        replaceable = not out.exists() or (bool(suffix) and out.suffix == suffix)
    if not replaceable:
        example = (out if out.is_dir() else out.parent) / (f"model{suffix}" if suffix else "saved_model")
        raise InputError(f"{out} exists and is not an earlier {format} export; give a path such as {example}")
