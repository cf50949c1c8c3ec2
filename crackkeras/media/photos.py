"""The one photo reader: any still picture to upright 8-bit RGB."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.media.decoding import Bitmap, decode, upright_size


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
    levels = to_8_bits(picture.pixels, white_level(picture.pixels))
    return levels if levels.shape[2] == 3 else np.repeat(levels, 3, axis=2)


def valid_pixels(picture: Bitmap) -> NDArray[np.bool_] | None:
    """Where a picture with clear parts shows something. None if it is opaque, or its alpha is unused."""
    if picture.alpha is None or picture.alpha.all() or not picture.alpha.any():
        return None
    return picture.alpha > 0


def white_level(samples: NDArray[Any]) -> float:
    """The value that stands for white.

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
        scaled = np.nan_to_num(samples[top : top + 64] * np.float32(255 / white), copy=False)
        levels[top : top + 64] = np.rint(scaled).clip(0, 255)
    return levels
