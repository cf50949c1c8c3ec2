"""The one way from an input to its cracks, for Python and the command alike."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crackkeras.detection.findings import ground_scale
from crackkeras.detection.result import Result
from crackkeras.errors import InputError
from crackkeras.inference.bundle import open_bundle
from crackkeras.inference.card import check_threshold
from crackkeras.inference.cores import Cores
from crackkeras.inference.engine import Engine
from crackkeras.inference.tiling import Part, Tile, plan_tiles, run_tiles
from crackkeras.measuring.settings import Measuring
from crackkeras.media.decoding import check_size
from crackkeras.media.opening import Opened, open_input
from crackkeras.media.rasters import Raster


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
        severity_width: Literal["mean", "max"] | None = None,
        road_direction_deg: float | None = None,
    ) -> Result:
        """Find the cracks in a photo.

        Args:
            photo: A file, a Pillow image, or an `(H, W)` grey or `(H, W, 3)` RGB array. OpenCV's arrays are
                BGR: pass `array[..., ::-1]`. Floats run from 0 to 1, or to 255.
            mm_per_px: The size of a pixel. Without this, a marker or a GeoTIFF, there are no millimetres.
            marker_mm: The side of a printed marker in the photo, which gives the scale.
            severity: A standard's name, or limits in millimetres, as in "0.2,0.4".
            severity_width: Which width is classed, if not the standard's own.
            road_direction_deg: The way the road runs, anticlockwise from the picture's horizontal.
        """
        measuring = Measuring(
            mm_per_px=mm_per_px,
            marker_mm=marker_mm,
            severity=severity,
            severity_width=severity_width,
            road_direction_deg=road_direction_deg,
        )
        with open_input(photo) as opened:
            check_size(opened.path or Path("the photo"), *opened.pixels.shape[:2])
            pixels, scale = np.ascontiguousarray(opened.pixels[:, :]), ground_scale(opened.place)
            return Result(pixels, self._probability(opened), self.threshold, measuring, scale)

    def probability(
        self, photo: NDArray[np.uint8], valid: NDArray[np.bool_] | None = None
    ) -> NDArray[np.float32]:
        """The float32 `(H, W)` probability of a crack in a uint8 RGB array, and 0 where it is not `valid`."""
        return self._probability(Opened(photo, valid))

    def mask(self, photo: NDArray[np.uint8], valid: NDArray[np.bool_] | None = None) -> NDArray[np.bool_]:
        """Where `probability` reaches the threshold, in a quarter of its memory."""
        whole = np.empty(photo.shape[:2], bool)
        for box, part in self._run(Opened(photo, valid)):
            np.greater_equal(part, self.threshold, out=whole[box])
        return whole

    def scan(self, raster: Raster) -> Iterator[Part]:
        """A raster's probabilities, tile by tile. It is never resized, whatever the network's feeding."""
        return self._run(Opened(raster))

    def _probability(self, opened: Opened) -> NDArray[np.float32]:
        whole = np.empty(opened.pixels.shape[:2], np.float32)
        for box, part in self._run(opened):
            whole[box] = part
        return whole

    def _run(self, opened: Opened) -> Iterator[Part]:
        """Boxes that cover the input once, with their probabilities. Only this runs the network."""
        feeding, (height, width) = self.bundle.card.feeding, opened.pixels.shape[:2]
        if feeding.mode == "resize" and isinstance(opened.pixels, Raster):
            feeding = replace(feeding, mode="tiles", fixed_size=True)
        whole = slice(0, height), slice(0, width)
        tiles = plan_tiles(height, width, feeding) if feeding.mode == "tiles" else [Tile(whole, whole)]
        cuts = ((tile, opened.pixels[tile.seen], opened.valid(tile.seen)) for tile in tiles)
        return run_tiles(self.engine, feeding, cuts, self.cores.map)

    def __repr__(self) -> str:
        return f"Detector({str(self.bundle.folder)!r}, threshold={self.threshold})"
