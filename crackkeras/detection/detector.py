"""The way in from Python: a photo to its cracks."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from crackkeras.detection.result import Result
from crackkeras.errors import InputError
from crackkeras.inference.bundle import open_bundle
from crackkeras.inference.card import check_threshold
from crackkeras.inference.cores import Cores
from crackkeras.inference.engine import Engine
from crackkeras.inference.tiling import Cut, Part, crack_mask, plan_tiles, probability_map, run_tiles
from crackkeras.measuring.settings import Measuring
from crackkeras.media.decoding import Bitmap, check_size, decode, from_array
from crackkeras.media.georeference import Georeference
from crackkeras.media.photos import to_rgb, valid_pixels
from crackkeras.media.rasters import Raster, is_georeferenced, open_raster

if TYPE_CHECKING:
    from crackkeras.measuring.scale import Scale


class Detector:
    """Finds cracks in photos of any size. Make one and reuse it; any number of threads may call it.

    Args:
        model: A shipped network's name, or a bundle's folder.
        threshold: The least probability that counts as crack. By default, the model's own.
        threads: How many cores to use. By default, all.
    """

    def __init__(
        self, model: str | Path = "hairlinenet", *, threshold: float | None = None, threads: int | None = None
    ) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"threads is {threads}; give 1 or more")
        self.bundle = open_bundle(model)
        self.threshold = self.bundle.card.threshold if threshold is None else check_threshold(threshold)
        self.engine = Engine(self.bundle)
        self.cores = Cores(threads)

    def __call__(
        self,
        photo: "str | os.PathLike[str] | NDArray[Any] | Image.Image",
        *,
        mm_per_px: float | None = None,
        marker_mm: float | None = None,
        severity: str | None = None,
        road_direction_deg: float | None = None,
    ) -> Result:
        """Find the cracks in a photo.

        Args:
            photo: A file, a Pillow image, or an `(H, W)` grey or `(H, W, 3)` RGB array. OpenCV's arrays are
                BGR: pass `array[..., ::-1]`. Floats run from 0 to 1, or to 255.
            mm_per_px: The size of a pixel. Without this, a marker or a GeoTIFF, there are no millimetres.
            marker_mm: The side of a printed marker in the photo, which gives the scale.
            severity: A standard's name, or limits in millimetres, as in "0.2,0.4".
            road_direction_deg: The way the road runs, anticlockwise from the picture's horizontal.
        """
        measuring = Measuring(
            mm_per_px=mm_per_px, marker_mm=marker_mm, severity=severity, road_direction_deg=road_direction_deg
        )
        pixels, valid, scale = _load(photo)
        return Result(pixels, self.probability(pixels, valid), self.threshold, measuring, scale)

    def probability(
        self, photo: NDArray[np.uint8], valid: NDArray[np.bool_] | None = None
    ) -> NDArray[np.float32]:
        """The float32 `(H, W)` probability of a crack in a uint8 RGB array, and 0 where it is not `valid`."""
        return probability_map(
            self.engine, photo, self.bundle.card.feeding, valid=valid, mapper=self.cores.map
        )

    def mask(self, photo: NDArray[np.uint8], valid: NDArray[np.bool_] | None = None) -> NDArray[np.bool_]:
        """Where `probability` reaches the threshold, in a quarter of its memory."""
        feeding = self.bundle.card.feeding
        return crack_mask(self.engine, photo, feeding, self.threshold, valid=valid, mapper=self.cores.map)

    def scan(self, raster: Raster) -> Iterator[Part]:
        """A raster's probabilities, tile by tile. It is never resized, whatever the network's feeding."""
        feeding = self.bundle.card.feeding
        if feeding.mode == "resize":
            feeding = replace(feeding, mode="tiles", fixed_size=True)
        tiles = plan_tiles(raster.shape[0], raster.shape[1], feeding)
        cuts: Iterable[Cut] = ((tile, raster[tile.seen], raster.valid(tile.seen)) for tile in tiles)
        return run_tiles(self.engine, feeding, cuts, self.cores.map)

    def __repr__(self) -> str:
        return f"Detector({str(self.bundle.folder)!r}, threshold={self.threshold})"


def ground_scale(place: Georeference | None) -> "Scale | None":
    """The scale that a raster's georeference gives."""
    from crackkeras.measuring.scale import Scale

    if place is None:
        return None
    matrix = np.eye(3)
    matrix[:2, :2] = place.mm_per_px()
    return Scale(matrix, "georeference")


def _load(photo: object) -> tuple[NDArray[np.uint8], NDArray[np.bool_] | None, "Scale | None"]:
    """A photo's pixels, which of them show anything, and its own scale."""
    path = Path(photo).expanduser() if isinstance(photo, str | os.PathLike) else None
    if path and is_georeferenced(path):
        with open_raster(path) as raster:
            check_size(path, raster.shape[0], raster.shape[1])
            return raster[:, :], raster.valid(np.s_[:, :]), ground_scale(Georeference.of(raster))
    picture = decode(path) if path else _to_picture(photo)
    return np.ascontiguousarray(to_rgb(picture)), valid_pixels(picture), None


def _to_picture(photo: object) -> Bitmap:
    if isinstance(photo, Image.Image):
        image = ImageOps.exif_transpose(photo)
        photo = image if image.mode.startswith(("I", "F")) else image.convert("RGBA")
    pixels = np.asarray(photo)
    if (
        pixels.dtype.kind not in "uif"
        or not pixels.size
        or pixels.shape[2:] not in ((), (1,), (3,), (4,))
        or pixels.ndim < 2
    ):
        raise InputError(
            f"the photo is {pixels.dtype} of shape {pixels.shape}; "
            "give a path, or numbers of shape (H, W) or (H, W, 3)"
        )
    if pixels.min() < -0.5:
        raise InputError("the photo has negative levels; give it as it was before any normalisation")
    return from_array(pixels, "array")
