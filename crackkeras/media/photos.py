"""The one photo reader: any still picture to upright 8-bit RGB."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.media.decoding import Bitmap, decode, upright_size

_SAMPLED_PIXELS = 250_000
_LEAST_FLOAT_WHITE = 1 / 16  # Any more gain would pass off a black frame's noise as a surface.


def read_photo(path: Path) -> NDArray[np.uint8]:
    """Read a photo as upright uint8 `(H, W, 3)` RGB. Raises `InputError` for a file that cannot be used."""
    return np.ascontiguousarray(to_rgb(decode(path)))


def photo_size(path: Path) -> tuple[int, int]:
    """The upright `(height, width)`, from the header alone."""
    return upright_size(path)


def to_rgb(picture: Bitmap) -> NDArray[np.uint8]:
    """A picture's colours as uint8 `(H, W, 3)`, which may be a view of its pixels."""
    if picture.palette is not None:
        return np.asarray(picture.palette[picture.pixels[..., 0]])
    levels = picture.pixels
    if levels.dtype != np.uint8:
        step = sampling_step(*levels.shape[:2])
        sample = levels[::step, ::step]
        shown = valid_pixels(picture)
        levels = to_8_bits(levels, photo_white(sample if shown is None else sample[shown[::step, ::step]]))
    return levels if levels.shape[2] == 3 else np.repeat(levels, 3, axis=2)


def valid_pixels(picture: Bitmap) -> NDArray[np.bool_] | None:
    """Where a picture with clear or unmeasured parts shows something. None if all of it does."""
    valid = are_measured(picture.pixels) if picture.pixels.dtype.kind == "f" else None
    # Some programs write an alpha of zeros that they do not use.
    if picture.alpha is not None and not picture.alpha.all() and picture.alpha.any():
        valid = picture.alpha > 0 if valid is None else valid & (picture.alpha > 0)
    return None if valid is None or valid.all() else valid


def are_measured(samples: NDArray[Any]) -> NDArray[np.bool_]:
    """Which pixels of `(H, W, bands)` floats hold light, and not NaN or a stand-in such as -9999."""
    return np.asarray(((samples > -999) & (samples < np.float32(1e30))).all(axis=2))


def sampling_step(height: int, width: int) -> int:
    """Every how many rows and columns to take for `photo_white`."""
    return math.ceil(math.sqrt(height * width / _SAMPLED_PIXELS))


def photo_white(samples: NDArray[Any]) -> float:
    """The value to show as white in a photo of more than 8 bits, which a hot pixel or a glint does not move.

    It is the depth that holds nearly all samples. Where that would leave the photo dim or blown out, as with
    reflectance or radiance, the bulk of the samples sets it.
    """
    lit = samples[np.isfinite(samples) & (samples > 0)]
    if not lit.size or samples.dtype.kind == "b":
        return 1
    bulk, top = np.percentile(lit, (90, 99), method="lower").astype(lit.dtype)
    white = white_level(np.array([top]))
    if white / 4 <= float(bulk) <= white * 1.25:
        return white
    return max(1.5 * float(bulk), _LEAST_FLOAT_WHITE if samples.dtype.kind == "f" else 255)


def white_level(samples: NDArray[Any]) -> float:
    """The full scale of the samples' depth.

    Cameras put 8, 10, 12 or 14 bits in 16-bit words and do not say so, so the depth is the least that
    holds the brightest sample. Floats run to 1, with room for overshoot, or like whole numbers.
    """
    if samples.dtype == np.uint8:
        return 255
    brightest = float(samples.max(initial=0, where=np.isfinite(samples)))
    if samples.dtype.kind in "fb" and brightest < 4:
        return 1
    spare = 1.25 if samples.dtype.kind == "f" else 1
    whites = (2**bits - 1 for bits in (8, 10, 12, 14, 16, 32))
    return next((white for white in whites if brightest <= white * spare), brightest)


def to_8_bits(samples: NDArray[Any], white: float) -> NDArray[np.uint8]:
    """Scale samples so that `white` becomes 255. What is not a number becomes black."""
    if samples.dtype == np.uint8:
        return samples
    levels = np.empty(samples.shape, np.uint8)
    for top in range(0, len(samples), 64):
        with np.errstate(over="ignore"):  # No-data values lie at the end of the floats' range.
            scaled = np.nan_to_num(samples[top : top + 64] * np.float32(255 / white), copy=False)
        levels[top : top + 64] = np.rint(scaled).clip(0, 255)
    return levels
