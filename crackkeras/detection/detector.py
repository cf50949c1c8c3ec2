"""The one way from an input to its cracks, for Python and the command alike."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crackkeras.bars import progress
from crackkeras.detection.doubt import DOUBT_SHARE
from crackkeras.detection.findings import ground_scale
from crackkeras.detection.marks import Marks, find_marks, marks_in
from crackkeras.detection.result import Result
from crackkeras.detection.unfinished import resumed
from crackkeras.errors import InputError, check_kinds
from crackkeras.inference.bundle import CAREFUL, FAST, SHIPPED, open_bundle
from crackkeras.inference.card import check_threshold
from crackkeras.inference.cores import Cores
from crackkeras.inference.engine import Engine, first_look
from crackkeras.inference.search import Search
from crackkeras.inference.sizes import plan_blocks
from crackkeras.inference.tiling import Part, Tile, plan_tiles, run_cut, run_tiles
from crackkeras.measuring.settings import Measuring
from crackkeras.media.decoding import check_size
from crackkeras.media.opening import Opened, open_input
from crackkeras.media.rasters import Raster
from crackkeras.media.usable import why_unusable


class Detector:
    """Finds cracks in photos of any size. Make one and reuse it; any number of threads may call it.

    It can be pickled, and used in forked processes.

    Args:
        model: A shipped network's name, or a trained model's folder. By default CarefulNet, which judges what
            HairlineNet marks.
        fast: Whether to run HairlineNet alone, which raises more false alarms. It takes the place of `model`.
        threshold: The least probability that counts as crack. By default, the model's own.
        threads: How many cores to use. By default, all.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        fast: bool = False,
        threshold: float | None = None,
        threads: int | None = None,
    ) -> None:
        check_kinds((str, os.PathLike), "a name or a folder", model=model)
        check_kinds(Real, "a number", threshold=threshold)
        check_kinds(Integral, "a whole number", threads=threads)
        if threads is not None and threads < 1:
            raise InputError(f"threads is {threads}; give 1 or more")
        if fast and model is not None:
            raise InputError(f"fast means {FAST} alone, and the model is {model}; give one of the two")
        self.bundle = open_bundle((FAST if fast else CAREFUL) if model is None else model)
        self.threads = threads
        self.threshold = (
            self.bundle.card.threshold if threshold is None else float(check_threshold(threshold))
        )
        self.engine = Engine(self.bundle)
        self._quick = first_look(self.bundle.card)
        self._cores: dict[int, Cores] = {}

    @property
    def cores(self) -> Cores:
        # A forked process has none of its parent's threads.
        return self._cores.setdefault(os.getpid(), Cores(self.threads))

    def __call__(
        self,
        photo: str | os.PathLike[str] | NDArray[Any] | Image.Image,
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
        check_kinds(
            Real, "a number", mm_per_px=mm_per_px, marker_mm=marker_mm, road_direction_deg=road_direction_deg
        )
        check_kinds(str, 'text, such as "0.2,0.4"', severity=severity)
        measuring = Measuring(
            mm_per_px=mm_per_px,
            marker_mm=marker_mm,
            severity=severity,
            severity_width=severity_width,
            road_direction_deg=road_direction_deg,
        )
        with open_input(photo) as opened:
            check_size(opened.path or Path("the photo"), *opened.pixels.shape[:2])
            probability, scale = self._probability(opened), ground_scale(opened.place)
            marks = self.marks_in(probability)
            unusable = why_unusable(opened.pixels, opened.valid_px)
            return Result(opened.pixels[:, :], probability, self.threshold, marks, measuring, scale, unusable)

    def probability(self, photo: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> NDArray[np.float32]:
        """The float32 `(H, W)` probability of a crack in a grey or RGB array, and 0 where not `valid`."""
        with open_input(photo) as opened:
            return self._probability(_only_where(opened, valid))

    def mask(self, photo: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> NDArray[np.bool_]:
        """The cracks that count, as in `Result.mask`, in less memory than `probability` takes."""
        with open_input(photo) as opened:
            return self.find(_only_where(opened, valid)).mask[:, :]

    def find(self, opened: Opened, unfinished: Path | None = None) -> Marks:
        # A raster's search goes on from what an earlier one left in the folder `unfinished`.
        shape = opened.pixels.shape[:2]
        if not isinstance(opened.pixels, Raster):
            return self._marks(self._run(opened), shape, packed=False)
        with progress(opened.path.name if opened.path else "", math.prod(shape)) as bar:

            def counted(part: Part) -> Part:
                bar.advance(part[1].size)
                return part

            return self._marks(map(counted, self._run(opened, unfinished)), shape, packed=True)

    def marks_in(self, probability: NDArray[np.float32]) -> Marks:
        return marks_in(probability, self.threshold, sort=self.bundle.card.sorts_marks)

    def scan(self, raster: Raster) -> Iterator[Part]:
        """A raster's probabilities, part by part. It is never squeezed into one square."""
        return self._run(Opened(raster))

    @property
    def checksums(self) -> list[str]:
        """Of each network that it runs, the model's own first."""
        return [engine.checksum for engine in (self.engine, self._quick) if engine]

    def give_back_memory(self) -> None:
        """Free the working memory that is kept for the next tile."""
        for engine in filter(None, (self.engine, self._quick)):
            engine.give_back_memory()

    def _marks(self, parts: Iterable[Part], shape: tuple[int, ...], *, packed: bool) -> Marks:
        return find_marks(parts, shape, self.threshold, sort=self.bundle.card.sorts_marks, packed=packed)

    def _probability(self, opened: Opened) -> NDArray[np.float32]:
        whole = np.empty(opened.pixels.shape[:2], np.float32)
        for box, part in self._run(opened):
            whole[box] = part
        return whole

    def _run(self, opened: Opened, unfinished: Path | None = None) -> Iterator[Part]:
        """Boxes that cover the input once, with their probabilities. Only this runs the network."""
        feeding, (height, width) = self.bundle.card.feeding, opened.pixels.shape[:2]
        if feeding.mode == "resize" and isinstance(opened.pixels, Raster):
            feeding = replace(feeding, mode="tiles", fixed_size=True)

        def run(tiles: Iterable[Tile]) -> Iterator[Part]:
            cuts = ((tile, opened.pixels[tile.seen], opened.valid(tile.seen)) for tile in tiles)
            if feeding.mode != "search":
                return run_tiles(self.engine, feeding, cuts, self.cores.map)
            search = Search(self.engine.fed, self._quick.fed if self._quick else None, self.cores.map)
            return (run_cut(search, cut) for cut in cuts)

        tiles = plan_blocks(height, width) if feeding.mode == "search" else plan_tiles(height, width, feeding)
        return resumed(unfinished, tiles, run, DOUBT_SHARE * self.threshold) if unfinished else run(tiles)

    def __getstate__(self) -> tuple[dict[str, Any], list[str]]:
        folder = self.bundle.folder
        model = (
            folder.name if folder.parent == SHIPPED else str(folder)
        )  # Each machine has its own shipped ones.
        arguments = {"model": model, "threshold": self.threshold, "threads": self.threads}
        return arguments, self.checksums

    def __setstate__(self, state: tuple[dict[str, Any], list[str]]) -> None:
        arguments, checksums = state
        Detector.__init__(self, **arguments)
        if self.checksums != checksums:
            raise InputError(f"{self.bundle.folder} holds another model here; give every machine the same")

    def __repr__(self) -> str:
        return f"Detector({str(self.bundle.folder)!r}, threshold={self.threshold})"


def _only_where(opened: Opened, valid: NDArray[np.bool_] | None) -> Opened:
    if valid is None:
        return opened
    if (shape := np.shape(valid)) != opened.pixels.shape[:2]:
        raise InputError(f"valid has shape {shape}; give one of the photo's {opened.pixels.shape[:2]}")
    return replace(opened, valid_px=np.asarray(valid, bool))
