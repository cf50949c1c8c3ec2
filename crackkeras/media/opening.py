"""The one way to open an input: its pixels, which of them are valid, and its place."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from crackkeras.errors import InputError
from crackkeras.media.decoding import Bitmap, decode, from_array
from crackkeras.media.georeference import Georeference
from crackkeras.media.photos import to_rgb, valid_pixels
from crackkeras.media.pixels import Box
from crackkeras.media.position import read_position
from crackkeras.media.rasters import Raster, is_georeferenced, open_raster


@dataclass(frozen=True, eq=False)
class Opened:
    """A photo in memory, or a raster that stays on disk. `pixels[rows, columns]` is upright uint8 RGB."""

    pixels: NDArray[np.uint8] | Raster
    valid_px: NDArray[np.bool_] | None = None
    path: Path | None = None

    def valid(self, box: Box) -> NDArray[np.bool_] | None:
        """Which pixels of a window show anything. None stands for all."""
        if isinstance(self.pixels, Raster):
            return self.pixels.seen(box)
        return None if self.valid_px is None else self.valid_px[box]

    @cached_property
    def place(self) -> Georeference | None:
        """A raster's place on a map, which also gives its scale."""
        return Georeference.of(self.pixels) if isinstance(self.pixels, Raster) else None

    @property
    def position(self) -> dict[str, float] | None:
        """Where the camera was."""
        return None if self.path is None or isinstance(self.pixels, Raster) else read_position(self.path)


@contextmanager
def open_input(given: object) -> Iterator[Opened]:
    """Open a file, a Pillow image or an array. The pixels of an array may be the caller's own."""
    path = Path(given).expanduser() if isinstance(given, str | os.PathLike) else None
    if path and is_georeferenced(path):
        with open_raster(path) as raster:
            yield Opened(raster, path=path)
    else:
        bitmap = decode(path) if path else _to_bitmap(given)
        yield Opened(to_rgb(bitmap), valid_pixels(bitmap), path)


def _to_bitmap(photo: object) -> Bitmap:
    if isinstance(photo, Image.Image):
        image = ImageOps.exif_transpose(photo)
        photo = image if image.mode.startswith(("I", "F")) else image.convert("RGBA")
    pixels = np.asarray(photo)
    is_shaped = pixels.size and pixels.ndim >= 2 and pixels.shape[2:] in ((), (1,), (3,), (4,))
    if pixels.dtype.kind not in "uif" or not is_shaped:
        raise InputError(
            f"the photo is {pixels.dtype} of shape {pixels.shape}; "
            "give a path, or numbers of shape (H, W) or (H, W, 3)"
        )
    if pixels.dtype.kind != "u" and pixels.min() < -0.5:
        raise InputError("the photo has negative levels; give it as it was before any normalisation")
    return from_array(pixels, "array")
